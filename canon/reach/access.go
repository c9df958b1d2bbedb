package reach

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A right is something that a mount allows.
type right bool

const (
	reading right = false
	writing right = true
)

// Path says what the sandbox can do to the absolute host path p. Symlinks in p
// are followed on the host, so it is judged where it resolves.
func (m *Model) Path(p string) Access {
	l := m.resolve(p)
	if point := m.silentAbove(l.file); point != "" {
		return m.inSilent(l, point)
	}
	a := Access{File: l.file}
	if !known(l.file.Type) {
		unknown := Answer{Reason: "nothing was recorded about " + text.Quote(l.file.Path), Unwatched: p}
		if l.file.Type == canon.Denied {
			unknown = Answer{Reason: "the caller may not look at " + text.Quote(l.file.Path) + ": name a directory above it"}
		}
		a.Read, a.Write, a.Create, a.Replace = unknown, unknown, unknown, unknown
		if read, decided := m.readBeyondClosed(l); decided {
			a.Read = read
		}
		return a
	}
	a.Replace = m.replace(l)
	if l.file.Type == canon.Absent || l.placeholder {
		a.File = canon.File{Path: l.file.Path, Type: canon.Absent}
		a.Read, a.Write, a.Create = no("it does not exist"), no("it does not exist"), m.creatable(l)
		return a
	}
	a.Read, a.Write, a.Create = m.file(l.file, reading), m.file(l.file, writing), no("it exists")
	return a
}

// Beneath is like [Model.Path], but Read and Write hold for p or for anything
// beneath it.
func (m *Model) Beneath(p string) Access {
	a := m.Path(p)
	if a.File.Type != canon.Directory {
		return a
	}
	for _, tree := range m.trees(a.File.Path) {
		if a.Read.Verdict != Yes {
			a.Read = a.Read.or(m.tree(tree, reading))
		}
		if a.Write.Verdict != Yes {
			a.Write = a.Write.or(m.tree(tree, writing))
		}
	}
	for _, w := range m.in.Watched {
		if w != p && (canon.Within(w, p) || canon.Within(w, a.File.Path)) {
			sub := m.Path(w)
			a.Read, a.Write = a.Read.orAbout(w, sub.Read), a.Write.orAbout(w, sub.Write)
		}
	}
	return a
}

// orAbout is [Answer.or] for a b that is about another path, p, and says so.
func (a Answer) orAbout(p string, b Answer) Answer {
	if b.Verdict <= a.Verdict {
		return a
	}
	if b.Reason != "" {
		b.Reason += ", "
	}
	b.Reason += "for " + text.Quote(p)
	return b
}

// file judges a host file that exists.
func (m *Model) file(f canon.File, r right) Answer {
	if f.Type == canon.Socket && r == writing {
		return no("it is a socket")
	}
	at := m.host.locate(f.Path)
	a := m.mounted(at, f.Type, r)
	if w, ok := m.written[at]; ok && r == writing {
		a = a.or(w.answer())
	}
	a = a.or(m.handed(r, func(l location) bool { return l == at })).or(m.anywhere.answer()).or(m.shownAnew(f, r))
	if a.Verdict == No && f.Links > 1 {
		if link := m.within(location{at.device, "/"}, r, true); link.Verdict != No {
			return Answer{By: link.By, Reason: "it has other hard links, and one may be in there"}
		}
		if m.in.Edition >= Edition2 {
			return a.or(m.handedLink(at.device, r))
		}
	}
	return a
}

func (w write) answer() Answer {
	return Answer{Verdict: Yes, By: w.step, Reason: "setting up changes " + text.Quote(w.path) + " on the host"}
}

// mounted judges one location by the mounts alone.
func (m *Model) mounted(at location, kind canon.FileType, r right) Answer {
	best, bestShown := no("no mount shows it"), false
	var granted *Step // by a mount that would allow it, were it not covered
	for v := range m.viewsAround(at) {
		a, shown := m.through(v, at, kind, r)
		if a.Undid != nil && a.Verdict == No && granted == nil {
			granted = a.Undid
		}
		if a.Verdict > best.Verdict || a.Verdict == best.Verdict && (best.By == nil || shown && !bestShown) {
			best, bestShown = a, shown
		}
	}
	switch {
	case best.Verdict == Yes && best.Reason == "":
		best.Undid = m.guardOf(at, r, best.By)
	case best.Verdict == No && best.Undid == nil:
		best.Undid = granted
	}
	return best
}

// through judges a location by one view of it, and says whether the view is on top.
func (m *Model) through(v view, at location, kind canon.FileType, r right) (a Answer, shown bool) {
	p := v.inside(at)
	top := m.top(p)
	a = m.allows(v, kind, r)
	if top != v.mount {
		hidden := Answer{Verdict: No, By: top.step}
		if a.Verdict != No && top.step != v.mount.step {
			hidden.Undid = v.mount.step
		}
		a = hidden
	} else if a.Verdict != No {
		a.Inside = p
	}
	if r == reading || !v.lower && !v.mount.hostReadOnly {
		a = a.or(m.unmount.answer())
	}
	return a, top == v.mount
}

