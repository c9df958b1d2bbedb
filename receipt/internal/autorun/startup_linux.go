package autorun

import (
	"cmp"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
)

const (
	// maxStartupEntries bounds what is read of a start-up directory, which plugins can fill.
	maxStartupEntries = 1024
	// maxStartupBytes is the size above which a file is a program, and not the user's own lines.
	maxStartupBytes = 256 << 10
	// maxHandovers bounds how often one file may hand a directory to the others.
	maxHandovers = 3
)

var (
	// otherLanguages are the endings of the start-up files that no shell reads.
	otherLanguages = strings.Fields(`.conf .desktop .el .emacs .ini .lua .nu .py .Rprofile .service .toml .vim .vimrc .gvimrc .yaml .yml`)
	// workedOn are the endings of what such a file may name, and nothing runs.
	workedOn = strings.Fields(".add .bib .csv .db .jpg .lock .log .md .org .pid .png .spl .sqlite .sqlite3 .svg .txt")
	// includes are the words with which those files load another.
	includes = strings.Fields("dofile include load load-file loadfile luafile so source source-file use")
	// codePaths are their lists of the directories that code is loaded from.
	codePaths = strings.Fields("load-path packpath rtp runtimepath fpath fish_function_path")
)

// withHelpers are a home's other settings that can name a program, such as one that fetches a password.
var withHelpers = strings.Fields(`.aws/config .kube/config .gnupg/gpg-agent.conf .config/gh/config.yml .cargo/config.toml .npmrc .yarnrc.yml
	.aider.conf.yml .mbsyncrc .msmtprc .muttrc .neomuttrc`)

// A startupFile is one that a shell, an editor or a session reads as it starts.
type startupFile struct {
	name hostpath.Raw
	text string
}

// startupFiles locates what the user's start-up files run in the writable directories.
func (s *search) startupFiles() {
	// A sandbox that can write a whole home has a graver finding.
	if len(s.Homes) == 0 || slices.ContainsFunc(s.Homes, func(home hostpath.Raw) bool { return s.resolve(home).Within(s.Workspace) }) {
		return
	}
	var shells []startupFile
	for _, name := range s.listedStartups() {
		switch {
		case isOfMercurial(name):
			s.mercurial(name, s.Workspace)
		case locate.IsOfMise(name), name.Base() == ".envrc", name.Base() == ".tool-versions", isJSON(name), slices.Contains(workedOn, name.Ext()):
		case slices.Contains(otherLanguages, name.Ext()), name.Base() == "vimrc", name.Base() == "config":
			s.namedBy(name, mayBeRun)
		default:
			if text := s.readStartup(name); text != "" {
				shells = append(shells, startupFile{name, text})
			}
		}
	}
	for _, name := range s.inHomes(withHelpers) {
		s.namedBy(name, isProgram)
	}
	s.mercurialByVariable()
	s.runByShells(withoutUncalled(shells))
}

// listedInHome returns the names of one kind that the built-in list has in a home.
func listedInHome(kind reach.Kind) (names []string) {
	for _, listed := range reach.LatestEdition.Sensitive([]string{"~"}, "", 0) {
		if name, found := strings.CutPrefix(listed.Path, "~/"); found && listed.Kind == kind {
			names = append(names, name)
		}
	}
	return names
}

// inHomes returns names in each home, less those that its listing rules out.
func (s *search) inHomes(names []string) (paths []hostpath.Raw) {
	for _, home := range slices.Compact(slices.Clone(s.Homes)) {
		listing, has := cmp.Or(s.Lister, new(dirlist.Lister)).List(home, maxStartupEntries), map[string]bool{}
		for name := range listing.All() {
			has[name] = true
		}
		for _, name := range names {
			if first, _, _ := strings.Cut(name, "/"); has[first] || listing.Err != nil || len(has) >= maxStartupEntries {
				paths = append(paths, inHome(home, name))
			}
		}
	}
	return paths
}

