package autorun

import (
	"io/fs"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// isFromTemplate reports whether a hook is the user's own, as git init and git clone copy it.
func (c *Census) isFromTemplate(gitDir, hook hostpath.Raw) bool {
	s := c.search
	if c.template == "" {
		return false
	}
	original := s.resolve(c.template + hook[len(gitDir):])
	return !s.isWritable(original) && s.isCopy(hook, original)
}

// isCheckedOut reports whether name, in another work tree, is what the workspace has in the same
// place, as after git worktree add. The findings judge whether the command could write that.
func (c *Census) isCheckedOut(name hostpath.Raw) bool {
	s := c.search
	for tree := name.Dir(); len(tree) > 1 && tree != s.Workspace; tree = tree.Dir() {
		if c.leads[tree.Join(".git")] != "" {
			original := s.Workspace + name[len(tree):]
			return slices.Contains(c.sites.Watched, original) && s.isCopy(name, original)
		}
	}
	return false
}

// isCopy reports whether name holds nothing that original lacks. A symlink is no copy: it may lead elsewhere.
func (s *search) isCopy(name, original hostpath.Raw) bool {
	st, err := name.Lstat()
	was, wasErr := original.Lstat()
	if err != nil || wasErr != nil || st.Mode&unix.S_IFMT != was.Mode&unix.S_IFMT || name.Access(unix.R_OK) != nil {
		return false
	}
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		differs := func(e fs.DirEntry) bool { return !s.isCopy(name.Child(e.Name()), original.Child(e.Name())) }
		return !slices.ContainsFunc(s.list(name), differs) && s.err == nil
	}
	return st.Mode&unix.S_IFMT == unix.S_IFREG && st.Size == was.Size && st.Size <= maxHookBytes &&
		(st.Mode&0o111 == 0 || was.Mode&0o111 != 0) && s.read(name) == s.read(original) && s.err == nil
}
