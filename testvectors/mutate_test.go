package testvectors

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A mutant is a JSON document with one change.
type mutant struct {
	change string
	doc    any
}

// oddValues take the place of every value: other types, empty ones, and those out of range.
var oddValues = []any{
	nil, true, false, 0, -1, 1.5, int64(1) << 32, 1e30, []any{}, []any{nil}, map[string]any{},
	"", "x", "0", "-1", "01", "/x", "/x/../y", strings.Repeat("9", 20), "0001-01-01T00:00:00Z",
}

// mutants returns each document that differs from v, which lies at the pointer at, in one place.
// It does not go beneath the pointer whole.
func mutants(v any, at, whole string) (all []mutant) {
	add := func(doc any, format string, args ...any) {
		all = append(all, mutant{at + ": " + fmt.Sprintf(format, args...), doc})
	}
	for _, odd := range oddValues {
		add(odd, "%#v", odd)
	}
	add([]any{v}, "in a list")
	if at == whole {
		return all
	}
	switch v := v.(type) {
	case string:
		add(v+"0", "longer")
		add(strings.ToUpper(v), "in upper case")
	case []any:
		for i, item := range v {
			add(slices.Delete(slices.Clone(v), i, i+1), "without item %d", i)
			add(slices.Insert(slices.Clone(v), i, item), "item %d twice", i)
			for _, m := range mutants(item, fmt.Sprintf("%s/%d", at, i), whole) {
				all = append(all, mutant{m.change, slices.Replace(slices.Clone(v), i, i+1, m.doc)})
			}
		}
	case map[string]any:
		with := func(name string, value any) map[string]any {
			changed := maps.Clone(v)
			changed[name] = value
			return changed
		}
		add(with("future", "x"), "with a new member")
		for _, name := range slices.Sorted(maps.Keys(v)) {
			less := maps.Clone(v)
			delete(less, name)
			add(less, "without %s", name)
			for _, m := range mutants(v[name], at+"/"+name, whole) {
				all = append(all, mutant{m.change, with(name, m.doc)})
			}
		}
	}
	return all
}
