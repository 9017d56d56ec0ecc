// Package client is the Go client of Belfry, a scheduler for NATS. It has a
// typed call for each verb of the API, and a subscriber that runs a handler
// for each trigger.
//
// A refusal is a *schemas.Error. errors.As gives its field and message, and
// errors.Is tests its code:
//
//	if errors.Is(err, schemas.CodeNotFound) { … }
//
// ErrNoServer means that NATS was reached and Belfry was not.
package client

import (
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/belfry/belfry/schemas"
)

// DefaultTimeout bounds a call whose context has no deadline.
const DefaultTimeout = 15 * time.Second

// ErrNoServer means that nothing on NATS answers for the namespace: no replica
// is running or, for calls that need only its streams, none has ever run. The
// request had no effect.
var ErrNoServer = errors.New("no Belfry server is running")

// Client talks to one namespace. It is safe for concurrent use.
type Client struct {
	nc *nats.Conn
	js jetstream.JetStream
	ns schemas.Namespace
}

// Option configures a Client.
type Option func(*Client)

// WithNamespace selects a namespace other than "belfry".
func WithNamespace(ns schemas.Namespace) Option {
	return func(c *Client) { c.ns = ns }
}

// New makes a client on a connection, which stays the caller's to close.
func New(nc *nats.Conn, opts ...Option) (*Client, error) {
	if nc == nil {
		return nil, nats.ErrInvalidConnection
	}
	c := &Client{nc: nc, ns: schemas.DefaultNamespace}
	for _, opt := range opts {
		opt(c)
	}
	if err := c.ns.Check("namespace"); err != nil {
		return nil, err
	}
	js, err := jetstream.New(nc)
	if err != nil {
		return nil, err
	}
	c.js = js
	return c, nil
}

// Namespace returns the namespace that the client talks to.
func (c *Client) Namespace() schemas.Namespace { return c.ns }
