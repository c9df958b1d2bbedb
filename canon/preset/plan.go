package preset

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A use is what the sandbox may do with a host path.
type use int

const (
	readOnly use = iota + 1
	writable
	hidden
	// blank hides a file that git or a shell must still be able to open.
	blank
	// scratch puts an empty directory at the same path.
	scratch
	// emptyFile and emptyDir stand in for what is absent, and cannot be changed.
	emptyFile
	emptyDir
)

// A plan gives each resolved host path that it names a use, which holds down to
// the next path that it names.
type plan struct {
	Config
	name      string
	homes     []string
	workspace string
	uses      map[string]use
	links     []canon.Op
	standIns  []StandIn
	// copies gives the file that is shown in the place of a hidden one.
	copies map[string]string
	// reboundHomes are mounts of a home in a writable directory.
	reboundHomes []string
}

func emptyPlan(name string, c Config) (*plan, error) {
	p := &plan{Config: c, name: name, uses: map[string]use{}, copies: map[string]string{}}
	for _, home := range c.Homes {
		p.homes = append(p.homes, c.resolve(home).Path)
	}
	workspace := c.resolve(c.Workspace)
	if err := p.checkWorkspace(workspace); err != nil {
		return nil, err
	}
	p.workspace = workspace.Path
	return p, nil
}

func newPlan(name string, c Config) (*plan, error) {
	p, err := emptyPlan(name, c)
	if err != nil {
		return nil, err
	}
	extra, err := p.extras()
	if err != nil {
		return nil, err
	}
	if name == Agent {
		p.showHost()
	} else {
		p.showSystem()
	}
	p.uses["/tmp"], p.uses[p.workspace] = scratch, writable
	maps.Copy(p.uses, extra)
	if name == Dev {
		p.showProject(extra)
	}
	p.coverRebinds()
	p.protect()
	p.useCopies(extra)
	if name == Dev {
		p.useProjectCopies(extra)
	}
	p.linkToPackages()
	return p, nil
}

func (p *plan) extras() (map[string]use, error) {
	extra := map[string]use{}
	for i, paths := range [][]string{p.ReadOnly, p.Writable, p.Hidden} {
		u := readOnly + use(i)
		what := [...]string{"read-only", "writable", "hidden"}[i]
		for _, raw := range paths {
			switch f := p.resolve(raw); {
			case raw == "", f.Type == canon.Absent:
				return nil, fmt.Errorf("cannot make %s %s: it does not exist", text.Quote(raw), what)
			case f.Type == canon.Denied, f.Type == canon.Unknown:
				return nil, fmt.Errorf("cannot make %s %s: it cannot be looked up", text.Quote(raw), what)
			case p.Targets[raw] != "" && canon.Escape(p.Targets[raw]) != f.Path:
				return nil, fmt.Errorf("cannot make %s %s: it has just come to lead to %s; see what is running in the project", text.Quote(raw), what, text.Quote(f.Path))
			case extra[f.Path] != 0 && extra[f.Path] != u:
				return nil, fmt.Errorf("cannot make %s %s: it is also given another use; name it once", text.Quote(raw), what)
			case u == hidden && (f.Path == p.workspace || f.Path == "/"):
				return nil, fmt.Errorf("cannot hide %s: the command needs it", text.Quote(raw))
			default:
				extra[f.Path] = u
				if u != hidden {
					p.keepSpelling(raw, f.Path)
				}
			}
		}
	}
	return extra, nil
}

// keepSpelling makes a path that was named through a symlink work under that name too.
func (p *plan) keepSpelling(raw, resolved string) {
	if spelled := canon.Escape(raw); path.IsAbs(spelled) && path.Clean(spelled) != resolved {
		p.links = append(p.links, canon.Op{Kind: canon.Symlink, Target: resolved, Dest: path.Clean(spelled)})
	}
}

func (p *plan) showSystem() {
	var links []canon.Op
	for _, dir := range SystemDirs() {
		switch f := p.Host.Lstat(dir); f.Type {
		case canon.Directory:
			p.uses[dir] = readOnly
		case canon.Link:
			links = append(links, canon.Op{Kind: canon.Symlink, Target: f.Target, Dest: dir})
		}
	}
	p.links = append(links, p.links...)
	p.showSystemStore()
	for _, home := range p.homes {
		if p.useOf(home) == readOnly && p.uses[home] == 0 && p.Host.Lstat(home).Type == canon.Directory {
			p.uses[home] = hidden
		}
	}
}

