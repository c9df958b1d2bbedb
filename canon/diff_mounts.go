package canon

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// maxJudged is how many changed operations get a direction of their own. Each
// takes a pass over the others.
const maxJudged = 256

// A mountDiff compares two lists of operations. Narrower is sound because each
// removal is judged against what precedes it in want, and each addition against
// what precedes it in got: together they lead from one list to the other.
type mountDiff struct {
	want, got []Op
	// origin holds the index in want of each operation of got, or -1.
	origin []int
	// literal says that every destination lands where it is spelled.
	literal bool
	diff    []Difference
}

func diffFilesystem(want, got *Sandbox, host Host) []Difference {
	m := mountDiff{want: want.Filesystem, got: got.Filesystem}
	removed := m.pair()
	m.literal = landLiterally(m.want, host) && landLiterally(m.got, host)
	inOrder := longestRise(m.origin)
	for j, op := range m.got {
		switch i := m.origin[j]; {
		case i < 0 && len(removed[op.Dest]) > 0:
			m.replaced(removed[op.Dest][0], j)
			removed[op.Dest] = removed[op.Dest][1:]
		case i < 0:
			m.add(op, m.effect(m.got, j).added(), describeAdded(op), "", op.String())
		case !inOrder[j]:
			m.moved(i, j)
		case op.Data != "" && want.SealKey != got.SealKey:
			m.add(op, NotComparable, "the content of "+text.Quote(op.Dest)+" is sealed under another key", "", "")
		case op.Data != m.want[i].Data:
			m.add(op, Different, text.Quote(op.Dest)+" had other content", "", "")
		}
	}
	for i, op := range m.want {
		if _, gone := slices.BinarySearch(removed[op.Dest], i); gone {
			m.add(op, m.effect(m.want, i).removed(), describeRemoved(op), op.String(), "")
		}
	}
	return m.diff
}

func (m *mountDiff) add(op Op, direction Direction, sentence, want, got string) {
	m.diff = append(m.diff, Difference{Aspect: AspectMount, Name: op.Dest, Direction: direction, Text: sentence, Want: want, Got: got})
}

// pair fills in m.origin, and returns the rest of want's indexes by destination.
func (m *mountDiff) pair() (removed map[string][]int) {
	key := func(op Op) string {
		if op.Missing {
			return "missing " + op.String()
		}
		return op.String()
	}
	unpaired := map[string][]int{}
	for i, op := range m.want {
		unpaired[key(op)] = append(unpaired[key(op)], i)
	}
	paired := make([]bool, len(m.want))
	for _, op := range m.got {
		i := -1
		if queue := unpaired[key(op)]; len(queue) > 0 {
			i, unpaired[key(op)] = queue[0], queue[1:]
			paired[i] = true
		}
		m.origin = append(m.origin, i)
	}
	removed = map[string][]int{}
	for i, op := range m.want {
		if !paired[i] {
			removed[op.Dest] = append(removed[op.Dest], i)
		}
	}
	return removed
}

// longestRise marks a longest increasing subsequence of the non-negative values.
func longestRise(values []int) []bool {
	var tails []int // positions
	previous := make([]int, len(values))
	for j, v := range values {
		if v < 0 {
			continue
		}
		n, _ := slices.BinarySearchFunc(tails, v, func(at, v int) int { return values[at] - v })
		if previous[j] = -1; n > 0 {
			previous[j] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, j)
		}
		tails[n] = j
	}
	marked := make([]bool, len(values))
	if len(tails) > 0 {
		for j := tails[len(tails)-1]; j >= 0; j = previous[j] {
			marked[j] = true
		}
	}
	return marked
}

