package profile

import (
	"maps"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A candidate is a path that some run kept from the command, although a grant
// around it would have given it.
type candidate struct {
	pattern string
	// hid says that a run hid it while it had content. guarded says that a run kept
	// it from change, and whileAbsent that one did so although it did not exist.
	hid, guarded, whileAbsent bool
	// meant says that an option named it.
	meant bool
}

// findProtected gathers candidates from all runs. One variant's evidence serves
// another's too, which may have run only where the path was absent.
func findProtected(examples []*example) (list []candidate) {
	found := map[string]candidate{}
	for _, x := range examples {
		for _, c := range x.candidates() {
			old := found[c.pattern]
			found[c.pattern] = candidate{
				c.pattern, c.hid || old.hid, c.guarded || old.guarded, c.whileAbsent || old.whileAbsent, c.meant || old.meant,
			}
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(found)) {
		list = append(list, found[pattern])
	}
	return list
}

func (x *example) candidates() (list []candidate) {
	guards, sources := map[string]reach.Guard{}, map[string]int{}
	for _, g := range x.model.Guards() {
		if !g.Step.Mask {
			guards[g.Path] = g
			sources[g.Step.Op.Source]++
		}
	}
	paths := slices.Concat(slices.Collect(maps.Keys(guards)), x.Watch)
	for _, s := range x.Sensitive() {
		paths = append(paths, s.Path)
	}
	for _, p := range sortedSet(paths) {
		g, meant := guards[p]
		// The wrapper's own state is no part of the sandbox, and nor is what masks are made of.
		if withinAny(p, x.Protected) || meant && !g.Hides && sources[p] > 1 {
			continue
		}
		if c := x.candidate(p, g); c.hid || c.guarded {
			list = append(list, c)
		}
	}
	// For an ordinary user too: the same options would let root write the host's sysctls.
	if mountsProc(x.Sandbox.Sandbox) && breachOfSysctls(x.Sandbox.Caller, x.model).Verdict == reach.No {
		list = append(list, candidate{pattern: sysctls, guarded: true, whileAbsent: true})
	}
	return list
}

// candidate says what x shows about p. g is the option that names p, if one does.
func (x *example) candidate(p string, g reach.Guard) candidate {
	c := candidate{pattern: x.pattern(p), meant: g.Step != nil}
	file, read := hidden.breach(x.Launch, x.model, p)
	_, change := readOnly.breach(x.Launch, x.model, p)
	// A caller may make an empty placeholder before it masks an absent path.
	vacant := file.Type == canon.Absent || file.Empty && g.Hides
	if vacant && g.Hides && x.Watched.Lstat(g.Step.Op.Source).Type == canon.Directory {
		// An empty directory is bound there to protect something beneath it. Once
		// the path exists, as it does while another run is under way, only that is.
		return c
	}
	c.hid = read.Verdict == reach.No && file.Type != canon.Absent && !file.Empty && granted(file.Path, x.given.Readable)
	if g.Hides && read.Verdict != reach.No && x.model.Path(p).Read.Verdict == reach.No {
		x.warnings = append(x.warnings, "the profile does not require the mask on "+text.Safe(c.pattern)+
			", since part of it is given back: list what must stay out of reach under `hidden`")
	}
	c.guarded = change.Verdict == reach.No && granted(file.Path, x.given.Writable)
	c.whileAbsent = c.guarded && vacant && (c.meant || !x.inReadOnlyBind(file.Path))
	return c
}

// inReadOnlyBind reports whether p owes its protection to a directory above it,
// which another project may lack.
func (x *example) inReadOnlyBind(p string) bool {
	return slices.ContainsFunc(x.model.Guards(), func(g reach.Guard) bool {
		return !g.Hides && !g.Step.Op.Absent && canon.Within(p, g.Path)
	})
}

func granted(p string, grants []reach.Grant) bool {
	return slices.ContainsFunc(grants, func(g reach.Grant) bool { return canon.Within(p, g.Path) })
}

// A record is how a restriction fared in the runs of a variant.
type record int

const (
	kept record = iota
	// unrecorded means that a receipt lacks the facts, and breached that a run broke it.
	unrecorded
	breached
	// needless means that the closed lists already imply it.
	needless
)

func (r restriction) recordIn(group []*example, pattern string) record {
	t, err := parseTemplate(pattern, true)
	if err != nil {
		return needless
	}
	worst, needed := kept, pattern == sysctls
	for _, x := range group {
		if t.mentions(varWorkspace) && refuseWorkspace(x.Launch) != "" || t.mentions(varHome) && refuseHome(x.Launch) != "" {
			return needless
		}
		file, answer := r.breach(x.Launch, x.model, t.expand(launchVars(x.Launch)))
		switch {
		case answer.Unwatched != "":
			worst = max(worst, unrecorded)
		case answer.Verdict != reach.No:
			worst = breached
		}
		needed = needed || r == hidden && granted(file.Path, x.given.Readable) || granted(file.Path, x.given.Writable)
	}
	if !needed {
		return needless
	}
	return worst
}

// writeRestrictions writes what held in every run of a variant, and warns of what
// held only in some.
func writeRestrictions(w *writer, group []*example, candidates []candidate) (warnings []string) {
	var lists [readOnlyIfPresent + 1][]string
	left := map[record][]string{}
	for _, c := range candidates {
		outcomes := map[restriction]record{hidden: needless, readOnly: needless, readOnlyIfPresent: needless}
		if c.hid {
			outcomes[hidden] = hidden.recordIn(group, c.pattern)
		}
		// That a path was read-only where it existed says nothing of where it does not.
		if c.whileAbsent {
			outcomes[readOnly] = readOnly.recordIn(group, c.pattern)
		}
		if c.guarded && outcomes[readOnly] != kept && outcomes[hidden] != kept {
			outcomes[readOnlyIfPresent] = readOnlyIfPresent.recordIn(group, c.pattern)
		}
		for r, outcome := range outcomes {
			switch {
			case outcome == kept:
				lists[r] = append(lists[r], c.pattern)
			case c.meant && r != readOnly:
				left[outcome] = append(left[outcome], c.pattern)
			}
		}
	}
	always := outermost(lists[readOnly])
	w.list("hidden", outermost(lists[hidden]))
	w.list("read_only", always)
	w.list("read_only_if_present", slices.DeleteFunc(outermost(lists[readOnlyIfPresent]), func(p string) bool { return withinAny(p, always) }))
	if paths := sortedSet(left[breached]); paths != nil {
		w.comment("No rule, since only some runs protected it: " + abridge(paths))
		warnings = append(warnings, "only some runs protected "+countPaths(paths)+", so the profile does not require it")
	}
	if paths := sortedSet(left[unrecorded]); paths != nil {
		w.comment("No rule, since some receipts say nothing of it: " + abridge(paths))
		warnings = append(warnings, "some runs protected "+countPaths(paths)+", and others did not watch it, so the profile does not require it: "+
			"list it under `watch` in config.yaml, and learn from new runs")
	}
	return warnings
}