func (p *plan) showHost() {
	p.uses["/"] = readOnly
	// Hiding all of each also covers the daemons that no list knows.
	for _, dir := range socketDirs {
		if p.Host.Lstat(dir).Type == canon.Directory {
			p.uses[dir] = scratch
		}
	}
	if f := p.resolve("/etc/resolv.conf"); !p.NoNetwork && f.Type == canon.Regular && !p.shows(f.Path) {
		p.uses[f.Path] = readOnly
		p.keepSpelling(canon.Unescape(p.resolverLink()), f.Path)
	}
}

// resolverLink returns the path that /etc/resolv.conf names, one symlink deep.
func (p *plan) resolverLink() string {
	target := p.Host.Lstat("/etc/resolv.conf").Target
	if path.IsAbs(target) {
		return target
	}
	return path.Join("/etc", target)
}

// protect hides or write-protects each sensitive path, unless the caller named it.
// A listed one that is absent is left alone, since a mount there would litter the host.
func (p *plan) protect() {
	paths := append(p.gitPaths(), reach.LatestEdition.Sensitive(p.homes, p.workspace, p.UID)...)
	for _, found := range p.Located {
		paths = append(paths, reach.SensitivePath{Path: found.Path, Kind: found.Kind})
	}
	// Hiding comes first, since a read-only bind within a hidden directory would show it.
	for _, s := range paths {
		f := canon.Resolve(p.Host, s.Path)
		if f.Empty = false; p.uses[f.Path] == 0 && reach.LatestEdition.ShouldHide(s, f) {
			p.uses[f.Path] = hidden
		} else if f.Type == canon.Denied && s.Kind == reach.Credential {
			p.hideClosed(f.Path)
		}
	}
	for _, s := range paths {
		if !isObeyed(s.Kind) {
			continue
		}
		switch f := canon.Resolve(p.Host, s.Path); {
		case p.uses[f.Path] == 0 && p.useOf(f.Path) == writable && (f.Type == canon.Directory || f.Type == canon.Regular):
			p.uses[f.Path] = readOnly
		case s.Kind == reach.Startup && p.useOf(path.Dir(f.Path)) == writable:
			// A blank file swallows what is written to it, and here a command expects that to last.
		case p.uses[f.Path] == hidden && (s.Kind == reach.Git || s.Kind == reach.Startup) && f.Type == canon.Regular:
			p.uses[f.Path] = blank
		}
	}
	for _, found := range p.Located {
		if f := canon.Resolve(p.Host, found.Path); isObeyed(found.Kind) && (f.Type == canon.Absent || f.Type == canon.Denied) {
			p.forbid(found.Path, f)
		}
	}
}

// isObeyed reports whether the host later acts on what such a path holds.
func isObeyed(kind reach.Kind) bool { return kind != reach.Credential && kind != reach.Daemon }

// gitPaths returns each repository whole, and then its hooks and configuration,
// which stay read-only even if the caller opens the repository.
func (p *plan) gitPaths() []reach.SensitivePath {
	repositories := []string{p.workspace + "/.git"}
	for _, raw := range p.Repositories {
		repositories = append(repositories, canon.Escape(raw))
	}
	// It says where git fetches submodules from.
	whole := []reach.SensitivePath{{Path: p.workspace + "/.gitmodules", Kind: reach.Git}}
	var parts []reach.SensitivePath
	for _, repository := range repositories {
		// One inside another, as a worktree's is, opens with that.
		if !slices.ContainsFunc(repositories, func(outer string) bool { return outer != repository && canon.Within(repository, outer) }) {
			whole = append(whole, reach.SensitivePath{Path: repository, Kind: reach.Git})
		}
		parts = append(parts, reach.InRepository(p.Host, repository)...)
	}
	return append(whole, parts...)
}

func (p *plan) credentialStores() []string {
	var stores []string
	for _, s := range reach.LatestEdition.Sensitive(p.homes, "", p.UID) {
		if s.Kind == reach.Credential {
			stores = append(stores, canon.Resolve(p.Host, s.Path).Path)
		}
	}
	return stores
}

// useOf returns the use that holds for a resolved path, or 0 if it is not shown.
func (p *plan) useOf(hostPath string) use {
	for ; p.uses[hostPath] == 0 && len(hostPath) > 1; hostPath = path.Dir(hostPath) {
	}
	return p.uses[hostPath]
}
