package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// A zone is a host path, drawn as a box around the paths within it that the
// sandbox treats otherwise.
type zone struct {
	// Path begins with "…" for that of the zone around it.
	Path string
	// Access is "hidden", "readable" or "writable".
	Access string
	Within []*zone
}

// zones returns the picture of a sandbox, which is one zone: the host's root.
func zones(s lint.Summary) []*zone {
	access := map[string]string{"/": "hidden"}
	// Where one path is in two lists, the later has the last word.
	for _, list := range []struct {
		paths  []string
		access string
	}{{s.Read, "readable"}, {s.ReadOnly, "readable"}, {s.Hidden, "hidden"}, {s.Write, "writable"}} {
		for _, p := range list.paths {
			access[p] = list.access
		}
	}
	var all []*zone
	for p, a := range access {
		all = append(all, &zone{Path: p, Access: a})
	}
	slices.SortFunc(all, func(a, b *zone) int { return strings.Compare(a.Path, b.Path) })
	top := new(zone)
	for _, z := range all {
		top.place(z)
	}
	top.arrange()
	return top.Within
}

// place needs every zone to come after those around it.
func (z *zone) place(inner *zone) {
	if i := slices.IndexFunc(z.Within, func(o *zone) bool { return canon.Within(inner.Path, o.Path) }); i >= 0 {
		z.Within[i].place(inner)
	} else {
		z.Within = append(z.Within, inner)
	}
}

// arrange puts what is writable first, and shortens the paths.
func (z *zone) arrange() {
	slices.SortStableFunc(z.Within, func(a, b *zone) int { return cmp.Compare(b.Access, a.Access) })
	for _, inner := range z.Within {
		if inner.arrange(); len(z.Path) > 1 {
			inner.Path = "…" + strings.TrimPrefix(inner.Path, z.Path)
		}
	}
}
