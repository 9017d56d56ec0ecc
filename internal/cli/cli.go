// Package cli holds the commands with which people and scripts use a running
// Belfry. They read and change things through package client, and check
// definitions offline with the server's own code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/belfry/belfry/client"
)

// Connector opens the connection that a command's flags and the environment describe.
type Connector func(*cobra.Command) (*client.Client, *nats.Conn, error)

// Commands returns every command that can talk to a server.
func Commands(connect Connector) []*cobra.Command {
	commands := []*cobra.Command{
		connect.put(), connect.get(), connect.list(), connect.preview(),
		connect.pause(), connect.resume(), connect.delete(),
		connect.run(), connect.backfill(), connect.history(), connect.explain(),
		connect.watch(), connect.status(),
		connect.timetable(), connect.calendar(),
		connect.apply(), connect.export(),
	}
	for _, cmd := range commands {
		addJSONFlag(cmd)
	}
	return commands
}

func addJSONFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Bool("json", false, "print JSON, for scripts")
}

// call is one run of a command.
type call struct {
	*printer
	ctx     context.Context
	cmd     *cobra.Command
	connect Connector
	// client and conn are nil until dial.
	client *client.Client
	conn   *nats.Conn
}

func (c *call) dial() (err error) {
	c.client, c.conn, err = c.connect(c.cmd)
	return err
}

type action func(c *call, args []string) error

// offline runs an action that dials for itself, if at all.
func (connect Connector) offline(do action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		asJSON, _ := cmd.Flags().GetBool("json")
		c := &call{printer: newPrinter(cmd.OutOrStdout(), asJSON), ctx: cmd.Context(), cmd: cmd, connect: connect}
		err := do(c, args)
		if c.conn != nil {
			c.conn.Close()
		}
		if flushErr := c.flush(); err == nil {
			err = flushErr
		}
		if err != nil {
			return errors.New(defuse(err.Error()))
		}
		return nil
	}
}

// online runs an action once it is connected.
func (connect Connector) online(do action) func(*cobra.Command, []string) error {
	return connect.offline(func(c *call, args []string) error {
		if err := c.dial(); err != nil {
			return err
		}
		return do(c, args)
	})
}

// tell says something to the person, apart from the command's output.
func (c *call) tell(format string, args ...any) {
	c.cmd.PrintErrln(oneLine(fmt.Sprintf(format, args...)))
}

// takes accepts from least to most arguments. Too many nearly always means
// that the shell has split a phrase or expanded a star.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s", usage)
		case len(args) > most && most == 0:
			return fmt.Errorf("%s takes no arguments: see %[1]s --help", cmd.CommandPath())
		case len(args) > most:
			return fmt.Errorf("too many arguments for %s: put a cron, phrase, time or pattern in quotes", usage)
		}
		return nil
	}
}

// require marks flags that the command has just defined as required.
func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