// listedStartups returns the files of the built-in list and the located ones, and those beneath such directories.
func (s *search) listedStartups() (files []hostpath.Raw) {
	listed := s.inHomes(listedInHome(reach.Startup))
	for _, found := range s.Located {
		// A job's files hold data, and direnv's cache what Nix worked out.
		if found.Kind == reach.Startup && !strings.HasPrefix(found.Variable, "GITHUB_") && !strings.Contains(found.Path, "/.direnv/") {
			listed = append(listed, hostpath.Escaped(found.Path).Raw())
		}
	}
	slices.Sort(listed)
	for _, name := range slices.Compact(listed) {
		switch mode := modeOf(name); {
		case mode&unix.S_IFMT == unix.S_IFREG:
			files = append(files, name)
		case mode&unix.S_IFMT != unix.S_IFDIR, name.Base() == "bin": // A person starts those programs.
		case name.Base() == ".oh-my-zsh":
			files = append(files, s.filesBeneath(name.Child("custom"))...)
		default:
			files = append(files, s.filesBeneath(name)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// filesBeneath returns the shallowest files of a start-up directory. A clone in it is a plugin, and not the user's.
func (s *search) filesBeneath(root hostpath.Raw) (files []hostpath.Raw) {
	for queue := []hostpath.Raw{root}; len(queue) > 0 && len(files)+len(queue) < maxStartupEntries; queue = queue[1:] {
		dir := s.resolve(queue[0])
		if s.holdsWritable(dir) || dir.Within(systemDirs...) || !s.first(task{verb: "startup", path: dir}) {
			continue
		}
		entries := s.list(queue[0])
		if queue[0] != root && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }) {
			continue
		}
		for _, e := range entries[:min(len(entries), maxStartupEntries)] {
			switch name := queue[0].Child(e.Name()); {
			case e.Name() == ".git", e.Name() == "node_modules":
			case e.IsDir(), e.Type() == fs.ModeSymlink && isDir(name):
				queue = append(queue, name)
			default:
				files = append(files, name)
			}
		}
	}
	return files
}

// readStartup returns the text of a start-up file, with ~ for the home.
func (s *search) readStartup(name hostpath.Raw) string {
	if st, err := name.Stat(); err != nil || st.Size == 0 || st.Size > maxStartupBytes {
		return ""
	}
	text := s.read(name)
	if strings.Contains(text[:min(len(text), 256)], "\x00") {
		return ""
	}
	return homes.Replace(text)
}

var homes = strings.NewReplacer("$HOME/", "~/", "${HOME}/", "~/", `"$HOME"/`, "~/", `"${HOME}"/`, "~/", "%h/", "~/", "$env.HOME/", "~/")

// mayBeWritten reports whether name leads to a part of a writable directory.
func (s *search) mayBeWritten(name hostpath.Raw) bool {
	resolved := s.resolve(name)
	return s.isWritable(resolved) && !slices.Contains(s.Writable, resolved) && resolved != s.Workspace
}

// runByShells reads files by the rule for a hook. A variable that one of them or the caller sets may start a path in any.
func (s *search) runByShells(files []startupFile) {
	dirs := []hostpath.Raw{s.Homes[0]}
	for _, entry := range s.Env {
		variable, value, _ := strings.Cut(entry, "=")
		usesIt := func(f startupFile) bool { return strings.Contains(f.text, variable) }
		if dir := from("/", value); s.isWritable(dir) && !strings.HasSuffix(variable, "PWD") && !slices.Contains(dirs, dir) && slices.ContainsFunc(files, usesIt) {
			dirs = append(dirs, dir)
		}
	}
	for known, round := 0, 0; known < len(dirs) && round < maxHandovers; round++ {
		known = len(dirs)
		for _, f := range files {
			if !strings.Contains(f.text, "/") && len(dirs) == 1 {
				continue
			}
			for _, dir := range s.scriptsAt(f.text, place{dirs: dirs, own: s.resolve(f.name).Dir(), kind: reach.Startup, counts: s.mayBeWritten, roams: true}) {
				if s.overlapsWritable(dir) && !s.resolve(dirs[0]).Within(dir) && !slices.Contains(dirs, dir) {
					dirs = append(dirs, dir)
				}
			}
			s.codeDirs(f.text)
		}
	}
}

func mayBeRun(name hostpath.Raw) bool { return !slices.Contains(workedOn, name.Ext()) }
func isProgram(name hostpath.Raw) bool {
	return isNamedAsScript(name.Base()) || modeOf(name)&0o111 != 0
}

// namedBy locates each file that counts, of those that a text in another language than a shell's names.
func (s *search) namedBy(name hostpath.Raw, counts func(hostpath.Raw) bool) {
	if !s.first(task{verb: "named", path: name}) {
		return
	}
	text := s.readStartup(name)
	s.codeDirs(text)
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "/") || isComment(line, name) {
			continue
		}
		words := looseWords(line)
		loads := slices.ContainsFunc(words, func(word string) bool { return slices.Contains(includes, word) })
		for _, word := range words {
			for _, file := range s.filesAt(strings.TrimLeft(word, "-@+!"), name, loads) {
				if s.mayBeWritten(file) && counts(file) && !locate.IsInstalled(file, s.Workspace) {
					s.locate(file, reach.Startup)
				}
				if loads {
					s.namedBy(file, counts)
				}
			}
		}
	}
	// A service or an entry of a desktop's may start in a directory of its own.
	for _, start := range after(looseWords(text), "WorkingDirectory", "Path") {
		at := place{dirs: []hostpath.Raw{s.pathValue("/", strings.TrimPrefix(start, "-"))}, own: name.Dir(), kind: reach.Startup, counts: s.mayBeWritten}
		for line := range strings.Lines(text) {
			if key, command, _ := strings.Cut(line, "="); strings.HasPrefix(key, "Exec") && at.dirs[0] != "" {
				s.scriptsAt(command, at)
			}
		}
	}
}

