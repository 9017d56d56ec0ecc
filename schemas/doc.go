// Package schemas is Belfry's wire contract: the subjects, a Go type for every
// message body, and the limits on them. The JSON Schemas in this folder are
// generated from these types. It imports only the standard library.
package schemas
