package stream

import "unsafe"

// borrow passes bytes to the NATS client as the string that it asks for,
// without copying them. The client copies a subject before it returns and keeps
// no reference. Two allocations for each trigger would bring the garbage
// collector into every large burst.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