func isComment(line string, name hostpath.Raw) bool {
	line = strings.TrimSpace(line)
	isOfVim := name.Ext() == ".vim" || strings.HasSuffix(name.Base(), "vimrc")
	return line[0] == '#' || line[0] == ';' || strings.HasPrefix(line, "-- ") || line[0] == '"' && isOfVim
}

// filesAt returns the regular files that a word of the start-up file name spells out.
func (s *search) filesAt(word string, name hostpath.Raw, loads bool) (files []hostpath.Raw) {
	if strings.HasPrefix(word, "$") {
		word = s.withEnv(word)
	}
	switch {
	case !strings.Contains(word, "/") || !s.step(name):
	case strings.HasPrefix(word, "~/"):
		files = append(files, s.pathValue("/", word))
	case word[0] == '/': // It may be joined to the home, as in Lua.
		files = append(files, from("/", word), inHome(s.Homes[0], word))
	case loads:
		files = append(files, from(s.resolve(name).Dir(), word), inHome(s.Homes[0], word))
	}
	if dir, pattern, found := cutWildcard(word); found && loads && files != nil {
		files = s.matching(s.pathValue(s.resolve(name).Dir(), dir+"."), pattern)
	}
	return slices.DeleteFunc(files, func(file hostpath.Raw) bool {
		return file.Within(systemDirs...) || file.Within("/proc") || !isRegular(file)
	})
}

// codeDirs locates the directories that text adds to a list such as Vim's runtimepath.
func (s *search) codeDirs(text string) {
	for line := range strings.Lines(text) {
		if !slices.ContainsFunc(codePaths, func(list string) bool { return strings.Contains(line, list) }) {
			continue
		}
		for _, word := range looseWords(line) {
			if dir := s.pathValue("/", word); (word[0] == '~' || word[0] == '/') && s.step(dir) && s.mayBeWritten(dir) && isDir(dir) {
				s.locate(dir, reach.Startup)
			}
		}
	}
}
