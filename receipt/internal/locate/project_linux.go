package locate

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
)

// The bounds of the search in and above a workspace.
const (
	maxDirs    = 20_000
	maxEntries = 200_000
	// maxDirsOfNoProject holds for a workspace that is a home or above one.
	maxDirsOfNoProject = 256
	maxEntriesAbove    = 2048
	// maxFiles bounds the masks that a project can ask for.
	maxFiles = 256
)

var (
	// notOwn are the directories that hold other people's code, or a tool's own data.
	notOwn = []string{".git", ".hg", ".svn", "node_modules", "__pycache__", ".tox", ".nox", ".direnv"}
	// tags mark a cache or a virtual environment.
	tags = []string{"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"}
	// examples mark a file of variables that is meant to be published.
	examples = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema", "md", "ts"}
)

// roleInProject returns the role of a file by its name, or 0.
func roleInProject(name string) role {
	switch name {
	case ".netrc", ".git-credentials", ".pgpass", ".dev.vars":
		return storeFile
	case ".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".envrc":
		return settings
	case "go.env": // Go's own defaults
		return 0
	}
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(".-_~", r) })
	named := name[0] == '.' && len(parts) > 0 && (parts[0] == "env" || parts[0] == "envrc") ||
		strings.HasSuffix(name, ".env") || strings.HasSuffix(name, ".env.local") || strings.HasPrefix(name, ".dev.vars.")
	if !named || slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(examples, part) }) {
		return 0
	}
	return storeFile
}

// A listing is what matters of one directory of a project.
type listing struct {
	files, dirs []string
	size        int
	tagged      bool
}

func (f *finder) listProject(dir string, limit int) (l listing, whole bool) {
	whole = f.list(dir, limit, func(name []byte, kind byte) {
		l.size++
		for _, tag := range tags {
			l.tagged = l.tagged || string(name) == tag
		}
		if kind == unix.DT_DIR {
			l.dirs = append(l.dirs, string(name))
		} else if (name[0] == '.' || bytes.Contains(name, []byte(".env"))) && roleInProject(string(name)) != 0 {
			l.files = append(l.files, string(name))
		}
	})
	slices.Sort(l.files)
	slices.Sort(l.dirs)
	return l, whole
}

// aboveWorkspace looks in the homes and in each directory above the workspace,
// where a project's files are when the command starts in a part of it.
func (f *finder) aboveWorkspace() {
	dirs := slices.Clone(f.homes)
	for dir := f.workspace; len(dir) > 1; {
		if dir = path.Dir(dir); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		l, whole := f.listProject(dir, maxEntriesAbove)
		if !whole {
			l.files = append(l.files, ".env", ".env.local")
		}
		for _, name := range l.files {
			f.add(path.Join(dir, name), roleInProject(name), "")
		}
	}
}

// walkWorkspace goes breadth first, so that a bound costs only the deepest files.
func (f *finder) walkWorkspace() {
	dirsLeft, entriesLeft, before := maxDirs, maxEntries, len(f.found)
	if f.workspace == "/" || slices.ContainsFunc(f.homes, func(home string) bool { return canon.Within(home, f.workspace) }) {
		dirsLeft = maxDirsOfNoProject
	}
	for queue := []string{f.workspace}; len(queue) > 0; queue = queue[1:] {
		dir := queue[0]
		if dirsLeft--; dirsLeft < 0 || entriesLeft == 0 {
			f.stoppedShort(f.workspace)
			return
		}
		l, whole := f.listProject(dir, entriesLeft)
		if entriesLeft -= l.size; !whole {
			f.stoppedShort(f.workspace)
		}
		for _, name := range l.files {
			if len(f.found)-before >= maxFiles {
				f.stoppedShort(f.workspace)
				return
			}
			f.add(path.Join(dir, name), roleInProject(name), "")
		}
		if dir != f.workspace && l.tagged && isNamedLikeCache(path.Base(dir)) {
			continue
		}
		for _, name := range l.dirs {
			switch child := strings.TrimSuffix(dir, "/") + "/" + name; {
			case slices.Contains(notOwn, name):
			case f.mountPoints[child]:
				f.stoppedShort(f.workspace)
			default:
				queue = append(queue, child)
			}
		}
	}
}

// isNamedLikeCache must hold as well as a tag. A command could else plant a tag
// in any directory, and read the secrets beneath it in the next run.
func isNamedLikeCache(name string) bool {
	return name == "target" || name == "env" || name == ".env" || name == ".conda" || strings.Contains(name, "venv") || strings.HasSuffix(name, "cache")
}
