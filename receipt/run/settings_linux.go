package run

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/receipt/internal/autorun"
	"github.com/sandbox-receipt/receipt/receipt/internal/carry"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
	"github.com/sandbox-receipt/receipt/receipt/internal/projecthome"
)

func settingsQuery(c *preset.Config) carry.Query {
	resolve, homes := presetResolver(c), resolvedHomes(c)
	q := carry.Query{
		Host: c.Host, Env: c.Environ, NewHome: hostpath.Raw(c.Project.Home), Workspace: resolve(c.Workspace).Raw(),
		Toolchains: hostpath.List[hostpath.Raw](c.Project.Toolchains), Writable: writableBefore(c), OfSystem: hiddenOfSystem(c),
	}
	if len(homes) > 0 {
		q.Home = homes[0]
	}
	for _, entry := range c.Env {
		name, _, _ := strings.Cut(entry, "=")
		q.Passed = append(q.Passed, name)
	}
	return q
}

// presetSettings gives the command the user's settings, less their secrets, and returns
// what the user has yet to be told of that. Call it once c holds all else.
func presetSettings(c *preset.Config, willRun bool) ([]string, error) {
	q := settingsQuery(c)
	q.Checkout = autorun.CheckoutOf(q.Workspace, resolvedHomes(c))
	dir, settings := projecthome.Dir(q.NewHome.Dir()), carry.FromHome(q)
	// Java takes its home from the account, and not from HOME.
	c.Project.Env = slices.Concat(c.Project.Env, settings.Env, []string{"GRADLE_OPTS=-Duser.home=" + c.Project.Home, "MAVEN_OPTS=-Duser.home=" + c.Project.Home})
	notes, err := copyHiddenSettings(c, q, dir)
	if err == nil && willRun {
		notes, err = dir.Update(settings.Files, slices.Concat(settings.Notes, notes, heldAtIndex(c), hiddenButTracked(c, q.Checkout), writableOnPath(c)))
	} else {
		notes = nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot keep the project's settings in %s: %w", hostpath.Raw(dir).Quote(), err)
	}
	return notes, nil
}

// copyHiddenSettings chooses what stands in for each of the project's files of settings that holds a secret.
func copyHiddenSettings(c *preset.Config, q carry.Query, dir projecthome.Dir) (notes []string, err error) {
	c.Project.Copies = map[string]string{}
	for _, found := range c.Located {
		name := hostpath.Escaped(found.Path).Raw()
		if found.Kind != reach.Credential || isNamed(c, name) {
			continue
		}
		if q.Checkout.Common != "" && name == q.Checkout.Common.Join("config") {
			notes = append(notes, name.Quote()+" holds a login, so git inside gets no remotes from it: move the login to a credential helper")
		}
		if !name.Within(q.Workspace) && (c.Project.Tree == "" || !name.Within(hostpath.Raw(c.Project.Tree))) {
			continue
		}
		cleaned, known := carry.OfProject(q, name, name)
		if !known {
			continue
		}
		if i := slices.IndexFunc(c.Tracked, func(t preset.TrackedSecret) bool { return t.Path == string(name) }); i >= 0 {
			if committed, _ := carry.OfProject(q, name, hostpath.Raw(c.Tracked[i].Copy)); !bytes.Equal(committed, cleaned) {
				notes = append(notes, name.Quote()+" holds a secret, so the command gets the version in git, whose settings differ from yours")
			}
			continue
		}
		// Git would commit a copy of what it tracks, and a link may lead to anything.
		if c.Host.Lstat(found.Path).Type != canon.Regular || len(autorun.Tracked([]hostpath.Raw{name}, func(hostpath.Raw) bool { return true })) > 0 {
			notes = append(notes, name.Quote()+" holds a secret, so the command gets none of its settings, and may use another registry")
			continue
		}
		file, err := dir.Copy(name, cleaned)
		if err != nil {
			return nil, err
		}
		c.Project.Copies[string(name)] = string(file)
		notes = append(notes, name.Quote()+" holds a secret, so the command gets only its registries and switches")
	}
	return notes, nil
}

