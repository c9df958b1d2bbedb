package profile

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/watched"
)

// The variables that a receipt supplies.
const (
	varWorkspace = "workspace"
	varHome      = "home"
	varUID       = "uid"
	varGID       = "gid"
)

var builtins = []string{varWorkspace, varHome, varUID, varGID}

// A scope is a launch as one variant sees it.
type scope struct {
	*receipt.Launch
	vars map[string]string
	// otherVars has the account's home for ${home}, if restrictions must cover that too.
	otherVars map[string]string
	places    places
}

func launchVars(l *receipt.Launch) map[string]string {
	return map[string]string{
		varWorkspace: l.Workspace,
		varHome:      l.User.Home,
		varUID:       strconv.FormatUint(uint64(l.User.UID), 10),
		varGID:       strconv.FormatUint(uint64(l.User.GID), 10),
	}
}

// places holds what is costly to work out about a launch's home and workspace,
// and the same for every variant.
type places struct {
	launch                      *receipt.Launch
	model                       func() *reach.Model
	sensitive                   func() []reach.SensitivePath
	refuseHome, refuseWorkspace func() string
	// plain returns [withoutAliases] of the launch.
	plain func() *receipt.Launch
}

func newPlaces(l *receipt.Launch) places {
	stores := sync.OnceValue(func() []string { return credentialPaths(l) })
	return places{
		launch:          l,
		model:           sync.OnceValue(l.Reach),
		sensitive:       sync.OnceValue(l.Sensitive),
		refuseHome:      sync.OnceValue(func() string { return refuseHome(l, stores()) }),
		refuseWorkspace: sync.OnceValue(func() string { return refuseWorkspace(l, stores()) }),
		plain:           sync.OnceValue(func() *receipt.Launch { return withoutAliases(l) }),
	}
}

// Reach returns the model of s's launch, which is built once.
func (s *scope) Reach() *reach.Model {
	if s.Launch != s.places.launch {
		return s.Launch.Reach()
	}
	return s.places.model()
}

// Sensitive returns the watched paths of s's launch, which must not be changed.
func (s *scope) Sensitive() []reach.SensitivePath {
	if s.Launch != s.places.launch {
		return s.Launch.Sensitive()
	}
	return s.places.sensitive()
}

// lacks reports whether the command surely could not start in dir, since the
// sandbox has nothing there. bwrap then falls back on $HOME or /.
func (s *scope) lacks(dir string) bool {
	return s.Edition >= reach.Edition2 && !s.Sandbox.Chdir && path.IsAbs(dir) && s.Reach().Follow(dir).Type == canon.Absent
}

// The next steps when a workspace or a home is refused.
const (
	workspaceHint = "start the run in a project's own directory"
	homeHint      = "set HOME to the user's own directory"
)

// bind gives v's variables their values, and says which of them are refused.
func (p *Profile) bind(v *variant, l *receipt.Launch, where places) (s *scope, causes []Cause) {
	s = &scope{Launch: l, vars: launchVars(l), places: where}
	for _, name := range slices.Sorted(maps.Keys(p.pinned)) {
		want := p.pinned[name]
		if name == varWorkspace || name == varHome {
			want = path.Clean(want)
		}
		if got, builtin := s.vars[name]; !builtin {
			s.vars[name] = want
		} else if got != want {
			causes = append(causes, Cause{ID: BadVariable, Subject: name, Direction: canon.Different,
				Text: "the run's " + name + " is not the one that was pinned", Want: text.Quote(want), Got: text.Quote(got)})
		}
	}
	if _, pinned := p.pinned[varHome]; !pinned && !v.ignoreAccountHome && l.User.AccountHome != "" {
		s.otherVars = maps.Clone(s.vars)
		s.otherVars[varHome] = l.User.AccountHome
	}
	// A launch directory that the sandbox lacks gives it nothing, whatever it is.
	uses := func(name string) bool { return v.uses[name] || v.cwdUses[name] && !s.lacks(l.Sandbox.Cwd) }
	if uses(varHome) {
		causes = append(causes, checkHome(l, where.refuseHome())...)
	}
	if uses(varWorkspace) {
		causes = append(causes, v.checkWorkspace(s, where.refuseWorkspace())...)
	}
	return s, causes
}

// homes returns the values of the variables once for each home that a
// restriction on ${home} must cover.
func (s *scope) homes() []map[string]string {
	if s.otherVars == nil {
		return []map[string]string{s.vars}
	}
	return []map[string]string{s.vars, s.otherVars}
}

