package run

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/autorun"
)

// locateGit finds what git, editors and agents obey in the directories that the
// command may write, and the credentials of git's configuration.
func (p *Plan) locateGit() error {
	l := &p.launch
	in := autorun.Input{Env: p.config.Env, Dir: canon.Unescape(p.dir), Homes: homesOf(p.config.Env), Workspace: canon.Unescape(l.Workspace)}
	writes := false
	for _, op := range l.Sandbox.Filesystem {
		if op.Kind != canon.Bind && op.Kind != canon.DevBind && op.Kind != canon.Overlay {
			continue
		}
		switch p.host.Lstat(op.Source).Type {
		case canon.Directory:
			in.Writable, writes = append(in.Writable, canon.Unescape(op.Source)), true
		case canon.Regular:
			writes = true
		}
	}
	found, err := autorun.Search(in)
	if err != nil {
		return err
	}
	if writes {
		l.Repositories = slices.DeleteFunc(found.Repositories, func(name string) bool { return name == l.Workspace+"/.git" })
	}
	known := map[reach.SensitivePath]bool{}
	for _, s := range l.Edition.Sensitive(l.User.Homes(), l.Workspace, l.User.UID) {
		known[s] = s.Kind == reach.Git || s.Kind == reach.Credential
	}
	for _, f := range l.Located {
		known[reach.SensitivePath{Path: f.Path, Kind: f.Kind}] = f.Kind == reach.Credential
	}
	for _, f := range found.Located {
		if !known[reach.SensitivePath{Path: f.Path, Kind: f.Kind}] && (writes || f.Kind == reach.Credential) {
			l.Located = append(l.Located, f)
		}
	}
	return nil
}

// presetGit tells a preset what git, editors and agents obey in the directories
// that it makes writable. Call it once c.Located holds all else.
func presetGit(c *preset.Config) error {
	resolve := func(name string) canon.File { return canon.Resolve(c.Host, canon.Escape(fromDir(c.Dir, name))) }
	in := autorun.Input{Env: c.Environ, Dir: c.Dir, Homes: c.Homes, Workspace: canon.Unescape(resolve(c.Workspace).Path)}
	for _, name := range c.Writable {
		if f := resolve(name); f.Type == canon.Directory {
			in.Writable = append(in.Writable, canon.Unescape(f.Path))
		}
	}
	for _, name := range slices.Concat(c.ReadOnly, c.Writable, c.Hidden) {
		in.Mounted = append(in.Mounted, canon.Unescape(resolve(name).Path))
	}
	for _, found := range c.Located {
		in.Mounted = append(in.Mounted, canon.Unescape(found.Path))
	}
	found, err := autorun.Search(in)
	for _, repository := range found.Repositories {
		c.Repositories = append(c.Repositories, canon.Unescape(repository))
	}
	c.Located, c.LocatedDirs = slices.Concat(c.Located, found.Located), slices.Concat(c.LocatedDirs, found.Dirs)
	return err
}
