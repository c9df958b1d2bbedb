package locate

import (
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// maxEnvDepth reaches .envs/.production/.django.
const maxEnvDepth = 2

// noVariables are the names of Python's environments, which are kept in such directories
// too, and of notes. A tag alone would not do: a command could plant one.
var noVariables = append([]string{"bin", "etc", "include", "lib", "lib64", "share", ".lock", ".gitignore", ".gitkeep", ".keep", "README"}, tags...)

// isEnvDir reports whether a directory of this name stands for a .env in parts.
func isEnvDir(name string) bool { return name == ".env" || name == ".envs" || name == ".env.d" }

// addEnvFiles adds the files of such a directory one by one, so that a preset can
// show those that git tracks. It returns how many more entries may be listed.
func (f *finder) addEnvFiles(dir hostpath.Raw, depth, left int) int {
	entries, whole := f.entries(dir, left)
	if dir.Base() == ".env" && slices.ContainsFunc(entries, func(e entry) bool { return slices.Contains(tags, e.name) }) {
		return left
	}
	if left -= len(entries); !whole {
		f.stoppedShort(dir)
	}
	for _, e := range entries {
		switch {
		case slices.Contains(noVariables, e.name), slices.Contains(notOwn, e.name), isExample(split(strings.ToLower(e.name), ".-_")):
		case kindBehind(dir.Child(e.name), e.kind) != unix.DT_DIR:
			f.add(dir.Child(e.name), storeFile, "")
		case depth < maxEnvDepth && (e.kind == unix.DT_DIR || !f.isNeeded(dir.Child(e.name))):
			left = f.addEnvFiles(dir.Child(e.name), depth+1, left)
		}
	}
	return left
}
