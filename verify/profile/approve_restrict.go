package profile

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/internal/yamldoc"
)

// A guard is a restriction that the edit adds if the run kept it, and if the loosened
// rules would otherwise let the next run break it.
type guard struct {
	restriction
	pattern string
	// implied says that each run which passed before kept it too. Any other guard may be
	// about a path of which those receipts say nothing, and needs a variant of its own.
	implied bool
	// fromEdition2 says that it belongs under that key.
	fromEdition2 bool
}

// implies returns the weaker restrictions that hold wherever r does.
func (r restriction) implies() []restriction {
	return map[restriction][]restriction{
		hidden: {masked, writeMasked}, masked: {writeMasked},
		readOnly: {readOnlyIfPresent, writeMasked, notCreated, pinned}, readOnlyIfPresent: {writeMasked, pinned},
	}[r]
}

// breaches returns the causes that one entry of r's list has, which is no selector.
func (ed *editor) breaches(r restriction, t template) (causes []Cause) {
	for _, vars := range ed.scope.homes() {
		if c, broken := r.check(ed.scope, ed.scope.Reach(), t, vars); broken {
			causes = append(causes, c)
		}
	}
	return causes
}

// lift takes out each restriction that gave one of causes.
func (ed *editor) lift(causes []Cause) (err error) {
	ed.liftFromSandbox(causes)
	f, rules := ed.rules(), ed.holder.Get("rules")
	if f == nil {
		return nil
	}
	for r := range restrictions {
		if err = ed.liftFrom(rules, r, f.restricted[r], causes); err == nil && ed.run.Edition >= reach.Edition2 {
			err = ed.liftFrom(rules.Get("from_edition_2"), r, f.fromEdition2.restricted[r], causes)
		}
		if err != nil {
			return err
		}
	}
	if more := rules.Get("from_edition_2"); more != nil && len(more.Items) == 0 {
		rules.Delete("from_edition_2")
	}
	return nil
}

func (ed *editor) liftFrom(at *yamldoc.Value, r restriction, list []template, causes []Cause) error {
	// Only one kind of cause comes of a list, so items is still as it was loaded.
	items := at.Get(r.key()).List()
	for i, t := range list {
		for _, one := range r.selectPaths(&ed.run.Launch, []template{t}) {
			for _, c := range ed.breaches(r, one) {
				if !slices.ContainsFunc(causes, func(given Cause) bool { return given.ID == c.ID && given.Subject == c.Subject }) {
					continue
				}
				removeFrom(at, r.key(), items[i].Text)
				ed.say(at, "%s need not be %s", text.Quote(c.Subject), r.demand())
				ed.guardBeneath(canon.Resolve(&ed.run.Watched, c.Subject).Path)
				entry := items[i].Text
				if t.selector() != "" {
					if err := ed.spellOut(r, t); err != nil {
						return err
					}
					entry = ed.pattern(c.Subject)
				}
				for _, weaker := range r.implies() {
					ed.guards = append(ed.guards, guard{weaker, entry, true, at != ed.holder.Get("rules")})
				}
			}
		}
	}
	return nil
}

func (r restriction) demand() string {
	return [...]string{"hidden", "masked", "read-only", "read-only", "read-only", "kept from being created", "kept in place"}[r]
}

// spellOut puts paths in the place of a selector, which can have no exception.
func (ed *editor) spellOut(r restriction, selector template) error {
	for _, t := range r.selectPaths(&ed.run.Launch, []template{selector}) {
		ed.guardPath(r, t.stem(nil))
	}
	if r == hidden && selector.selector() == anyStore {
		ed.guardSensitive(hidden)
	}
	ed.say(ed.holder, "`%s` names paths in place of `%s`, and so none that only a later run finds", r.key(), selector.selector())
	return ed.alone()
}

// guardSensitive guards every credential store if r is hidden, and else every start-up file.
func (ed *editor) guardSensitive(r restriction) {
	for _, s := range ed.run.Sensitive() {
		if s.Kind != reach.Daemon && (s.Kind == reach.Credential) == (r == hidden) {
			ed.guardPath(r, s.Path)
		}
	}
}

// guardPath guards p for any user and project if the run allows that, and else as it is.
func (ed *editor) guardPath(r restriction, p string) {
	general := newGeneralizer(&ed.run.Launch).pathWith(p, quotePattern)
	ed.guards = append(ed.guards, guard{restriction: r, pattern: general}, guard{restriction: r, pattern: quotePattern(p)})
}

// guardBeneath guards what the run protected within a directory that it is now given.
func (ed *editor) guardBeneath(dir string) {
	m := ed.scope.Reach()
	paths := slices.Concat(mountedOver(m), ed.run.Hidden)
	for _, g := range m.Guards() {
		if !g.Step.Mask && !g.Step.Op.Absent {
			paths = append(paths, g.Path)
		}
	}
	for _, p := range sortedSet(paths) {
		if p == dir || !canon.Within(p, dir) {
			continue
		}
		for _, r := range []restriction{hidden, masked, readOnly, writeMasked, pinned} {
			ed.guards = append(ed.guards, guard{restriction: r, pattern: ed.pattern(p)}, guard{restriction: r, pattern: quotePattern(p)})
		}
	}
}

// addGuards is called once the run passes.
func (ed *editor) addGuards() error {
	if len(ed.guards) == 0 {
		return nil
	}
	s, f := ed.scope, ed.rules().in(ed.run.Edition)
	lists := f.closed(s)
	var kept [restrictions][]string
	for r := range restrictions {
		kept[r] = s.resolveAll(r.selectPaths(s.Launch, f.restricted[r]))
	}
	var added []string
	for _, g := range ed.guards {
		t, err := parseTemplate(g.pattern, true)
		if err != nil || len(ed.breaches(g.restriction, t)) > 0 {
			continue
		}
		file := canon.Resolve(&s.Watched, path.Clean(t.stem(s.vars)))
		if list := map[bool]closedList{true: lists.readable, false: lists.writable}[g.deniesReading()]; !list.has(file.Path) || g.followsFrom(&kept, file) {
			continue
		}
		if err := ed.alone(); err != nil && !g.implied {
			return err
		}
		at := ed.holder.Get("rules")
		if g.fromEdition2 {
			if at.Get("from_edition_2") == nil {
				at.Set(word("from_edition_2"), mapping())
			}
			at = at.Get("from_edition_2")
		}
		addTo(at, g.key(), word(g.pattern))
		kept[g.restriction], added = append(kept[g.restriction], file.Path), appendNew(added, file.Path)
	}
	if ed.guards = nil; added != nil {
		ed.say(ed.holder, "what this run still protected must stay so: %s", countPaths(added))
	}
	return nil
}

// followsFrom reports whether r holds for file wherever the restrictions of kept do.
func (r restriction) followsFrom(kept *[restrictions][]string, file canon.File) bool {
	for other, paths := range kept {
		other := restriction(other)
		stronger := other == r || slices.Contains(other.implies(), r) ||
			other == hidden && r == readOnly && file.Type != canon.Absent || other == readOnlyIfPresent && r == readOnly && file.Type != canon.Absent
		if stronger && (slices.Contains(paths, file.Path) || other.isDeep() && withinAny(file.Path, paths)) {
			return true
		}
	}
	return false
}
