package locate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// The bounds of the search in and above a workspace.
const (
	maxDirs    = 20_000
	maxEntries = 200_000
	// maxDirsOfNoProject holds for a workspace that is a home or above one.
	maxDirsOfNoProject = 256
	maxEntriesAbove    = 2048
	// maxFiles bounds the masks that a project can ask for.
	maxFiles = 512
)

var (
	// notOwn are the directories that hold other people's code, or a tool's own data.
	notOwn = []string{".git", ".hg", ".svn", "node_modules", "__pycache__", ".tox", ".nox", ".direnv"}
	// tags mark a cache or a virtual environment.
	tags = []string{"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"}
	// examples mark a file of variables that is meant to be published.
	examples = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema", "md", "ts"}
)

// These are looked for only in a project of their tool. Elsewhere, auth.json is often a translation.
const (
	bundlerSettings, composerSettings = ".bundle/config", "auth.json"
	cargoSettings, oldCargoSettings   = ".cargo/config.toml", ".cargo/config"
	mavenSettings                     = ".mvn/settings.xml"
	jjGitSettings                     = ".jj/repo/store/git/config"
)

// roleInProject returns the role of a file by its name, or 0.
func roleInProject(name string) role {
	if original := originalOf(name); original != name && original != "" {
		// Vim puts a dot before the name, unless it has one.
		return cmp.Or(roleInProject(original), roleInProject(strings.TrimPrefix(original, ".")))
	}
	if isEnvDir(name) {
		return envFiles
	}
	switch name {
	case ".secrets":
		return store
	case ".netrc", ".git-credentials", ".pgpass", ".dev.vars", ".credentials_rsaparams":
		return storeFile
	case ".npmrc", ".yarnrc", ".yarnrc.yml", ".pypirc", ".envrc", ".flaskenv", "mise.local.toml", ".mise.local.toml",
		"mise.toml", ".mise.toml", bundlerSettings, composerSettings, cargoSettings, oldCargoSettings, mavenSettings, jjGitSettings,
		".condarc", ".terraformrc", ".sentryclirc", ".my.cnf", "bunfig.toml", "uv.toml", "pip.conf", "gradle.properties", "nuget.config", "NuGet.config", "NuGet.Config",
		"local.settings.json", "user.bazelrc", ".bazelrc.user", ".actrc":
		return settings
	case "go.env": // Go's own defaults
		return 0
	}
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune(".-_~ ", r) })
	named := strings.HasPrefix(name, ".") && len(parts) > 0 && (parts[0] == "env" || parts[0] == "envrc") ||
		strings.HasSuffix(name, ".env") || strings.HasSuffix(name, ".env.local") || strings.HasPrefix(name, ".dev.vars.")
	if !named && strings.HasPrefix(name, ".") && isNamedLikeStore(name) {
		return namedStore
	}
	switch {
	case isExample(parts):
		return 0
	case named:
		return storeFile
	case mayHoldVariables(name, parts), isListedInHome(name):
		return settings
	}
	return 0
}

// envEndings follow ".env" in a file of variables, and not in one of code.
var envEndings = []string{"json", "yaml", "yml", "dev", "development", "test", "staging", "prod", "production"}

// mayHoldVariables knows cypress.env.json, docker.env.prod and .secret.local.
func mayHoldVariables(name string, parts []string) bool {
	_, ending, _ := strings.Cut(name, ".env.")
	return slices.Contains(envEndings, ending) || name[0] == '.' && beginsWithSecret(parts)
}

// beginsWithSecret leaves out the baseline of detect-secrets, which holds only digests.
func beginsWithSecret(parts []string) bool {
	return len(parts) > 1 && (parts[0] == "secret" || parts[0] == "secrets") && parts[1] != "baseline" && !isExample(parts)
}

// isListedInHome knows a home's stores and settings, such as .Renviron and .s3cfg, which tools also take from a project.
func isListedInHome(name string) bool { return isListedIn("", name) }

func isListedIn(dir, name string) bool {
	return slices.ContainsFunc(mayHoldSecrets()[dir], func(g group) bool { return g.names[0] == name && (g.role == store || g.role == settings) })
}

// roleInConfig returns the role of a file in a project's .config that a home's list has, or has the
// directory of, or 0. People point XDG_CONFIG_HOME there to keep a login for one project.
func roleInConfig(dir hostpath.Raw, name string) role {
	i := strings.LastIndex(string(dir), "/.config")
	if i < 0 {
		return 0
	}
	within := string(dir[i+1:]) + "/"
	rest, inConfig := strings.CutPrefix(within, ".config/")
	tool := strings.TrimSuffix(rest, "/")
	switch {
	case !inConfig, !isListedIn(within, name) && !isListedIn(".config/", tool), isExample(split(name, ".-_")):
		return 0
	case isNamedLikeStore(name):
		return namedStore
	}
	return settings
}

// roleBeneath returns the role of a file in a project's directory dir, whose name begins with a dot, or 0.
func roleBeneath(dir, name string) role {
	switch {
	case isNamedLikeStore(name), isStoreOf(dir, name):
		return namedStore
	case name == "config.local", dir == ".m2" && name == "settings.xml", dir == ".aws" && name == "config",
		name[0] == 's' && beginsWithSecret(split(name, ".-_")):
		return settings
	}
	return 0
}

// roleOfListed returns the role of one of the files of a [listing] of dir.
func roleOfListed(dir hostpath.Raw, name string) role {
	return cmp.Or(roleInProject(name), roleInConfig(dir, name), roleBeneath(dir.Base(), name), namedStore)
}

