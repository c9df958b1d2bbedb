package profile

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

func (f *pathRules) check(s *scope, m *reach.Model) []Cause {
	return append(f.checkGrants(s, m), f.checkRestrictions(s, m)...)
}

// explain is check, with one cause for all that follows from a way
// around the mounts.
func (f *pathRules) explain(s *scope) []Cause {
	m := s.Reach()
	all, bypass := f.check(s, m), m.Bypass()
	if bypass.Verdict == reach.No {
		return all
	}
	causes, named := f.check(s, m.AsMounted()), map[string]bool{}
	for _, c := range causes {
		named[c.Subject] = true
	}
	if all = slices.DeleteFunc(all, func(c Cause) bool { return named[c.Subject] }); len(all) == 0 {
		return causes
	}
	var restricted []string
	for _, c := range all {
		if c.ID == BrokeHidden || c.ID == BrokeReadOnly || c.ID == BrokeMasked || c.ID == BrokePinned || c.ID == Undecided {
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
func (f *pathRules) checkGrants(s *scope, m *reach.Model) (causes []Cause) {
	given, lists := m.Grants(s.Watched.Files), f.closed(s)
	refused := map[string]bool{}
	check := func(id CauseID, grants []reach.Grant, list closedList, state string) {
		for _, g := range grants {
			if id == BrokeReadable && refused[g.Path] || list.has(g.Path) {
				continue
			}
			refused[g.Path] = true
			hint := s.linkHint(list.entries, g.Path)
			if mask := list.maskAbove(g.Path); hint == "" && mask != "" {
				hint = "the profile masks " + text.Quote(mask) + ", so `" + string(id) + "` must name what is given beneath it"
			}
			causes = append(causes, wider(id, g.Path,
				text.Quote(g.Path)+isOrMayBe(g.Answer)+state+", which `"+string(id)+"` does not allow: "+g.Why(), hint))
		}
	}
	check(BrokeWritable, given.Writable, lists.writable, "writable")
	check(BrokeReadable, given.Readable, lists.readable, "readable")
	check(BrokeSockets, given.Sockets, lists.sockets, "a reachable socket")
	check(BrokeDevices, given.Devices, lists.devices, "mounted with device access")
	return causes
}

// A closedList is all that one launch may be given of one kind.
type closedList struct {
	entries []template
	vars    map[string]string
	covers  func(template, string, map[string]string) bool
	// masks holds the resolved paths through which no entry reaches.
	masks []string
}

func (f *pathRules) closed(s *scope) (lists struct{ readable, writable, sockets, devices closedList }) {
	masks := s.resolveAll(f.restricted[masked])
	trees := func(entries []template, masks []string) closedList {
		return closedList{s.anchor(entries), s.vars, template.contains, masks}
	}
	readable, writable := f.selectGrants(s.Launch)
	lists.readable = trees(slices.Concat(readable, writable), masks)
	lists.writable = trees(writable, slices.Concat(masks, s.resolveAll(f.restricted[writeMasked])))
	lists.devices = trees(f.devices, masks)
	lists.sockets = closedList{entries: s.anchor(selectSockets(s.Launch, f.sockets)), vars: s.vars, covers: template.matches}
	return lists
}

func (c closedList) has(p string) bool {
	mask := c.maskAbove(p)
	return slices.ContainsFunc(c.entries, func(t template) bool {
		return c.covers(t, p, c.vars) && (mask == "" || !c.covers(t, mask, c.vars))
	})
}

func (c closedList) maskAbove(p string) string { return nearestAbove(p, c.masks) }

// nearestAbove returns the innermost of dirs that p lies strictly beneath, or "".
func nearestAbove(p string, dirs []string) (nearest string) {
	for _, dir := range dirs {
		if dir != p && len(dir) > len(nearest) && canon.Within(p, dir) {
			nearest = dir
		}
	}
	return nearest
}

// resolveAll returns where the stems of a list lead, for each home.
func (s *scope) resolveAll(list []template) (paths []string) {
	for _, t := range list {
		for _, vars := range s.homes() {
			if stem := t.stem(vars); path.IsAbs(stem) {
				paths = append(paths, canon.Resolve(&s.Watched, stem).Path)
			}
		}
	}
	return paths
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
	f := h.Host.Lstat(p)
	if f.Type == canon.Link && !slices.Contains([]string{"/", "/var", "/etc", "/usr"}, path.Dir(p)) {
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
