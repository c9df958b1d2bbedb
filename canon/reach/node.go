package reach

import "strings"

// A node is a directory of the sandbox with a mount at or beneath it.
type node struct {
	name  string
	mount *mount
	// first is one of its children, which next links.
	first, next *node
	children    int
	// byName is nil until it has too many children to look through.
	byName map[string]*node
}

// fewChildren is as many as are found sooner one by one than through a map.
const fewChildren = 24

// child returns nil if there is none of that name.
func (n *node) child(name string) *node {
	if n.byName != nil {
		return n.byName[name]
	}
	c := n.first
	for c != nil && c.name != name {
		c = c.next
	}
	return c
}

// enter returns the child of that name, which it adds if there is none.
func (n *node) enter(name string) *node {
	if c := n.child(name); c != nil {
		return c
	}
	n.first = &node{name: name, next: n.first}
	if n.children++; n.children > fewChildren {
		if n.byName == nil {
			n.byName = map[string]*node{}
		}
		for c := n.first; len(n.byName) < n.children; c = c.next {
			n.byName[c.name] = c
		}
	}
	return n.first
}

// replace puts mt in the place of all that is at or beneath n.
func (n *node) replace(mt *mount) {
	n.cover(mt)
	*n = node{name: n.name, next: n.next, mount: mt}
}

func (n *node) cover(by *mount) {
	if n.mount != nil {
		n.mount.coveredBy = by
	}
	for c := n.first; c != nil; c = c.next {
		c.cover(by)
	}
}

// cutName returns the first name of a relative path, and the rest.
func cutName(p string) (name, rest string) {
	if i := strings.IndexByte(p, '/'); i >= 0 {
		return p[:i], p[i+1:]
	}
	return p, ""
}