func (m *mountDiff) replaced(i, j int) {
	old, now := m.want[i], m.got[j]
	direction := m.effect(m.want, i).removed().And(m.effect(m.got, j).added())
	sentence := describeAdded(now)
	switch {
	case now.Absent && !old.Absent:
		sentence = describeRemoved(old) + ": its source did not exist"
	case old.grant() == noGrant && now.grant() == noGrant && !old.Absent:
		direction, sentence = Different, text.Quote(now.Dest)+" was set up differently"
	case sameView(old, now) && now.grant() < old.grant():
		if direction = Different; m.literal && m.samePlace(i, j) {
			direction = Narrower
		}
	case sameView(old, now) && now.grant() > old.grant():
		direction = Wider
	}
	m.add(now, direction, sentence, old.String(), now.String())
}

// samePlace reports whether want[i] and got[j] follow the same operations.
func (m *mountDiff) samePlace(i, j int) bool {
	return len(m.diff) < maxJudged && slices.EqualFunc(m.want[:i], m.got[:j], func(a, b Op) bool {
		return a.Dest == b.Dest && a.Source == b.Source && a.Absent == b.Absent && (a.Kind == b.Kind || sameView(a, b))
	})
}

// moved reports an operation that changed places. That is wider if what is now
// on top grants more than what was.
func (m *mountDiff) moved(i, j int) {
	op := m.got[j]
	for k := 0; k < len(m.got) && len(m.diff) < maxJudged; k++ {
		other := m.got[k]
		if m.origin[k] < 0 || (m.origin[k] < i) == (k < j) || !overlap(op.Dest, other.Dest) {
			continue
		}
		if first, last := m.got[min(j, k)], m.got[max(j, k)]; last.grant() > first.grant() {
			m.add(op, Wider, "the mount at "+text.Quote(last.Dest)+" came later, and overrode the stricter one at "+text.Quote(first.Dest),
				last.String()+" "+first.String(), first.String()+" "+last.String())
			return
		}
	}
	m.add(op, Different, text.Quote(op.Dest)+" was set up in another order", "", op.String())
}

// A grant is what an operation lets the command do with the host's files.
type grant int

const (
	noGrant grant = iota
	readGrant
	writeGrant
	deviceGrant
)

func (op Op) grant() grant {
	switch {
	case op.Absent, op.Source == "/dev/null":
		return noGrant
	case op.Kind == DevBind:
		return deviceGrant
	case op.Kind == Bind, op.Kind == Overlay:
		return writeGrant
	case op.Kind == ROBind, op.Kind == ROOverlay, op.Kind == TmpOverlay:
		return readGrant
	}
	return noGrant
}

func (op Op) mounts() bool {
	return !op.Absent && !slices.Contains([]OpKind{RemountRO, Dir, MakeFile, Symlink, Chmod}, op.Kind)
}

func overlap(a, b string) bool { return Within(a, b) || Within(b, a) }

// sameView reports whether two binds show the same host files where they overlap.
func sameView(a, b Op) bool {
	if Within(a.Dest, b.Dest) {
		a, b = b, a
	}
	return a.Kind.IsBind() && b.Kind.IsBind() && !a.Absent && !b.Absent &&
		path.Join(a.Source, strings.TrimPrefix(b.Dest, a.Dest)) == b.Source
}

// landLiterally reports whether no destination in ops can pass through a symlink.
func landLiterally(ops []Op, host Host) bool {
	earlier := map[string][]Op{}
	for _, op := range ops {
		for dir := op.Dest; ; dir = path.Dir(dir) {
			if slices.ContainsFunc(earlier[dir], func(outer Op) bool { return mayRedirect(outer, op, host) }) {
				return false
			}
			if dir == "/" {
				break
			}
		}
		if earlier[op.Dest] = append(earlier[op.Dest], op); len(earlier[op.Dest]) > maxJudged {
			return false
		}
	}
	return true
}

// mayRedirect reports whether outer may put a symlink on the way to inner.
func mayRedirect(outer, inner Op, host Host) bool {
	switch {
	case outer.Kind == Symlink:
		return true
	case outer.Dest == inner.Dest, outer.Absent, sameView(outer, inner):
		return false // sources are resolved
	case outer.Kind.IsBind():
		p := path.Join(outer.Source, strings.TrimPrefix(inner.Dest, outer.Dest))
		file := Resolve(host, p)
		return file.Path != p || file.Type == Unknown || file.Type == Denied
	}
	return len(outer.Lower) > 0 || outer.Kind == Proc
}

