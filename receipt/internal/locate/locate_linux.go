// Package locate finds the sensitive paths that no list can give: those that a
// variable, a link or a tool's configuration leads to, and those in a project.
// spec/watch-list.md says what it looks for.
//
// It uses plain system calls and no recording host, since a receipt must not
// show the value of a variable unless that is a path on this machine.
package locate

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// A Query says where to look. Its paths are resolved and escaped.
type Query struct {
	UID       uint32
	Homes     []string
	Workspace string
	// Dir is where a relative value starts.
	Dir    string
	Mounts []canon.Mount
	// Env holds raw NAME=VALUE entries. Every value of a name counts.
	Env []string
	// WalkWorkspace says that the sandbox shows the workspace, or a part of it.
	WalkWorkspace bool
	// Shows reports whether it shows all of a directory outside the workspace. It may be nil.
	Shows func(dir string) bool
}

// Find returns what the built-in list lacks, and the directories in which the
// search stopped short. Both are escaped and sorted. It opens no FIFO or device.
func Find(q Query) (found []reach.Located, unsearched []string) {
	f := newFinder(q)
	builtin := reach.LatestEdition.Sensitive(f.homes, f.workspace, q.UID)
	for _, s := range builtin {
		f.known[s] = true
	}
	for _, s := range builtin {
		f.followLinks(s.Path, s.Kind, "")
	}
	for _, home := range f.homes {
		f.inHome(home)
	}
	f.inRuntimeDir()
	f.byVariables()
	f.aboveWorkspace()
	if q.WalkWorkspace {
		f.walk(f.workspace)
	}
	for _, tree := range f.otherTrees() {
		if q.Shows != nil && q.Shows(canon.Escape(tree)) {
			f.walk(tree)
		}
	}
	slices.SortFunc(f.found, reach.Located.Compare)
	slices.Sort(f.unsearched)
	return f.found, slices.Compact(f.unsearched)
}

// A finder holds raw paths, but for its results.
type finder struct {
	uid            uint32
	homes, env     []string
	workspace, dir string
	mountPoints    map[string]bool

	known      map[reach.SensitivePath]bool
	found      []reach.Located
	unsearched []string
	// dirents is the buffer of [finder.list].
	dirents []byte
}

func newFinder(q Query) *finder {
	f := &finder{
		uid: q.UID, env: slices.Compact(slices.Sorted(slices.Values(q.Env))),
		workspace: canon.Unescape(q.Workspace), dir: canon.Unescape(q.Dir),
		mountPoints: map[string]bool{}, known: make(map[reach.SensitivePath]bool, 192), dirents: make([]byte, 16<<10),
	}
	for _, home := range q.Homes {
		if home = canon.Unescape(home); !slices.Contains(f.homes, home) {
			f.homes = append(f.homes, home)
		}
	}
	for _, m := range q.Mounts {
		f.mountPoints[canon.Unescape(m.Point)] = true
	}
	return f
}

// record reports whether name is new.
func (f *finder) record(name string, kind reach.Kind, variable string) bool {
	key := reach.SensitivePath{Path: name, Kind: kind}
	if f.known[key] {
		return false
	}
	f.known[key] = true
	f.found = append(f.found, reach.Located{Path: canon.Escape(name), Kind: kind, Variable: canon.Escape(variable)})
	return true
}

func (f *finder) stoppedShort(dir string) { f.unsearched = append(f.unsearched, canon.Escape(dir)) }

// A role says what a path is for, and so what must be there for it to count.
type role int

const (
	// store is a file or a directory of secrets.
	store role = iota + 1
	// storeFile is a store that is never a directory.
	storeFile
	// settings is a file that builds need, and a store only if it holds a secret.
	settings
	socket
	startup
	agentSettings
)

func (r role) kind() reach.Kind {
	switch r {
	case socket:
		return reach.Daemon
	case startup:
		return reach.Startup
	case agentSettings:
		return reach.Agent
	default:
		return reach.Credential
	}
}

// add records name if it exists and fits its role.
func (f *finder) add(name string, r role, variable string) {
	if f.fits(name, r) && f.record(name, r.kind(), variable) {
		f.followLinks(name, r.kind(), variable)
	}
}

func (f *finder) followLinks(name string, kind reach.Kind, variable string) {
	switch kind {
	case reach.Credential:
		f.follow(name, variable)
	case reach.Startup:
		f.followStartup(name, variable)
	}
}

func (f *finder) fits(name string, r role) bool {
	switch typeOf(name) {
	case unix.S_IFSOCK:
		return r == socket || r == store || r == storeFile
	case unix.S_IFIFO:
		return r.kind() == reach.Credential
	case unix.S_IFREG:
		return r != socket && (r != settings || holdsSecret(name))
	case unix.S_IFDIR:
		return r != socket && r != storeFile && r != settings && !f.isNeeded(name)
	}
	return false
}

// typeOf returns the type of what name leads to, or 0. A name such as /dev/stdout
// has none: it means something else to each process.
func typeOf(name string) uint32 {
	var st unix.Stat_t
	if canon.Within(name, "/proc") || canon.Within(name, "/dev") && !canon.Within(name, "/dev/shm") || unix.Stat(name, &st) != nil {
		return 0
	}
	return st.Mode & unix.S_IFMT
}

// isNeeded reports whether hiding dir would take away a directory that is no
// store, whatever a variable or a link says.
func (f *finder) isNeeded(dir string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return true
	}
	needed := []string{f.workspace, "/tmp", "/var/tmp", "/dev/shm", "/etc", "/opt", "/run", "/usr/bin", "/usr/lib", "/usr/local"}
	for _, home := range f.homes {
		needed = append(needed, path.Join(home, ".config"), path.Join(home, ".cache"), path.Join(home, ".local/share"))
	}
	return slices.ContainsFunc(needed, func(p string) bool { return canon.Within(p, dir) })
}

// absolute returns the clean path that name means from dir, or "".
func (f *finder) absolute(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok && len(f.homes) > 0 {
		dir, name = f.homes[0], rest
	}
	if !path.IsAbs(name) {
		if name == "" || dir == "" {
			return ""
		}
		name = dir + "/" + name
	}
	if strings.Contains(name, "/..") {
		// What ".." means depends on symlinks.
		resolved, _ := filepath.EvalSymlinks(name)
		return resolved
	}
	return path.Clean(name)
}
