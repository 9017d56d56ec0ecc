package cli

import (
	"runtime"

	"github.com/spf13/cobra"
)

// build is the JSON output of version.
type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

// Version returns the command that prints the binary's version.
func Version(version string) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "version",
		Short:             "Print this binary's version",
		Example:           "  belfry version",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: Connector(nil).offline(func(c *call, _ []string) error {
			b := build{Version: version, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
			return c.show(b, func() { c.linef("belfry %s (%s, %s)", b.Version, b.Go, b.Platform) })
		}),
	}
	addJSONFlag(cmd)
	return cmd
}
