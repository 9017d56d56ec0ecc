// Package e2e holds the black-box tests. They run the built binary against real
// servers and use only what a user has: settings, subjects, logs and the stock
// nats command. Every reply and event that they read is checked against its
// JSON Schema, and so is every request that Belfry accepts.
package e2e
