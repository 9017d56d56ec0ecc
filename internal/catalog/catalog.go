package catalog

import (
	"sync"

	"github.com/google/btree"
)

// Catalog is the latest revision of every definition. One goroutine applies
// entries, in the bucket's order; any number may read.
type Catalog struct {
	mu        sync.RWMutex
	schedules *btree.BTreeG[*Def]
	shared    map[Key]*Shared
	users     usage
	deletions map[Key]Entry
	revision  uint64
}

// New returns an empty catalog.
func New() *Catalog {
	return &Catalog{
		schedules: btree.NewG(32, func(a, b *Def) bool { return a.Name < b.Name }),
		shared:    map[Key]*Shared{},
		users:     usage{},
		deletions: map[Key]Entry{},
	}
}

// Apply takes in the bucket's next entry and returns the Defs that now govern
// because of it. An entry that cannot be compiled changes nothing.
func (c *Catalog) Apply(e Entry) ([]*Def, error) {
	if kind, _ := e.Key.Split(); kind != KindSchedule {
		return c.applyShared(e)
	}
	d, err := Compile(e, c)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.note(e)
	// The users of a timetable are many, and most have nothing else that is rare.
	if d.onlyUses() {
		if s := c.shared[d.Uses[0]]; s != nil {
			d.rare = s.user
		}
	}
	var old *Def
	if e.Deleted {
		old, _ = c.schedules.Delete(d)
	} else {
		old, _ = c.schedules.ReplaceOrInsert(d)
	}
	if old == nil {
		if e.Deleted {
			return nil, nil
		}
		c.users.relink(e.Key, nil, d.Uses)
		return []*Def{d}, nil
	}
	d.From = max(d.From, old.From+1)
	c.users.relink(e.Key, old.Uses, d.Uses)
	return []*Def{d}, nil
}

func (c *Catalog) note(e Entry) {
	if c.revision = e.Revision; e.Deleted && !e.Purged {
		c.deletions[e.Key] = e
	} else {
		delete(c.deletions, e.Key)
	}
}

// probes holds Defs to search by, which the tree would otherwise move to the heap.
var probes = sync.Pool{New: func() any { return new(Def) }}

// Schedule returns the named schedule, or nil.
func (c *Catalog) Schedule(name string) *Def {
	probe := probes.Get().(*Def)
	defer probes.Put(probe)
	probe.Name = name
	c.mu.RLock()
	defer c.mu.RUnlock()
	d, _ := c.schedules.Get(probe)
	return d
}

// Schedules returns up to n schedules whose names are from or later, by name.
func (c *Catalog) Schedules(from string, n int) []*Def {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var defs []*Def
	c.schedules.AscendGreaterOrEqual(&Def{Name: from}, func(d *Def) bool {
		defs = append(defs, d)
		return len(defs) < n
	})
	return defs
}

// Count returns the number of schedules.
func (c *Catalog) Count() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.schedules.Len()
}

// Revision returns that of the last entry that was applied.
func (c *Catalog) Revision() uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.revision
}

// Entry returns the latest revision of a key, without Change. It reports false
// if the key is absent or deleted.
func (c *Catalog) Entry(key Key) (Entry, bool) {
	if kind, name := key.Split(); kind == KindSchedule {
		d := c.Schedule(name)
		if d == nil {
			return Entry{}, false
		}
		return Entry{Key: key, Revision: d.Revision, Stored: d.Stored()}, true
	}
	if s := c.lookUp(key); s != nil && !s.Deleted {
		return s.Entry, true
	}
	return Entry{}, false
}

// Deletions returns at most n of the deletions up to that revision whose earlier
// revisions are still in the bucket and are not in use.
func (c *Catalog) Deletions(through uint64, n int) (some []Entry) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, e := range c.deletions {
		if len(some) == n {
			break
		}
		if e.Revision <= through && !c.users.inUse(e.Key) {
			some = append(some, e)
		}
	}
	return some
}
