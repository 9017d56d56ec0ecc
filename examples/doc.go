// Package examples holds the tests that run the example subscribers in its
// folders, and `belfry exec`, against a real Belfry.
package examples
