package run

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
)

// locateSecrets finds the stores and sockets that the built-in list cannot name.
func (p *Plan) locateSecrets() {
	l := &p.launch
	model := l.ReachOn(p.host)
	p.trail = locate.NewTrail()
	found, unsearched := locate.Find(locate.Query{
		UID: l.User.UID, Homes: hostpath.List[hostpath.Escaped](l.User.Homes()), Workspace: hostpath.Escaped(l.Workspace),
		Dir: p.dir, Mounts: p.host.MountTable(), Trail: p.trail, Lister: p.lister, Writable: p.writableDirs(),
		Env:           slices.Concat(p.config.Env, p.request.Env),
		WalkWorkspace: len(model.Places(l.Workspace)) > 0,
		Shows:         func(dir hostpath.Escaped) bool { return model.Path(string(dir)).Read.Verdict != reach.No },
	})
	l.Located = append(l.Located, found...)
	l.Unsearched = append(l.Unsearched, hostpath.Strings(unsearched)...)
	slices.Sort(l.Unsearched)
	l.Unsearched = slices.Compact(l.Unsearched)
}

func (p *Plan) writableDirs() (dirs []hostpath.Raw) {
	for _, op := range p.launch.Sandbox.Filesystem {
		if p.writes(op) && p.host.Lstat(op.Source).Type == canon.Directory {
			dirs = append(dirs, hostpath.Escaped(op.Source).Raw())
		}
	}
	return dirs
}

// presetSecrets tells a preset what [Plan.locateSecrets] will find.
func presetSecrets(name string, c *preset.Config, lister *dirlist.Lister) {
	resolve := presetResolver(c)
	q := locate.Query{
		UID: c.UID, Workspace: resolve(c.Workspace), Dir: hostpath.Raw(c.Dir).Escape(), Mounts: c.Host.MountTable(),
		Env: slices.Concat(c.Environ, c.Env), WalkWorkspace: true, Lister: lister,
		Shows: func(dir hostpath.Escaped) bool {
			shown := slices.Concat(preset.SystemDirs(), c.ReadOnly, withGitDir(c))
			if c.Project.Tree != "" {
				shown = append(shown, c.Project.Tree)
			}
			return name == preset.Agent || slices.ContainsFunc(shown, func(raw string) bool { return dir.Raw().Within(resolve(raw).Raw()) })
		},
	}
	for _, home := range c.Homes {
		q.Homes = append(q.Homes, resolve(home))
	}
	for _, name := range c.Writable {
		if dir := resolve(name); dir.Resolve(c.Host).Type == canon.Directory {
			q.Writable = append(q.Writable, dir.Raw())
		}
	}
	found, _ := locate.Find(q)
	c.Located = slices.Concat(c.Located, found)
}
