#!/bin/sh
# Rebuilds zoneinfo.zip from a compiled IANA time zone database, which is in
# the public domain. Afterwards put the printed version in docs/schedules.md.
#
#   internal/timing/update-zones.sh [/usr/share/zoneinfo]
set -eu
source=${1:-/usr/share/zoneinfo}
target=$(cd "$(dirname "$0")" && pwd)/zoneinfo.zip
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

awk '$1 == "Z" { print $2 } $1 == "L" { print $3 }' "$source/tzdata.zi" | while read -r zone; do
	mkdir -p "$work/$(dirname "$zone")"
	cp -L "$source/$zone" "$work/$zone"
done
mkzip=$(go env GOROOT)/lib/time/mkzip.go
(cd "$work" && go run "$mkzip" "$target")
head -n 1 "$source/tzdata.zi"
