package lint

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// An Edit is a change to bwrap's options. It names an existing option in its
// canonical spelling.
type Edit struct {
	// Remove is an option to take out. Add goes in its place.
	Remove []string `json:"remove,omitempty"`
	// After is the option that Add must directly follow. With neither Remove nor
	// After, Add goes last.
	After []string `json:"after,omitempty"`
	Add   []string `json:"add,omitempty"`
}

// String returns e in words, safe to print.
func (e Edit) String() string {
	switch {
	case e.Remove != nil && e.Add != nil:
		return "replace " + text.Join(e.Remove) + " with " + text.Join(e.Add)
	case e.Remove != nil:
		return "remove " + text.Join(e.Remove)
	case e.After != nil:
		return "after " + text.Join(e.After) + ", add " + text.Join(e.Add)
	}
	return "add " + text.Join(e.Add)
}

func describe(edits []Edit, note string) string {
	var parts []string
	for _, e := range edits {
		parts = append(parts, e.String())
	}
	if note != "" {
		parts = append(parts, note)
	}
	return strings.Join(parts, "; ")
}

func add(words ...string) []Edit { return []Edit{{Add: words}} }

// An editor gathers edits, one for each option that they touch.
type editor struct {
	edits []Edit
	seen  map[string]bool
	// closed holds what the edits make read-only. A pin at or beneath one would open it again.
	closed []closure
}

// A closure is a host path that a writable mount no longer gives.
type closure struct{ mount, hostPath string }

// close notes that hostPath is to be read-only despite mount, and reports whether
// that is new.
func (ed *editor) close(mount canon.Op, hostPath string) bool {
	next := closure{mount.Dest, hostPath}
	if slices.ContainsFunc(ed.closed, func(c closure) bool { return c.mount == next.mount && canon.Within(hostPath, c.hostPath) }) {
		return false
	}
	ed.closed = append(ed.closed, next)
	return true
}

// put adds ops at the place that where names, less those that are there already.
func (ed *editor) put(where Edit, ops ...canon.Op) {
	i := slices.IndexFunc(ed.edits, func(e Edit) bool {
		return slices.Equal(e.Remove, where.Remove) && slices.Equal(e.After, where.After)
	})
	if i < 0 {
		i, ed.edits = len(ed.edits), append(ed.edits, where)
	}
	if ed.seen == nil {
		ed.seen = map[string]bool{}
	}
	for _, op := range ops {
		words := op.Words()
		if key := appendWords(appendWords(appendWords(make([]byte, 0, 512), where.Remove), where.After), words); !ed.seen[string(key)] {
			ed.seen[string(key)] = true
			ed.edits[i].Add = append(ed.edits[i].Add, words...)
		}
	}
}

func appendWords(key []byte, words []string) []byte {
	for _, w := range words {
		key = append(append(key, w...), 0)
	}
	return key
}

func (ed *editor) last(ops ...canon.Op) { ed.put(Edit{}, ops...) }

func (ed *editor) after(op canon.Op, ops ...canon.Op) { ed.put(Edit{After: op.Words()}, ops...) }

// replace also drops what was to follow op, which was there to narrow it.
func (ed *editor) replace(op canon.Op, ops ...canon.Op) {
	words := op.Words()
	ed.edits = slices.DeleteFunc(ed.edits, func(e Edit) bool { return slices.Equal(e.After, words) })
	ed.put(Edit{Remove: words}, ops...)
}
