package autorun

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/stamp"
)

// ownDirs are those of gitrepository-layout(5), and of a command that is under way.
var ownDirs = strings.Fields(`branches common hooks info lfs logs modules objects rebase-apply rebase-merge refs reftable remotes rr-cache
	sequencer worktrees`)

// plainData holds the patterns of what else work must write in a git directory. Where git
// obeys any of it, another rule sees to that.
var plainData = strings.Fields(`commondir config config.worktree description gitdir locked index index.* next-index-* sharedindex* packed-refs* shallow*
	gc.* *.lock *.pid .*.sw? ADD_EDIT.patch tmp_* fsmonitor--daemon* .watchman-cookie-* lost-found fast_import_crash_* git-daemon-export-ok addp-hunk-edit.diff head-name
	info/attributes info/exclude info/grafts info/refs* info/sparse-checkout info/*.lock
	annex branchless filter-repo gitk.cache subtree-cache svn receipt info/lefthook.checksum lint-staged*.patch`)

// isOwn reports whether a name in a git directory is git's own, or data that nothing runs.
func isOwn(name string) bool {
	// The first are HEAD, COMMIT_EDITMSG and their like, and an editor's copies of those.
	return strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_#~") == "" || slices.Contains(ownDirs, name) ||
		slices.ContainsFunc(plainData, func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched })
}

// records holds the patterns of the files in which tools keep what they have worked out.
var records = strings.Fields(`*cache *cache_persist *.db *.db-* *.sqlite *.sqlite3 *.sqlite*-* *.log .graphite_pr_info`)

// isRecord knows such a file. Its tool replaces it at any time, which would take a mount away.
// The census notices if it becomes a program.
func isRecord(name hostpath.Raw) bool {
	return slices.ContainsFunc(records, func(pattern string) bool { matched, _ := path.Match(pattern, name.Base()); return matched }) &&
		modeOf(name)&0o111 == 0
}

// foreign calls visit for what other tools keep in a git directory.
func (s *search) foreign(gitDir hostpath.Raw, visit func(hostpath.Raw, fs.DirEntry)) {
	for _, dir := range []string{"", "info/"} {
		for _, entry := range s.list(gitDir.Join(dir)) {
			if name := dir + entry.Name(); !isOwn(name) {
				visit(gitDir.Child(name), entry)
			}
		}
	}
}

// foreignFiles locates all that in the git directories which one of bound opens. Nobody
// can say which of it a hook, a filter or another tool will run.
func (s *search) foreignFiles(bound []hostpath.Raw) {
	opened := slices.DeleteFunc(slices.Clone(bound), func(dir hostpath.Raw) bool { return !s.repositories[dir] || dir == s.Workspace })
	var protect func(name hostpath.Raw, entry fs.DirEntry)
	protect = func(name hostpath.Raw, entry fs.DirEntry) {
		switch {
		case name == s.Workspace: // A work tree may be kept there.
		case s.Workspace.Within(name):
			for _, inner := range s.list(name) {
				protect(name.Child(inner.Name()), inner)
			}
		case entry.Type().IsRegular() && isRecord(name):
		case entry.IsDir(), isRegular(name):
			// No mount holds a symlink in place. The census notices a new one.
			s.locate(s.resolve(name), reach.Git)
		}
	}
	for _, dir := range escaped(s.repositories) {
		if dir.Raw().Within(opened...) {
			s.foreign(dir.Raw(), protect)
		}
	}
}

// foreignPrograms notes the executable files among what other tools keep in a git directory.
func (c *Census) foreignPrograms(gitDir hostpath.Raw) {
	var visit func(name hostpath.Raw, entry fs.DirEntry)
	visit = func(name hostpath.Raw, entry fs.DirEntry) {
		if entry.IsDir() && !exists(name.Child(".git")) && !slices.Contains(c.sites.Watched, name) {
			for _, inner := range c.search.list(name) {
				visit(name.Child(inner.Name()), inner)
			}
		} else if st, err := name.Lstat(); err == nil && entry.Type().IsRegular() && st.Mode&0o111 != 0 && !slices.Contains(c.sites.Watched, name) {
			c.note(gitDir, name, fmt.Sprint(c.identity(name, stamp.Of(&st)), name.Access(unix.X_OK)))
		}
	}
	// Some file systems call every file executable, and a bare repository may be among any files.
	if strings.Contains(string(gitDir)+"/", "/.git/") && modeOf(gitDir.Child("HEAD"))&0o111 == 0 {
		c.search.foreign(gitDir, visit)
	}
}
