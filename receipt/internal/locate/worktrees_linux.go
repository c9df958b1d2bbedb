package locate

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// ofGitItself are the directories in which git, and what extends it, keep their own data.
var ofGitItself = []string{"annex", "branches", "hooks", "info", "lfs", "logs", "modules", "objects", "receipt", "refs", "reftable", "rr-cache", "worktrees"}

// keptIn returns where a git directory may hold worktrees, as a bare clone often does. It does
// not go by git's pointers to them, which an earlier command may have rewritten.
func (f *finder) keptIn(common hostpath.Raw) (dirs []hostpath.Raw) {
	if typeOf(common.Child("worktrees")) != unix.S_IFDIR {
		return nil
	}
	common, err := common.EvalSymlinks()
	if err != nil || f.holdsHome(common) {
		return nil
	}
	entries, whole := f.entries(common, maxEntriesAbove)
	for _, e := range entries {
		if dir := common.Child(e.name); e.kind == unix.DT_DIR && dir != f.workspace && !slices.Contains(ofGitItself, e.name) {
			dirs = append(dirs, dir)
		}
	}
	if !whole {
		f.stoppedShort(common)
	}
	return dirs
}