func checkHome(l *receipt.Launch, why string) []Cause {
	if why == "" {
		return nil
	}
	return []Cause{{ID: HomeRefused, Direction: canon.Different,
		Text: fmt.Sprintf("${home} cannot stand for %s, which %s", text.Quote(l.User.Home), why), Hint: homeHint}}
}

func (v *variant) checkWorkspace(s *scope, why string) []Cause {
	contains := func(vars map[string]string) func(template) bool {
		return func(t template) bool { return t.contains(s.Workspace, vars) }
	}
	if why == "" && v.within != nil && !slices.ContainsFunc(v.within, contains(s.vars)) {
		why = "is outside the directories that the profile allows"
	}
	for _, vars := range s.homes() {
		if why == "" && slices.ContainsFunc(v.notWithin, contains(vars)) {
			why = "is in a directory that the profile excludes"
		}
	}
	if why == "" {
		return nil
	}
	return []Cause{{ID: WorkspaceRefused, Subject: s.Workspace, Direction: canon.Wider,
		Text: fmt.Sprintf("the workspace was %s, which %s", text.Quote(s.Workspace), why), Hint: workspaceHint}}
}

// refuseWorkspace says why ${workspace} may not stand for l's, or returns "".
func refuseWorkspace(l *receipt.Launch, stores []string) string {
	dir := l.Workspace
	if why := refuseDirectory(l, dir, stores); why != "" {
		return why
	}
	if parent := path.Dir(dir); dir == "/root" || parent == "/home" || parent == "/var/home" || slices.Contains(l.User.Homes(), dir) {
		return "is a home directory"
	}
	if slices.Contains(strings.Split(dir, "/"), ".git") {
		return "is git's own directory, with its hooks and configuration"
	}
	for _, home := range l.User.Homes() {
		if canon.Within(home, dir) {
			return "holds the home directory"
		}
	}
	for _, store := range stores {
		if canon.Within(store, dir) {
			return "holds the credential store " + text.Quote(store)
		}
	}
	return ""
}

// refuseHome says why ${home} may not stand for l's, or returns "". Whoever
// starts a run chooses $HOME.
func refuseHome(l *receipt.Launch, stores []string) string {
	if l.User.AccountHome != "" && canon.Within(l.User.AccountHome, l.User.Home) {
		return "holds the account's home"
	}
	return refuseDirectory(l, l.User.Home, stores)
}

func refuseDirectory(l *receipt.Launch, dir string, stores []string) string {
	within := func(p string) bool { return canon.Within(dir, p) }
	withinResolved := func(p string) bool { return within(p) || within(canon.Resolve(&l.Watched, p).Path) }
	switch {
	case !path.IsAbs(dir) || path.Clean(dir) != dir:
		return "is not a clean absolute path"
	case dir == "/":
		return "is the whole host"
	case isSystemDirectory(dir):
		return "is a system directory"
	case slices.ContainsFunc(strings.Split(dir, "/"), isKeyDirectory), slices.ContainsFunc(stores, within):
		return "is a credential store"
	case slices.ContainsFunc(l.Protected, withinResolved):
		return "is in the signer's state directory"
	}
	return ""
}

// credentialPaths returns where the credential stores of l's homes resolve to.
func credentialPaths(l *receipt.Launch) []string {
	all, host := l.Edition.Sensitive(l.User.Homes(), "", l.User.UID), watched.NewResolver(&l.Watched)
	paths := make([]string, 0, len(all))
	for _, s := range all {
		if s.Kind == reach.Credential {
			paths = append(paths, host.Resolve(s.Path).Path)
		}
	}
	return paths
}

// isKeyDirectory finds the best-known credential stores by name, in any home.
func isKeyDirectory(name string) bool {
	return name == ".ssh" || name == ".gnupg" || name == ".aws" || name == ".password-store"
}

// Projects live beneath systemRoots, and never in systemTrees but for those roots.
var (
	systemTrees = []string{
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/libx32", "/nix", "/proc", "/run", "/sbin", "/sys", "/usr",
		"/var/log", "/var/mail", "/var/run", "/var/spool",
	}
	systemRoots = []string{
		"/dev/shm", "/home", "/media", "/mnt", "/opt", "/run/media", "/srv", "/tmp", "/usr/local/src", "/usr/src",
		"/var", "/var/cache", "/var/home", "/var/lib", "/var/tmp",
	}
)

func isSystemDirectory(dir string) bool {
	for ancestor := dir; ancestor != "/"; ancestor = path.Dir(ancestor) {
		if slices.Contains(systemRoots, ancestor) {
			return ancestor == dir
		}
		if slices.Contains(systemTrees, ancestor) {
			return true
		}
	}
	return false
}