// An effect is what one operation does to what came before it.
type effect struct {
	grants, restricts bool
	// sure says that it does nothing else.
	sure bool
}

func (e effect) added() Direction {
	switch {
	case e.grants:
		return Wider
	case e.restricts && e.sure:
		return Narrower
	}
	return Different
}

func (e effect) removed() Direction { return effect{e.restricts, e.grants, e.sure}.added() }

func (m *mountDiff) effect(ops []Op, i int) effect {
	op := ops[i]
	switch {
	case op.Kind == RemountRO:
		return effect{restricts: true, sure: true}
	case !op.mounts():
		return effect{}
	case len(m.diff) >= maxJudged:
		return effect{grants: op.grant() > noGrant}
	}
	e := effect{sure: m.literal && !op.Missing && op.Kind != Proc && op.Kind != Dev && op.Kind != Mqueue}
	for k, other := range ops {
		// A later remount acts on whichever mount is then there.
		if k != i && other.Kind == RemountRO && overlap(other.Dest, op.Dest) {
			e.sure = false
		}
	}
	for _, below := range slices.Backward(ops[:i]) {
		if !below.mounts() || !overlap(below.Dest, op.Dest) {
			continue
		}
		e.cover(below, op)
		if Within(op.Dest, below.Dest) {
			// A mount point cannot be renamed or removed.
			e.restricts = e.restricts || below.grant() >= writeGrant
			return e
		}
	}
	e.grants = e.grants || op.grant() > noGrant
	return e
}

func (e *effect) cover(below, op Op) {
	if sameView(below, op) {
		e.grants = e.grants || op.grant() > below.grant()
		e.restricts = e.restricts || op.grant() < below.grant()
		return
	}
	e.grants = e.grants || op.grant() > noGrant
	e.restricts = e.restricts || below.grant() > noGrant
	e.sure = e.sure && below.Kind != Proc && below.Kind != Dev && below.Kind != Mqueue
}

func describeAdded(op Op) string {
	if op.Absent {
		return "a mount at " + text.Quote(op.Dest) + " was asked for, and skipped as its source did not exist"
	}
	subject, state := op.describe()
	return subject + " was " + state
}

func describeRemoved(op Op) string {
	if op.Absent {
		return "an optional mount at " + text.Quote(op.Dest) + " was not asked for"
	}
	subject, state := op.describe()
	return subject + " was not " + state
}

// describe returns the two halves of a sentence about op.
func (op Op) describe() (subject, state string) {
	dest := text.Quote(op.Dest)
	if op.Kind.IsBind() && op.grant() > noGrant {
		state = map[grant]string{readGrant: "mounted read-only", writeGrant: "mounted writable", deviceGrant: "mounted writable with its devices"}[op.grant()]
		if op.Source != op.Dest {
			state += " at " + dest
		}
		if op.Missing {
			state += ", and missing"
		}
		return "the host's " + text.Quote(op.Source), state
	}
	switch op.Kind {
	case Bind, ROBind, DevBind:
		return dest, "hidden behind /dev/null"
	case Tmpfs:
		return dest, "replaced by an empty directory"
	case Overlay, TmpOverlay, ROOverlay:
		return dest, "an overlay of host directories"
	case Proc:
		return dest, "a fresh view of the processes"
	case Dev:
		return dest, "a minimal set of devices"
	case Mqueue:
		return dest, "a view of the message queues"
	case RemountRO:
		return dest, "made read-only"
	case Dir:
		return dest, "created as a directory"
	case Symlink:
		return dest, "a link to " + text.Quote(op.Target)
	case Chmod:
		return dest, "given mode " + op.Perms
	}
	return dest, "a file supplied by the caller"
}
