package preset

import (
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// forbid keeps the command from making f, a located path that is not to be seen
// on the host. Where nothing that exists can take the mount, bwrap leaves an empty
// file or directory.
func (p *plan) forbid(located string, f canon.File) {
	target, kind := f.Path, emptyFile
	switch {
	case path.Base(located) == ".git":
		// Git gives up on a submodule whose .git is empty.
		target, kind = path.Dir(target), emptyDir
	case slices.Contains(p.LocatedDirs, located):
		kind = emptyDir
	}
	nearest := reach.Nearest(p.Host, target)
	if nearest.Type != canon.Directory || nearest.Path == target || f.Type == canon.Denied {
		target, kind = nearest.Path, readOnly
	}
	for kind != readOnly && path.Dir(target) != nearest.Path {
		target, kind = path.Dir(target), emptyDir
	}
	if p.uses[target] == 0 && p.useOf(target) == writable {
		p.uses[target] = kind
	}
}
