package locate

import (
	"cmp"
	"slices"
	"strings"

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

// isWorkTree is not misled by an empty .git, which Codex puts in /tmp to mount on.
func isWorkTree(dir hostpath.Raw) bool {
	if typeOf(dir.Child(".git")) != unix.S_IFREG {
		return typeOf(dir.Join(".git/HEAD")) != 0
	}
	pointer, _ := readText(dir.Child(".git"), maxSettingsSize)
	return pointer != ""
}

// inOtherTrees walks what the sandbox shows of [finder.otherTrees].
func (f *finder) inOtherTrees() {
	for _, tree := range f.otherTrees() {
		// Git's own directory is no part of a tree, and the workspace has been walked.
		parts := slices.DeleteFunc(f.sight.partsOf(tree), func(part hostpath.Raw) bool { return part != tree && part.Within(f.workspace, tree.Child(".git")) })
		// What a lone file is depends on what lies around it.
		if slices.ContainsFunc(parts, func(part hostpath.Raw) bool { return part != tree && typeOf(part) != unix.S_IFDIR }) {
			parts = []hostpath.Raw{tree}
		}
		for _, part := range parts {
			f.walk(f.readProject(part))
		}
	}
}

// otherTrees returns where the rest of the workspace's project is: the top of the repository that
// it is a part of, the checkout that it is a worktree of, and the worktrees in their git directories.
func (f *finder) otherTrees() (trees []hostpath.Raw) {
	top := f.workspace
	var kept []hostpath.Raw
	for dir := f.workspace; dir != "" && !f.holdsHome(dir); dir = dir.Dir() {
		if typeOf(dir+"/.git") == 0 {
			continue
		}
		top = dir
		pointer, _ := f.readSettings(dir + "/.git")
		common := cmp.Or(f.absolute(dir, GitDirIn(pointer)), dir+"/.git")
		if common.Dir().Base() == "worktrees" && pointer != "" {
			common = common.Dir().Dir()
		}
		kept = append(kept, f.keptIn(common)...)
		if main, _, ok := strings.Cut(GitDirIn(pointer), "/.git/worktrees/"); ok {
			if main, err := f.absolute(dir, main).EvalSymlinks(); err == nil && main.IsAbs() && !f.holdsHome(main) {
				trees = append(trees, main)
			}
		}
	}
	trees = slices.DeleteFunc(trees, func(tree hostpath.Raw) bool { return tree.Within(top) })
	if top != f.workspace {
		trees = append(trees, top)
	}
	return slices.Compact(slices.Sorted(slices.Values(append(trees, kept...))))
}

// GitDirIn returns the directory that the content of a .git file points to, or "".
func GitDirIn(content string) string {
	content, _, _ = strings.Cut(strings.TrimRight(content, "\r\n"), "\x00")
	if dir, isPointer := strings.CutPrefix(content, "gitdir: "); isPointer {
		return dir
	}
	return ""
}
