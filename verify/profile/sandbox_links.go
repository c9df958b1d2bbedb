package profile

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
)

// An alias is a path that leads through a symlink to the workspace or the home,
// as $PWD and $HOME often do.
type alias struct{ spelled, resolved string }

// findAliases returns at most one for the workspace, and then one for the home.
func findAliases(l *receipt.Launch) (aliases []alias) {
	add := func(dir string, candidates ...string) {
		i := slices.IndexFunc(candidates, func(p string) bool {
			return p != dir && path.IsAbs(p) && path.Clean(p) == p && canon.Resolve(&l.Watched, p).Path == dir
		})
		if i >= 0 {
			aliases = append(aliases, alias{candidates[i], dir})
		}
	}
	var dests []string
	for _, op := range l.Sandbox.Filesystem {
		if op.Source == l.Workspace {
			dests = append(dests, op.Dest)
		}
	}
	add(l.Workspace, append(dests, l.Sandbox.Cwd)...)
	add(l.User.Home, l.Sandbox.Env["HOME"])
	return aliases
}

// withoutAliases returns l as it would be had its caller resolved the workspace
// and the home. It returns l itself if there is nothing to resolve, or if a
// protection would then seem to hold that did not.
func withoutAliases(l *receipt.Launch) *receipt.Launch {
	aliases := findAliases(l)
	if aliases == nil {
		return l
	}
	s, m := respell(*l.Sandbox.Sandbox, aliases), l.Reach().AsMounted()
	for _, op := range s.Filesystem {
		within := func(a alias) bool { return canon.Within(op.Dest, a.resolved) }
		if slices.ContainsFunc(aliases, within) && !tookEffect(op, m) {
			return l
		}
	}
	hash, err := s.Hash()
	if err != nil {
		return l
	}
	plain := *l
	plain.Sandbox, plain.Hash = receipt.Sandbox{Sandbox: s}, hash
	return &plain
}

func respell(s canon.Sandbox, aliases []alias) *canon.Sandbox {
	resolve := func(p string) string {
		for _, a := range aliases {
			if canon.Within(p, a.spelled) {
				return a.resolved + p[len(a.spelled):]
			}
		}
		return p
	}
	s.Cwd, s.Filesystem, s.Env = resolve(s.Cwd), slices.Clone(s.Filesystem), maps.Clone(s.Env)
	for i, op := range s.Filesystem {
		s.Filesystem[i].Dest = resolve(op.Dest)
	}
	for name, value := range s.Env {
		parts := strings.Split(value, ":")
		for i, part := range parts {
			parts[i] = resolve(part)
		}
		s.Env[name] = strings.Join(parts, ":")
	}
	return &s
}

// tookEffect reports whether the host's file at op's destination is as well
// protected as op would make it.
func tookEffect(op canon.Op, m *reach.Model) bool {
	r, protects := protection(op)
	switch {
	case !protects, op.Absent:
		return true
	case r == hidden:
		return m.Path(op.Dest).Read.Verdict == reach.No
	}
	return m.Path(op.Dest).Write.Verdict == reach.No
}

// protection returns what op does to a host's file that shows at its destination.
func protection(op canon.Op) (r restriction, protects bool) {
	switch {
	case op.Kind == canon.RemountRO, op.Kind == canon.ROBind && op.Source == op.Dest:
		return readOnly, true
	case op.Source == op.Dest, slices.Contains([]canon.OpKind{canon.Dir, canon.MakeFile, canon.Symlink, canon.Chmod}, op.Kind):
		return 0, false
	}
	return hidden, true
}
