// Package scenario holds only tests. They run the deciding parts of Belfry
// (control, catalog, emitter, catchup and runs) together on a fake clock and an
// in-memory stream, from the scripts in testdata.
package scenario
