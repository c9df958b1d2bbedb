package run

import (
	"fmt"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// protect masks the state directory and the key files.
func (p *Plan) protect() error {
	l := &p.launch
	l.Protected = []string{canon.Escape(p.config.Store.Dir())}
	state := canon.Resolve(p.host, l.Protected[0]).Path
	for _, name := range append([]string{p.config.Store.KeyPath()}, p.config.KeyFiles...) {
		// A key that came through a pipe leaves nothing to mask.
		if file := canon.Resolve(p.host, absolute(name)); file.Type == canon.Regular && !canon.Within(file.Path, state) &&
			!slices.Contains(l.Protected, file.Path) {
			l.Protected = append(l.Protected, file.Path)
		}
	}
	in := reach.Input{Sandbox: l.Sandbox.Sandbox, Host: p.host, Stdio: l.Spelling.Stdio}
	l.Masks = reach.Protect(in, l.Protected)
	if p.config.RefuseNested {
		markRefusal(l.Masks)
	}
	if err := p.findWorkspace(in); err != nil {
		return err
	}
	if len(l.Masks) > 0 && slices.ContainsFunc(append(l.User.Homes(), l.Workspace), func(dir string) bool { return canon.Within(dir, state) }) {
		return fmt.Errorf("the state directory %s holds the workspace or the home directory, which its mask would hide: "+
			"give --state a directory of its own", p.config.Store.Dir())
	}
	return nil
}