// allows judges a file by the flags of the mount that it is on.
func (m *Model) allows(v view, kind canon.FileType, r right) Answer {
	mt := v.mount
	switch {
	case isDevice(kind) && mt.noDev:
		return Answer{Verdict: No, By: mt.step, Reason: "devices cannot be opened there"}
	case r == reading, isDevice(kind), kind == canon.FIFO && mt.source != "":
		return Answer{Verdict: Yes, By: mt.step}
	case kind == canon.Socket:
		return Answer{Verdict: No, By: mt.step, Reason: "it is a socket"}
	case v.lower:
		return Answer{Verdict: No, By: mt.step, Reason: "writes never reach a lower layer"}
	case mt.hostReadOnly:
		return Answer{Verdict: No, By: mt.step, Reason: "the host's own mount is read-only"}
	case mt.readOnlyBy == nil:
		return Answer{Verdict: Yes, By: mt.step}
	case mt.readOnlyBy != mt.step:
		return Answer{Verdict: No, By: mt.readOnlyBy, Undid: mt.step}
	case slices.Contains(m.in.Sandbox.Flags, canon.NotASecurityBoundary):
		return Answer{By: mt.step, Reason: "under --not-a-security-boundary it may have stayed writable"}
	}
	return Answer{Verdict: No, By: mt.step}
}

// tree judges a directory together with all that is beneath it.
func (m *Model) tree(dir location, r right) Answer {
	a := m.within(dir, r, false).or(m.handed(r, func(l location) bool { return l.within(dir) }))
	if r == writing {
		for _, w := range m.writes() {
			if m.host.locate(w.path).within(dir) {
				a = a.or(w.answer())
			}
		}
	}
	return a
}

// within judges dir and the views beneath it. With forLinks it leaves out those
// that cannot hold a hard link.
func (m *Model) within(dir location, r right, forLinks bool) Answer {
	a := m.mounted(dir, canon.Directory, r)
	for _, v := range m.viewsWithin(dir) {
		if a.Verdict == Yes {
			break
		}
		if v.mount.own || forLinks && v.mount.kind == canon.Regular && m.in.Host.Lstat(v.source).Links < 2 {
			continue
		}
		if b, _ := m.through(v, v.root, v.mount.kind, r); b.Verdict > a.Verdict {
			if b.Verdict == Yes && b.Reason == "" {
				b.Undid = m.guardOf(v.root, r, b.By)
			}
			a = b
		}
	}
	return a
}

// creatable judges a path that was absent at launch.
func (m *Model) creatable(l *lookup) Answer {
	if l.placeholder {
		return m.file(l.file, writing)
	}
	dir := canon.File{Path: l.file.Path, Type: canon.Absent}
	for dir.Type == canon.Absent && dir.Path != "/" {
		dir, _ = m.lstat(parent(dir.Path))
	}
	switch {
	case !known(dir.Type):
		return Answer{Reason: "nothing was recorded about " + text.Quote(dir.Path), Unwatched: l.file.Path}
	case dir.Type != canon.Directory:
		a := no(text.Quote(dir.Path) + " is not a directory")
		if pin := m.pinned[m.host.locate(dir.Path)]; pin != nil {
			a.By = pin.step
		}
		return a
	}
	return m.writable(dir.Path).or(m.anywhere.answer())
}

// writable judges a resolved directory by the mounts alone.
func (m *Model) writable(dir string) Answer {
	m.memo.mu.Lock()
	defer m.memo.mu.Unlock()
	a, ok := m.memo.writable[dir]
	if !ok {
		a = m.mounted(m.host.locate(dir), canon.Directory, writing)
		m.memo.writable[dir] = a
	}
	return a
}

// replace looks for an entry on the way that the command could rename.
func (m *Model) replace(l *lookup) Answer {
	if l.last == nil {
		return nothingRenamable
	}
	return m.renamable(l.last).or(m.anywhere.answer())
}

var nothingRenamable = no("nothing on the way to it can be renamed")

// renamable judges e and then the entries before it.
func (m *Model) renamable(e *entry) Answer {
	e.once.Do(func() {
		if e.replace = m.rename(e); e.replace.Verdict != Yes && e.before != nil {
			e.replace = e.replace.orNamed(m.renamable(e.before))
		}
	})
	return e.replace
}

// rename judges e alone.
func (m *Model) rename(e *entry) Answer {
	if e.Type == canon.Link {
		if w, ok := m.written[m.host.locate(e.Path)]; ok {
			return w.answer()
		}
	}
	a := nothingRenamable
	for v, b := range m.renamers(e.Path) {
		if pin := m.pinOf(v, b.Inside, e.Path); pin != nil {
			b = Answer{Verdict: No, By: pin.maker(), Reason: "a mount point cannot be renamed"}.or(m.unmount.answer())
		} else if b.Reason == "" {
			b.Reason = text.Quote(e.Path) + " can be renamed"
		}
		a = a.orNamed(b)
	}
	return a
}

// renamers yields each view in which the directory that holds the host path entry
// may be writable.
func (m *Model) renamers(entry string) func(func(view, Answer) bool) {
	return func(yield func(view, Answer) bool) {
		dir := m.host.locate(parent(entry))
		for v := range m.viewsAround(dir) {
			if a, _ := m.through(v, dir, canon.Directory, writing); a.Verdict != No && !yield(v, a) {
				return
			}
		}
	}
}

// pinOf returns a mount that sits on entry, whose directory v shows at dir. The
// kernel refuses the rename through any mount of that directory.
func (m *Model) pinOf(v view, dir, entry string) *mount {
	if dir == "" {
		return nil
	}
	return m.pinned[v.mount.locate(childPrefix(dir)+path.Base(entry))]
}
