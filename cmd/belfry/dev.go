package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/adrg/xdg"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/internal/dev"
	"github.com/belfry/belfry/internal/replica"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/schemas"
)

func devCommand() *cobra.Command {
	var dir string
	var port uint16
	cmd := &cobra.Command{
		Use:     "dev",
		Short:   "Run Belfry, NATS and Redis in one process, with nothing installed",
		Example: "  belfry dev\n  belfry dev --dir ./data --port 4333",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := replicaConfig()
			if err != nil {
				return err
			}
			servers, err := dev.Start(dir, int(port), &cfg.Settings, cfg.Logger)
			if err != nil {
				return err
			}
			defer servers.Stop()
			watcher, err := cfg.ConnectNATS(nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {
				cfg.Logger.Warn("there are too many triggers to print them all")
			}))
			if err != nil {
				return err
			}
			defer watcher.Close()
			if err := printEvents(cmd.OutOrStdout(), watcher, cfg.Namespace); err != nil {
				return err
			}
			printWelcome(cmd.OutOrStdout(), cfg.Settings, dir)
			return replica.Run(cmd.Context(), cfg)
		},
	}
	cmd.Flags().StringVar(&dir, "dir", filepath.Join(xdg.DataHome, "belfry"), "folder for schedules and history")
	cmd.Flags().Uint16Var(&port, "port", nats.DefaultPort, "loopback port for NATS")
	return cmd
}

func printWelcome(out io.Writer, s settings.Settings, dir string) {
	server := ""
	if s.NATS.URL != nats.DefaultURL {
		server = " -s " + s.NATS.URL
	}
	text := fmt.Sprintf("NATS is at %s, with its files in %s\n", s.NATS.URL, dir)
	if s.HTTP.Addr != settings.Off {
		text += fmt.Sprintf("The status page is at http://%s\n", s.HTTP.Addr)
	}
	_, _ = fmt.Fprintf(out, "%s\nAdd a schedule:\n\n  nats%s req %s '{\"every\": \"5s\"}'\n\nTriggers and missed records appear here.\n\n",
		text, server, s.Namespace.API(schemas.VerbPut, "hello"))
}

func printEvents(out io.Writer, nc *nats.Conn, ns schemas.Namespace) error {
	printable := func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}
	for _, topic := range []schemas.Topic{"trigger", schemas.TopicMissed} {
		_, err := nc.Subscribe(ns.Subject(topic, ">"), func(m *nats.Msg) {
			_, _ = fmt.Fprintln(out, strings.Map(printable, m.Subject+" "+string(m.Data)))
		})
		if err != nil {
			return fmt.Errorf("watch triggers: %w", err)
		}
	}
	return nc.Flush()
}
