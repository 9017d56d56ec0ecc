package timing

import (
	"archive/zip"
	_ "embed" // for the zone data
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/belfry/belfry/internal/prose"
)

// zoneData is the IANA database. time.LoadLocation prefers the host's copy, on
// which two replicas could disagree, so it is never used. update-zones.sh
// rebuilds the file.
//
//go:embed zoneinfo.zip
var zoneData string

// Zone is a time zone with its clock changes worked out ahead.
type Zone struct {
	loc   *time.Location
	spans []span
}

// UTC is the zone without clock changes.
var UTC = newZone(time.UTC)

// Location returns the zone for use with package time.
func (z *Zone) Location() *time.Location { return z.loc }

type zoneEntry struct {
	name string
	load func() (*Zone, error)
}

// zoneIndex maps names, as written and in lower case, to zones that load once.
var zoneIndex = sync.OnceValues(func() (map[string]zoneEntry, error) {
	archive, err := zip.NewReader(strings.NewReader(zoneData), int64(len(zoneData)))
	if err != nil {
		return nil, fmt.Errorf("open the built-in zone data: %w", err)
	}
	index := map[string]zoneEntry{}
	for _, file := range archive.File {
		if name := file.Name; abbreviations[strings.ToLower(name)] == "" && name != "Factory" {
			entry := zoneEntry{name, sync.OnceValues(func() (*Zone, error) { return readZone(archive, name) })}
			index[name], index[strings.ToLower(name)] = entry, entry
		}
	}
	return index, nil
})

func readZone(archive fs.FS, name string) (*Zone, error) {
	if name == "UTC" {
		return UTC, nil
	}
	data, err := fs.ReadFile(archive, name)
	if err != nil {
		return nil, fmt.Errorf("read the built-in zone data: %w", err)
	}
	loc, err := time.LoadLocationFromTZData(name, data)
	if err != nil {
		return nil, fmt.Errorf("decode the built-in zone data: %w", err)
	}
	return newZone(loc), nil
}

// abbreviations maps what is refused to what to write. An abbreviation either
// names several zones, or leaves open whether summer time applies.
var abbreviations = func() map[string]string {
	out := map[string]string{}
	for names, zones := range map[string]string{
		"est edt et":   "America/New_York",
		"cst cdt ct":   "America/Chicago, Asia/Shanghai or America/Havana",
		"mst mdt mt":   "America/Denver or America/Phoenix",
		"pst pdt pt":   "America/Los_Angeles or Asia/Manila",
		"hst":          "Pacific/Honolulu",
		"ast adt":      "America/Halifax or Asia/Riyadh",
		"bst":          "Europe/London or Asia/Dhaka",
		"ist":          "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
		"wet west":     "Europe/Lisbon",
		"cet cest met": "Europe/Berlin or Europe/Paris",
		"eet eest":     "Europe/Athens or Europe/Helsinki",
		"jst":          "Asia/Tokyo",
		"aest aedt":    "Australia/Sydney or Australia/Brisbane",
	} {
		for name := range strings.FieldsSeq(names) {
			out[name] = zones
		}
	}
	return out
}()

// LoadZone finds an IANA zone in any letter case. The error says what to write.
func LoadZone(name string) (*Zone, error) {
	index, err := zoneIndex()
	if err != nil {
		return nil, err
	}
	if entry, ok := index[name]; ok {
		return entry.load()
	}
	key := strings.ToLower(strings.ReplaceAll(strings.Join(strings.Fields(strings.ReplaceAll(name, "/", " / ")), "_"), "_/_", "/"))
	if entry, ok := index[key]; ok {
		return entry.load()
	}
	const allowed = `write an IANA name such as "America/New_York" or "UTC"`
	switch {
	case abbreviations[key] != "":
		return nil, errors.New("an abbreviation is ambiguous about the place or about summer time; write the place, such as " + abbreviations[key])
	case key == "local" || key == "localtime":
		return nil, errors.New("it would differ from host to host; " + allowed)
	case strings.ContainsAny(key, "+:") || strings.HasPrefix(key, "utc-") || strings.HasPrefix(key, "gmt-"):
		return nil, errors.New("an offset says nothing of clock changes; " + allowed)
	}
	return nil, errors.New(allowed + prose.Suggest(nearZones(index, key)))
}

func nearZones(index map[string]zoneEntry, key string) []string {
	var names, sameCity []string
	for k, entry := range index {
		if k == entry.name {
			names = append(names, k)
			if strings.EqualFold(path.Base(k), path.Base(key)) {
				sameCity = append(sameCity, k)
			}
		}
	}
	if sameCity != nil {
		return prose.Nearest(key, sameCity, 40)
	}
	return prose.Nearest(key, names, min(2, len(key)/4))
}
