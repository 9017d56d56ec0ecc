package client

import (
	"iter"

	"github.com/belfry/belfry/schemas"
)

// pages yields the items of one page after another, fetching each only when it
// is needed. first.Limit sizes the pages and does not end the sequence; an
// error does.
func pages[T any](first schemas.Page, fetch func(schemas.Page) (items []T, cursor string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for page := first; ; {
			items, cursor, err := fetch(page)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor == "" {
				return
			}
			page.Cursor = cursor
		}
	}
}
