package catalog

import "github.com/google/btree"

// usage holds, for each timetable and calendar in use, the definitions that name it.
type usage map[Key]*btree.BTreeG[Key]

func (u usage) inUse(key Key) bool { return u[key] != nil }

func (u usage) relink(user Key, before, after []Key) {
	for _, key := range before {
		if users := u[key]; users != nil {
			if users.Delete(user); users.Len() == 0 {
				delete(u, key)
			}
		}
	}
	for _, key := range after {
		if u[key] == nil {
			u[key] = btree.NewOrderedG[Key](32)
		}
		u[key].ReplaceOrInsert(user)
	}
}

// Users returns how many definitions name key, and the first n of them.
func (c *Catalog) Users(key Key, n int) (count int, some []Key) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	users := c.users[key]
	if users == nil {
		return 0, nil
	}
	some = make([]Key, 0, min(n, users.Len()))
	users.Ascend(func(user Key) bool {
		if len(some) < n {
			some = append(some, user)
		}
		return len(some) < n
	})
	return users.Len(), some
}