// writableOnPath tells of the directories of the caller's PATH that the command can write.
func writableOnPath(c *preset.Config) (notes []string) {
	resolve := presetResolver(c)
	for dir := range strings.SplitSeq(environ.Get(c.Environ, "PATH"), ":") {
		if dir := resolve(cmp.Or(dir, ".")).Raw(); dir.Within(resolve(c.Workspace).Raw()) {
			notes = append(notes, "your PATH has "+dir.Quote()+", which the command can write: a program that it leaves there runs outside the sandbox when you type its name")
		}
	}
	return slices.Compact(notes)
}

// heldAtIndex tells of the tracked files that a mount holds at one version.
func heldAtIndex(c *preset.Config) (notes []string) {
	for _, t := range c.Tracked {
		notes = append(notes, hostpath.Raw(t.Path).Quote()+" may hold secrets, so it is read-only inside, at the version in git's index\n"+
			"switch, merge and pull outside if they change it: inside it stays as it is, and `git commit -a` would then undo their change")
	}
	return notes
}

// hiddenButTracked tells of the paths that the caller hides and git tracks.
func hiddenButTracked(c *preset.Config, checkout autorun.Checkout) (notes []string) {
	resolve, inTree := presetResolver(c), map[string]bool{}
	for _, name := range c.Hidden {
		if rest, ok := strings.CutPrefix(string(resolve(name).Raw()), string(checkout.Tree)+"/"); ok && checkout.Dir != "" {
			inTree[rest] = true
		}
	}
	if len(inTree) == 0 {
		return nil
	}
	tracked := map[string]bool{}
	autorun.Indexed(checkout.Dir, func(name []byte) bool {
		for ; len(name) > 0; name = name[:max(bytes.LastIndexByte(name, '/'), 0)] {
			if inTree[string(name)] {
				tracked[string(name)] = true
			}
		}
		return false
	})
	for _, name := range slices.Sorted(maps.Keys(tracked)) {
		notes = append(notes, checkout.Tree.Join(name).Quote()+" is hidden, but git tracks it: the command can read it from .git, "+
			"and `git commit -a` inside fails on it or deletes it\ntake it out of git, or mark its files with `git update-index --skip-worktree`, which mends the commits alone")
	}
	return notes
}

// isNamed reports whether the caller said what becomes of a file.
func isNamed(c *preset.Config, file hostpath.Raw) bool {
	resolve := presetResolver(c)
	return slices.ContainsFunc(slices.Concat(c.ReadOnly, c.Writable, c.Hidden), func(name string) bool { return resolve(name) == resolve(string(file)) })
}

// lostRegistries tells of the registries that [preset.Agent] hides along with a secret.
func lostRegistries(c *preset.Config) (notes []string) {
	q := settingsQuery(c)
	isHidden := func(name hostpath.Raw) bool {
		isLocated := func(found reach.Located) bool {
			return found.Kind == reach.Credential && found.Path == string(name.Escape())
		}
		return (name == q.Home.Join(".npmrc") || slices.ContainsFunc(c.Located, isLocated)) && !isNamed(c, name) &&
			!slices.ContainsFunc(c.Tracked, func(t preset.TrackedSecret) bool { return t.Path == string(name) })
	}
	for _, name := range carry.NamingRegistries(q, isHidden) {
		notes = append(notes, name.Quote()+" is hidden, so a tool may use another registry than it names: the dev preset carries that setting over")
	}
	return notes
}

// hiddenOfSystem returns the machine's settings that a preset hides for their secrets.
func hiddenOfSystem(c *preset.Config) (names []hostpath.Raw) {
	for _, found := range c.Located {
		if name := hostpath.Escaped(found.Path).Raw(); found.Kind == reach.Credential && locate.IsSystemSettings(name) && !isNamed(c, name) {
			names = append(names, name)
		}
	}
	return names
}
