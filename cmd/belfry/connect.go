package main

import (
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"
	"github.com/synadia-io/orbit.go/natscontext"

	"github.com/belfry/belfry/client"
	"github.com/belfry/belfry/internal/settings"
	"github.com/belfry/belfry/schemas"
)

// addConnectFlags gives a command the flags that connect reads.
func addConnectFlags(cmd *cobra.Command) {
	cmd.PersistentFlags().String("context", "", "connect with the nats CLI's context of this `name`, instead of BELFRY_NATS_URL")
	cmd.PersistentFlags().String("namespace", "", "use the namespace of this `name`, instead of BELFRY_NAMESPACE")
}

// connect tries once to reach NATS. The connection that it returns outlasts
// restarts of the server, and is the caller's to close.
func connect(cmd *cobra.Command) (*client.Client, *nats.Conn, error) {
	s, err := settings.Load()
	if err != nil {
		return nil, nil, err
	}
	if namespace, _ := cmd.Flags().GetString("namespace"); cmd.Flags().Changed("namespace") {
		s.Namespace = schemas.Namespace(namespace)
	}
	nc, err := dial(s, natsContext(cmd))
	if errors.Is(err, nats.ErrNoServers) {
		err = fmt.Errorf("%w\nStart a local server with `belfry dev`, or point BELFRY_NATS_URL or --context at your NATS", err)
	}
	if err != nil {
		return nil, nil, err
	}
	c, err := client.New(nc, client.WithNamespace(s.Namespace))
	if err != nil {
		nc.Close()
		return nil, nil, err
	}
	return c, nc, nil
}

// natsContext is the context to connect with, or "" for none. The one that the
// nats CLI has selected is never assumed: it may be production.
func natsContext(cmd *cobra.Command) string {
	name, _ := cmd.Flags().GetString("context")
	if name == "" && os.Getenv("BELFRY_NATS_URL") == "" {
		return os.Getenv("NATS_CONTEXT")
	}
	return name
}

func dial(s settings.Settings, contextName string) (*nats.Conn, error) {
	forever := nats.MaxReconnects(-1)
	if contextName == "" {
		return s.ConnectNATS(forever)
	}
	nc, _, err := natscontext.Connect(contextName, forever)
	// A URL that does not parse is quoted in its error, with any password.
	if bad, ok := errors.AsType[*url.Error](err); ok && bad.Op == "parse" {
		err = errors.New("its URL is not valid")
	}
	if err != nil {
		return nil, fmt.Errorf("connect with the nats context %s: %w", schemas.Quote(contextName), err)
	}
	return nc, nil
}
