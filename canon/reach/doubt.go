package reach

import (
	"cmp"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

// Exposure says whether a container's mounts alone show the host path p or anything beneath
// it, and whether they let it move p. Where a runtime may mount otherwise than the model has
// it, all other answers are unknown. These are so only if that bears on p, so a signer can
// tell by them whether its masks suffice.
func (m *Model) Exposure(p string) (read, move Answer) {
	m = m.AsMounted()
	l := m.resolve(p)
	read, move = no("no mount shows it"), m.replace(l)
	if move.Verdict == Unknown && m.loose == "" {
		move = nothingRenamable
	} else if move.Verdict == Unknown {
		move = Answer{Reason: m.loose}
	}
	for _, e := range l.trail() {
		for v := range m.viewsAround(m.host.locate(parent(e.Path))) {
			move = move.or(m.elsewhere(v.mount))
		}
	}
	if !exists(l.file.Type) || l.placeholder {
		return read, move
	}
	for _, place := range m.places(l.file.Path) {
		read = read.or(Answer{Verdict: Yes, By: place.By, Inside: place.Inside})
	}
	for _, tree := range m.trees(l.file.Path) {
		parts := slices.DeleteFunc(slices.Clone(m.viewsWithin(tree)), func(v view) bool { return v.mount.own })
		for _, v := range slices.AppendSeq(parts, m.viewsAround(tree)) {
			read = read.or(m.elsewhere(v.mount))
		}
	}
	return read, move
}

// elsewhere says whether what mt shows may be in a place that the model does not have.
func (m *Model) elsewhere(mt *mount) Answer {
	reason := cmp.Or(mt.copied, m.astray)
	if m.lost != nil {
		reason = m.doubt().reason
	}
	if reason == "" {
		return Answer{Verdict: No}
	}
	return Answer{Reason: reason}
}

// doubtAll leaves whatever was ever mounted unknown, and returns the reason.
func (m *Model) doubtAll(reason string) string {
	m.unsure.raise(Unknown, reason)
	return reason
}

// noteOwnMounts doubts a bind whose source takes in mounts that the runtime has made so
// far. It makes them beneath the root's path on the host.
func (m *Model) noteOwnMounts(s *Step, source string) {
	root := m.mounts[1]
	if !canon.Within(source, root.source) && !canon.Within(root.source, source) {
		return
	}
	for _, mt := range m.mounts[2:] {
		made := rebase(mt.point, "/", root.source)
		if mt.step != root.step && (canon.Within(source, made) || !s.detail.Flat && canon.Within(made, source)) {
			mt.copied = m.doubtAll(s.String() + " shows the container's own mounts again, before they are masked or read-only")
		}
	}
}

// noteStripping doubts a destination that begins with the root's path on the host. runc takes
// that part off, and crun does not.
func (m *Model) noteStripping(s *Step) {
	if root := m.mounts[1].source; root != "/" && canon.Within(s.Op.Dest, root) {
		m.astray = m.doubtAll("the destination of " + s.String() + " begins with the root's own path, which runc takes off")
	}
}

// noteNesting doubts a read-only path that lies above something else that is read-only. crun
// makes mounts read-only last of all, so the path's copies of them stay writable.
func (m *Model) noteNesting(s *Step, point string) {
	beneath := func(p, dir string) bool { return p != dir && canon.Within(p, dir) }
	nested := slices.ContainsFunc(m.readOnlyPaths, func(dir string) bool { return beneath(point, dir) })
	if s.detail.Kind == DetailReadOnlyPath {
		m.readOnlyPaths = append(m.readOnlyPaths, point)
		nested = nested || slices.ContainsFunc(m.mounts, func(mt *mount) bool {
			return mt.coveredBy == nil && mt.readOnlyBy != nil && beneath(mt.point, point)
		})
	}
	if nested {
		m.loose = m.doubtAll("with " + s.String() + ", a read-only path lies above another read-only mount, which crun leaves writable")
	}
}
