package run

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/statedir"
)

// protect masks the state directory and the key files.
func (p *Plan) protect() error {
	l := &p.launch
	l.Protected = []string{canon.Escape(p.config.Store.Dir())}
	state := canon.Resolve(p.host, l.Protected[0]).Path
	others, err := p.otherKeys()
	if err != nil {
		return err
	}
	for _, name := range slices.Concat([]string{p.config.Store.KeyPath()}, p.config.KeyFiles, others) {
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

// otherKeys returns the key files that other runs of this user sign with. Only
// files are masked there: a masked directory would tell the drop-in inside that
// it need make no receipt.
func (p *Plan) otherKeys() ([]string, error) {
	given := func(name string) string { return lookup(p.config.Env, name) }
	files, variables := statedir.Keys(slices.Concat([]string{p.config.Store.Dir()}, statedir.All(given), statedir.All(os.Getenv))...)
	for _, name := range variables {
		if strings.Contains(lookup(p.request.Env, name), "PRIVATE KEY-----") {
			return nil, fmt.Errorf("the variable %s holds a key that a config.yaml names, with which the command could forge receipts: "+
				"add --unsetenv %[1]s", name)
		}
	}
	return files, nil
}
