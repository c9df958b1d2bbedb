package profile

import (
	"cmp"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// The ways in which a run can break rules. Each but the last two is named after
// the rule's key.
const (
	BrokeNamespaces   CauseID = "namespaces"
	BrokeRequire      CauseID = "require"
	BrokeCapabilities CauseID = "capabilities"
	BrokeReadable     CauseID = "readable"
	BrokeWritable     CauseID = "writable"
	BrokeSockets      CauseID = "sockets"
	BrokeDevices      CauseID = "devices"
	BrokeDescriptors  CauseID = "descriptors"
	BrokeHidden       CauseID = "hidden"
	BrokeReadOnly     CauseID = "read-only"
	BrokeMasked       CauseID = "masked"
	BrokePinned       CauseID = "pinned"
	BrokeEnv          CauseID = "env"
	// MountsBypassed stands for every rule that the mounts keep, and that the
	// command can break by going around them.
	MountsBypassed CauseID = "mounts-bypassed"
	// Undecided is a rule that needs a fact that the receipt lacks.
	Undecided CauseID = "undecided"
)

// A rulesForm approves sandboxes by their outcomes. It is specified in spec/rules.md.
type rulesForm struct {
	namespaces   []string
	require      []string
	capabilities canon.Capabilities

	// descriptors holds paths, and kinds of descriptor that have no path.
	descriptors []template
	pathRules
	// fromEdition2 is added for a receipt of that edition or a later one.
	fromEdition2 pathRules
	// env is nil if the environment is not checked.
	env *envRules
}

// pathRules are the rules that the reach model decides.
type pathRules struct {
	readable, writable, sockets, devices []template
	restricted                           [restrictions][]template
	joined                               []maybeList
}

// in returns the rules about paths that hold for a receipt of edition e.
func (f *rulesForm) in(e reach.Edition) *pathRules {
	if e < reach.Edition2 {
		return &f.pathRules
	}
	more := &f.fromEdition2
	all := &pathRules{
		readable: slices.Concat(f.readable, more.readable), writable: slices.Concat(f.writable, more.writable),
		sockets: slices.Concat(f.sockets, more.sockets), devices: slices.Concat(f.devices, more.devices),
		joined: slices.Concat(f.joined, more.joined),
	}
	for r := range restrictions {
		all.restricted[r] = slices.Concat(f.restricted[r], more.restricted[r])
	}
	return all
}

func (l *loader) rules(n *yaml.Node) form {
	f, r := new(rulesForm), &l.reader
	l.mapping(n, fields{
		"namespaces":     func(n *yaml.Node) { f.namespaces = listOf(r, n, l.namespace) },
		"require":        func(n *yaml.Node) { f.require = listOf(r, n, l.requirement) },
		"capabilities":   func(n *yaml.Node) { f.capabilities = l.capabilitySet(n) },
		"descriptors":    func(n *yaml.Node) { f.descriptors = listOf(r, n, l.descriptorPattern) },
		"env":            func(n *yaml.Node) { f.env = l.envRules(n) },
		"from_edition_2": func(n *yaml.Node) { l.mapping(n, l.pathFields(&f.fromEdition2)) },
	}.and(l.pathFields(&f.pathRules)).and(l.conditionFields()))
	return f
}

func (l *loader) pathFields(f *pathRules) fields {
	paths := func(list *[]template, selectors ...string) func(*yaml.Node) {
		return func(n *yaml.Node) { *list = listOf(&l.reader, n, l.pathOr(selectors)) }
	}
	all := fields{
		"readable": paths(&f.readable, anyToolchain, ofProject),
		"writable": paths(&f.writable, ofProject),
		"sockets":  paths(&f.sockets, byVariable, anyWatched),
		"devices":  paths(&f.devices),
	}
	for r := range restrictions {
		// Restricting a home grants nothing, so it may be one that no grant could name,
		// such as the /tmp that containers often have.
		all[r.key()] = func(n *yaml.Node) {
			used := l.variant.uses[varHome]
			f.restricted[r] = listOf(&l.reader, n, func(item *yaml.Node) template {
				t := l.pathOr(r.selectors())(item)
				l.noteJoined(f, r, item, t)
				return t
			})
			l.variant.uses[varHome] = used
		}
	}
	return all
}

func (l *loader) rulePath(n *yaml.Node) template {
	l.refuseShellSyntax(n)
	return l.pathPattern(n)
}

func (f *rulesForm) holds(s *scope) bool {
	if len(f.checkProcess(s)) > 0 || len(f.env.check(s)) > 0 {
		return false
	}
	paths := f.in(s.Edition)
	return len(paths.checkGrants(s, s.Reach())) == 0 && len(paths.checkRestrictions(s, s.Reach())) == 0
}

func (f *rulesForm) explain(s *scope) []Cause {
	return slices.Concat(f.checkProcess(s), f.in(s.Edition).explain(s), f.env.check(s))
}

func (f *rulesForm) coverage() (cov Coverage) {
	cov.note(len(f.namespaces) > 0, "private namespaces")
	cov.note(true, "capabilities and inherited descriptors")
	cov.note(true, "what of the host is readable and writable")
	if n := len(f.restricted[hidden]); n > 0 {
		cov.note(true, text.Count(n, "hidden path"))
	}
	if n := len(f.restricted[masked]); n > 0 {
		cov.note(true, text.Count(n, "masked path"))
	}
	if n := len(slices.Concat(f.restricted[readOnly:]...)); n > 0 {
		cov.note(true, text.Count(n, "read-only path"))
		if !slices.Contains(f.require, string(canon.DisableUserns)) {
			cov.note(false, "renaming a read-only path from a nested sandbox (disable-userns is not required)")
		}
	}
	cov.note(false, "sockets and links that were not watched")
	cov.Add(f.env.coverage())
	return cov
}

// Watch returns the host paths that p's rules name, for a launch whose
// workspace and user are known. A receipt that watches them has every fact that
// the rules need.
func (p *Profile) Watch(l *receipt.Launch) (paths []string) {
	for _, v := range p.variants {
		rules := v.pathRules(reach.LatestEdition)
		if v.rules() == nil && v.unchanged == nil && rules.restricted[hidden] == nil {
			continue
		}
		f := cmp.Or(v.rules(), new(rulesForm))
		s, _ := p.bind(v, l, newPlaces(l))
		restricted := append(slices.Concat(rules.restricted[:]...), v.unchanged...)
		for _, j := range rules.joined {
			restricted = append(restricted, j.parts...)
		}
		for _, t := range restricted {
			for _, vars := range s.homes() {
				paths = append(paths, path.Clean(t.stem(vars)))
			}
		}
		for _, t := range slices.Concat(rules.readable, rules.writable, rules.sockets, rules.devices, f.descriptors) {
			paths = append(paths, t.stem(s.vars))
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(p string) bool { return !path.IsAbs(p) })
}

// rules returns v's rules, or nil.
func (v *variant) rules() *rulesForm {
	for _, f := range v.forms {
		if rules, ok := f.(*rulesForm); ok {
			return rules
		}
	}
	return nil
}

// pathRules returns all that v's forms say of paths, for a receipt of edition e.
func (v *variant) pathRules(e reach.Edition) pathRules {
	all := *cmp.Or(v.rules(), new(rulesForm)).in(e)
	if f := v.sandbox(); f != nil {
		all.restricted[hidden] = slices.Concat(all.restricted[hidden], f.unhashed.restricted[hidden])
		all.joined = slices.Concat(all.joined, f.unhashed.joined)
	}
	return all
}

// stem returns the path that t names or, if it has a wildcard, the directory
// that holds all that it matches.
func (t template) stem(vars map[string]string) string {
	runs := t.runs(vars)
	if len(runs) == 1 {
		return runs[0]
	}
	return path.Dir(runs[0] + "*")
}

// wider returns a cause for which the sandbox may reach more than the rules allow.
func wider(id CauseID, subject, sentence, hint string) Cause {
	return Cause{ID: id, Subject: subject, Direction: canon.Wider, Text: sentence, Hint: hint}
}
