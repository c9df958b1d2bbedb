package reach

import (
	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// silentAbove returns the point of the silent mount that left f unknown, or "".
func (m *Model) silentAbove(f canon.File) string {
	for _, point := range m.in.Silent {
		if m.in.Edition >= Edition2 && f.Type == canon.Unknown && canon.Within(f.Path, point) {
			return point
		}
	}
	return ""
}

// inSilent judges a path in a mount that did not answer. It could be anything in
// there, so only what is denied of the whole mount is denied of it.
func (m *Model) inSilent(l *lookup, point string) Access {
	whole := func(r right) Answer {
		a := m.file(canon.File{Path: point, Type: canon.Directory}, r)
		for _, tree := range m.host.trees(point) {
			a = a.or(m.tree(tree, r))
		}
		if a.Verdict == No {
			return a
		}
		return Answer{Reason: "the mount at " + text.Quote(point) + " did not answer, and is within reach: " + a.Why()}
	}
	write := whole(writing)
	return Access{File: l.file, Read: whole(reading), Write: write, Create: write, Replace: write.or(m.replace(l))}
}
