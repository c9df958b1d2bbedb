package run

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/hostfs"
)

// locateGit finds what git obeys in the directories that the command may write.
func (p *Plan) locateGit() error {
	l := &p.launch
	var dirs []string
	for _, op := range l.Sandbox.Filesystem {
		if (op.Kind == canon.Bind || op.Kind == canon.DevBind || op.Kind == canon.Overlay) && p.host.Lstat(op.Source).Type == canon.Directory {
			dirs = append(dirs, op.Source)
		}
	}
	if dirs == nil {
		return nil
	}
	found := hostfs.Repositories(append([]string{l.Workspace}, dirs...)...)
	l.Repositories = slices.DeleteFunc(found, func(name string) bool { return name == l.Workspace+"/.git" })
	return nil
}

// presetGit tells a preset what git obeys in the directories that it makes writable.
func presetGit(c *preset.Config) error {
	var dirs []string
	for _, dir := range append([]string{c.Workspace}, c.Writable...) {
		dirs = append(dirs, canon.Resolve(c.Host, canon.Escape(fromDir(c.Dir, dir))).Path)
	}
	for _, repository := range hostfs.Repositories(dirs...) {
		c.Repositories = append(c.Repositories, canon.Unescape(repository))
	}
	return nil
}
