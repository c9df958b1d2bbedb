package profile

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

func (f *rulesForm) checkPaths(s *scope, m *reach.Model) []Cause {
	return append(f.checkGrants(s, m), f.checkRestrictions(s, m)...)
}

// explainPaths is checkPaths, with one cause for all that follows from a way
// around the mounts.
func (f *rulesForm) explainPaths(s *scope) []Cause {
	m := s.Reach()
	all, bypass := f.checkPaths(s, m), m.Bypass()
	if bypass.Verdict == reach.No {
		return all
	}
	causes, named := f.checkPaths(s, m.AsMounted()), map[string]bool{}
	for _, c := range causes {
		named[c.Subject] = true
	}
	if all = slices.DeleteFunc(all, func(c Cause) bool { return named[c.Subject] }); len(all) == 0 {
		return causes
	}
	var restricted []string
	for _, c := range all {
		if c.ID == BrokeHidden || c.ID == BrokeReadOnly || c.ID == Undecided {
			restricted = append(restricted, c.Subject)
		}
	}
	what := "the rest of the host"
	if restricted != nil {
		what = abridge(sortedSet(restricted))
	}
	return append(causes, wider(MountsBypassed, bypass.Reason, "the mounts do not protect "+what+": "+bypass.Why(), ""))
}

// checkGrants holds all that the sandbox was given against the closed lists.
func (f *rulesForm) checkGrants(s *scope, m *reach.Model) (causes []Cause) {
	given := m.Grants(s.Watched.Files)
	refused := map[string]bool{}
	check := func(id CauseID, grants []reach.Grant, allowed []template, covers func(template, string, map[string]string) bool, state string) {
		allowed = s.anchor(allowed)
		for _, g := range grants {
			if id == BrokeReadable && refused[g.Path] || slices.ContainsFunc(allowed, func(t template) bool { return covers(t, g.Path, s.vars) }) {
				continue
			}
			refused[g.Path] = true
			causes = append(causes, wider(id, g.Path,
				text.Quote(g.Path)+isOrMayBe(g.Answer)+state+", which `"+string(id)+"` does not allow: "+g.Why(), s.linkHint(allowed, g.Path)))
		}
	}
	check(BrokeWritable, given.Writable, f.writable, template.contains, "writable")
	check(BrokeReadable, given.Readable, slices.Concat(f.readable, f.writable), template.contains, "readable")
	check(BrokeSockets, given.Sockets, f.sockets, template.matches, "a reachable socket")
	check(BrokeDevices, given.Devices, f.devices, template.contains, "mounted with device access")
	return causes
}

func isOrMayBe(a reach.Answer) string {
	if a.Verdict == reach.Yes {
		return " is "
	}
	return " may be "
}

// anchor returns the entries of a closed list, and each again as it reads once
// the system's own symlinks are followed, such as /bin to usr/bin.
func (s *scope) anchor(list []template) []template {
	anchored := slices.Clip(list)
	for _, t := range list {
		stem := t.stem(s.vars)
		if !path.IsAbs(stem) {
			continue
		}
		if target := canon.Resolve(systemLinks{&s.Watched}, stem).Path; target != stem {
			var moved template
			for _, run := range t.runs(s.vars) {
				moved = append(moved, piece{literal: run}, piece{wildcard: true})
			}
			moved[0].literal = target + moved[0].literal[len(stem):]
			anchored = append(anchored, moved[:len(moved)-1])
		}
	}
	return anchored
}

// systemLinks is a host that shows only the symlinks that it takes root to make.
// Any other may have been left by an earlier command, to turn a grant of
// ${workspace}/out into one of ~/.ssh.
type systemLinks struct{ canon.Host }

func (h systemLinks) Lstat(p string) canon.File {
	f, dir := h.Host.Lstat(p), path.Dir(p)
	if f.Type == canon.Link && dir != "/" && dir != "/var" && dir != "/etc" && dir != "/usr" {
		return canon.File{Path: p, Type: canon.Unknown}
	}
	return f
}

// linkHint explains the refusal of a grant that an entry names through a symlink.
func (s *scope) linkHint(allowed []template, granted string) string {
	for _, t := range allowed {
		if stem := t.stem(s.vars); stem != granted && path.IsAbs(stem) && !t.hasWildcard() && canon.Resolve(&s.Watched, stem).Path == granted {
			return text.Quote(stem) + " leads there by a symlink, which a command could have planted: if it is meant, list its target"
		}
	}
	return ""
}