func (f *finder) addOfProject(dir hostpath.Raw, name string) {
	f.add(dir.Join(name), roleOfListed(dir, name), "")
}

// isStoreOf knows the stores of a home that people, and CI jobs, also put in a project.
func isStoreOf(dir, name string) bool {
	return dir == ".ssh" && strings.HasPrefix(name, "id_") && !isKeyList(name) || dir == ".kube" && name == "config" ||
		dir == ".docker" && name == "config.json"
}

func isExample(parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(examples, part) })
}

// originalOf returns the name that an editor's backup or swap file is a copy of.
func originalOf(name string) string {
	if slices.Contains(copyWords, strings.TrimPrefix(path.Ext(name), ".")) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return strings.Trim(name, "#~")
}

// A listing is what matters of one directory of a project.
type listing struct {
	files, dirs, obeyed, sockets, sought []string
	size                                 int
	// git says that it has an entry .git or HEAD.
	tagged, git bool
}

func (f *finder) listProject(dir hostpath.Raw, read dirlist.Listing, limit int) (l listing, whole bool) {
	ofTool, inConfig := strings.HasPrefix(dir.Base(), "."), strings.Contains(string(dir), "/.config")
	whole = f.each(dir, read, limit, func(name string, kind byte) {
		l.size++
		for _, tag := range tags {
			l.tagged = l.tagged || name == tag
		}
		switch name {
		case ".git", "HEAD":
			l.git = true
		case ".bundle":
			l.files = append(l.files, bundlerSettings)
		case ".cargo":
			l.files = append(l.files, cargoSettings, oldCargoSettings)
		case ".jj":
			l.files = append(l.files, jjGitSettings)
		case ".mvn":
			l.files = append(l.files, mavenSettings)
		case "bunfig.toml", "uv.toml", "pip.conf", "gradle.properties", "nuget.config", "NuGet.config", "NuGet.Config", "local.settings.json", "user.bazelrc":
			l.files = append(l.files, name)
		case "composer.json":
			l.files = append(l.files, composerSettings)
		}
		if name[0] == '.' || name[0] == 'm' || name[0] == 'o' || name[0] == 'k' || name == "crush.json" || IsCodeWorkspace(name) {
			if _, known := obeyedAs(name); known {
				l.obeyed = append(l.obeyed, name)
			}
		}
		if slices.Contains(f.sought, name) {
			l.sought = append(l.sought, name)
		}
		if kind == unix.DT_SOCK {
			l.sockets = append(l.sockets, name)
		}
		if kind == unix.DT_DIR && name != ".secrets" {
			if l.dirs = append(l.dirs, name); isEnvDir(name) {
				l.files = append(l.files, name)
			}
		} else if (name[0] == '.' || name[0] == '#' || strings.Contains(name, ".env") || strings.HasPrefix(name, "mise.")) &&
			roleInProject(name) != 0 || ofTool && roleBeneath(dir.Base(), name) != 0 || inConfig && roleInConfig(dir, name) != 0 {
			l.files = append(l.files, name)
		}
	})
	slices.Sort(l.files)
	return l, whole
}

// aboveWorkspace looks in the homes and in each directory above the workspace,
// where a project's files are when the command starts in a part of it.
func (f *finder) aboveWorkspace() {
	dirs := slices.Clone(f.homes)
	for dir := f.workspace; len(dir) > 1; {
		if dir = dir.Dir(); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		f.dependOn(dir)
		l, whole := f.listProject(dir, f.lister.List(dir, maxEntriesAbove), maxEntriesAbove)
		if !whole {
			l.files = append(l.files, ".env", ".env.local")
		}
		for _, name := range l.files {
			f.addOfProject(dir, name)
		}
		for _, name := range l.obeyed {
			// The rest in a home are the tools' own directories, which the tables cover.
			if !f.holdsHome(dir) || name == ".envrc" || name == ".mcp.json" {
				f.addObeyed(dir, name)
			}
		}
	}
}

// inWritable searches the further directories that the command may write: a work tree as
// the workspace is searched, and any other for the settings at its top.
func (f *finder) inWritable(dirs []hostpath.Raw) {
	done := []hostpath.Raw{f.workspace}
	for _, dir := range slices.Sorted(slices.Values(dirs)) {
		if dir.Within(done...) || f.workspace.Within(dir) || f.holdsHome(dir) || dir.Base() == ".git" {
			continue
		}
		done = append(done, dir)
		if isWorkTree(dir) {
			f.walk(f.readProject(dir))
			continue
		}
		l, _ := f.listProject(dir, f.lister.List(dir, maxEntriesAbove), maxEntriesAbove)
		for _, name := range l.obeyed {
			f.addObeyed(dir, name)
		}
	}
}

// isWorkTree is not misled by an empty .git, which Codex puts in /tmp to mount on.
func isWorkTree(dir hostpath.Raw) bool {
	if typeOf(dir.Child(".git")) != unix.S_IFREG {
		return typeOf(dir.Join(".git/HEAD")) != 0
	}
	pointer, _ := readSettings(dir.Child(".git"))
	return pointer != ""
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
		pointer, _ := readSettings(dir + "/.git")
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

func (f *finder) holdsHome(dir hostpath.Raw) bool {
	return dir == "/" || slices.ContainsFunc(f.homes, func(home hostpath.Raw) bool { return home.Within(dir) })
}
