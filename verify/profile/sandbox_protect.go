package profile

import (
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// checkUndone keeps a variable from standing for a directory whose mount gives
// back what another of f's operations protects.
func (f *sandboxForm) checkUndone(s *scope) (causes []Cause) {
	model := sync.OnceValue(func() *reach.Model { return s.Reach().AsMounted() })
	refusal := map[string]func() string{varWorkspace: s.places.refuseWorkspace, varHome: s.places.refuseHome}
	for _, name := range []string{varWorkspace, varHome} {
		for _, p := range f.coveredBy(name, s) {
			if refusal[name]() != "" {
				break // that cause says it all
			}
			if answer := undone(model(), p); answer.Verdict != reach.No {
				causes = append(causes, undoneCause(name, s.vars[name], p, answer))
			}
		}
	}
	return causes
}

// coveredBy returns the destinations that lie in a mounted variable's directory
// only by the choice of its value, resolved on the host.
func (f *sandboxForm) coveredBy(variable string, s *scope) (paths []string) {
	if !slices.ContainsFunc(f.ops, func(o opTemplate) bool { return o.mounts(variable) }) {
		return nil
	}
	dir, aliases := s.vars[variable], findAliases(s.Launch)
	for _, o := range f.ops {
		dest := o.dest.expand(s.vars)
		named := func(a alias) bool { return a.resolved == dir && canon.Within(dest, a.spelled) }
		if o.dest.mentions(variable) || o.dest.mentions(varWorkspace) || slices.ContainsFunc(aliases, named) {
			continue
		}
		if p := canon.Resolve(&s.Watched, dest).Path; canon.Within(p, dir) {
			paths = append(paths, p)
		}
	}
	return paths
}

func (o opTemplate) mounts(variable string) bool {
	return o.source.mentions(variable) || slices.ContainsFunc(o.lower, func(t template) bool { return t.mentions(variable) })
}

// undone says whether an option sets out to protect the host's p, and fails.
func undone(m *reach.Model, p string) reach.Answer {
	for _, g := range m.Guards() {
		if g.Path != p || g.Step.Mask || g.Step.Op.Absent {
			continue
		}
		if g.Hides {
			return m.Path(p).Read
		}
		return m.Path(p).Write
	}
	return reach.Answer{Verdict: reach.No}
}

func undoneCause(variable, dir, protected string, answer reach.Answer) Cause {
	id, hint := WorkspaceRefused, workspaceHint
	if variable == varHome {
		id, hint = HomeRefused, homeHint
	}
	return wider(id, dir, fmt.Sprintf("the %s was %s, which exposed %s although the profile protects it: %s",
		variable, text.Quote(dir), text.Quote(protected), answer.Why()), hint)
}

// checkOtherHome keeps a changed $HOME from moving a mask off the real home.
func (f *sandboxForm) checkOtherHome(s *scope) (causes []Cause) {
	for _, vars := range s.homes()[1:] {
		for _, o := range f.ops {
			op := o.fill(vars)
			if o.dest.mentions(varHome) && leftOpen(op, s) {
				causes = append(causes, Cause{ID: HomeRefused, Subject: op.Dest, Direction: canon.Wider,
					Text: fmt.Sprintf("HOME was %s, so the account's own %s was not protected", text.Quote(s.User.Home), text.Quote(op.Dest)),
					Want: op.String(), Hint: "if the account's home holds nothing, put `account_home: ignore` in the profile"})
			}
		}
	}
	return causes
}

// leftOpen reports whether the sandbox lacks op, and binds what op would have
// hidden or made read-only.
func leftOpen(op canon.Op, s *scope) bool {
	r, protects := protection(op)
	same := func(other canon.Op) bool {
		return other.Kind == op.Kind && other.Dest == op.Dest && other.Source == op.Source
	}
	if !protects || slices.ContainsFunc(s.Sandbox.Filesystem, same) {
		return false
	}
	target := canon.Resolve(&s.Watched, path.Clean(op.Dest))
	return slices.ContainsFunc(s.Sandbox.Filesystem, func(other canon.Op) bool {
		writable := other.Kind == canon.Bind || other.Kind == canon.DevBind || other.Kind == canon.Overlay
		shows := slices.ContainsFunc(other.Sources(), func(source string) bool { return canon.Within(target.Path, source) })
		return shows && (writable || r == hidden && target.Type != canon.Absent)
	})
}
