package main

import (
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/cli"
)

// A binary from go install has no release version, but Go records its tag or commit.
func init() {
	if info, ok := debug.ReadBuildInfo(); ok && version == "dev" && strings.HasPrefix(info.Main.Version, "v") {
		version = info.Main.Version
	}
}

// userCommands returns the commands of package cli.
func userCommands() []*cobra.Command {
	commands := cli.Commands(connect)
	for _, cmd := range commands {
		addConnectFlags(cmd)
	}
	return append(commands, cli.Version(version))
}
