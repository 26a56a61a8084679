package world

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"agentv/internal/value"
)

// state shares its containers with the scenario and with snapshots. The first write
// through a container copies that one container; later writes change the copy in place.
type state struct {
	root  map[string]any
	owned ownership
}

// ownership mirrors the containers that nothing else refers to. It is nil for a shared one.
type ownership map[string]ownership

// snapshot gives the containers up, so that no later write reaches them.
func (s *state) snapshot() map[string]any {
	if s.root == nil {
		s.root = map[string]any{}
	}
	s.owned = nil
	return s.root
}

// blockedPath reports a write that cannot pass one step of its path.
type blockedPath struct {
	write  write
	step   int
	reason string
}

func (e *blockedPath) Error() string {
	return fmt.Sprintf("cannot write %.200s: %.200s %s", e.write.path, e.write.path[:e.step], e.reason)
}

func (e *blockedPath) blamesArguments() bool {
	return e.write.source.StepUses(e.step, "args") || (e.step > 0 && e.write.source.StepUses(e.step-1, "args"))
}

// apply makes all the writes or none. It spells each list index of their paths from the start of the list.
func (s *state) apply(writes []write) *blockedPath {
	var t transaction
	for _, each := range writes {
		root, owned, err := t.set(s.root, s.owned, each, 0)
		if err != nil {
			for _, undo := range slices.Backward(t.undo) {
				undo()
			}
			s.owned = nil // it may describe containers that were just taken out again
			return err
		}
		s.root, _ = root.(map[string]any)
		s.owned = owned
	}
	return nil
}

type transaction struct{ undo []func() }

// set returns the container with the write made, and what is now owned of it.
func (t *transaction) set(container any, owned ownership, w write, step int) (any, ownership, *blockedPath) {
	if step == len(w.path) {
		return w.value, nil, nil
	}
	switch x := container.(type) {
	case nil:
		return t.setKey(nil, nil, w, step)
	case map[string]any:
		return t.setKey(x, owned, w, step)
	case []any:
		return t.setItem(x, owned, w, step)
	}
	return nil, nil, &blockedPath{w, step, "is " + value.Kind(container) + ", not an object or a list"}
}

func (t *transaction) setKey(fields map[string]any, owned ownership, w write, step int) (any, ownership, *blockedPath) {
	key := w.path[step]
	old, existed := fields[key]
	item, ownedItem, err := t.set(old, owned[key], w, step+1)
	if err != nil {
		return nil, nil, err
	}
	if fields == nil {
		fields, owned = map[string]any{}, ownership{}
	} else if owned == nil {
		fields, owned = maps.Clone(fields), ownership{}
	}
	fields[key], owned[key] = item, ownedItem
	t.undo = append(t.undo, func() {
		if fields[key] = old; !existed {
			delete(fields, key)
		}
	})
	return fields, owned, nil
}

// setItem appends when the index is the list's length.
func (t *transaction) setItem(items []any, owned ownership, w write, step int) (any, ownership, *blockedPath) {
	i, exists := value.Index(w.path[step], len(items))
	if !exists && w.path[step] != strconv.Itoa(len(items)) {
		return nil, nil, &blockedPath{w, step, fmt.Sprintf("is a list of %d items", len(items))}
	}
	w.path[step] = strconv.Itoa(i)
	if owned == nil {
		items, owned = slices.Clone(items), ownership{}
	}
	if !exists {
		items = append(items, nil)
	}
	old := items[i]
	item, ownedItem, err := t.set(old, owned[w.path[step]], w, step+1)
	if err != nil {
		return nil, nil, err
	}
	items[i], owned[w.path[step]] = item, ownedItem
	t.undo = append(t.undo, func() { items[i] = old })
	return items, owned, nil
}
