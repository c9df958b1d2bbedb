package locate

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	// maxLoads bounds the files that shells' files may ask for, found or not.
	maxLoads = 2048
	// maxWord bounds a path as a shell's file spells it.
	maxWord = 1024
	// maxLoopWords bounds what a loop that loads files goes through.
	maxLoopWords = 32
	// maxLoadedSize is the size above which a loaded file is a program, and not the user's own lines.
	maxLoadedSize = 32 << 10
)

var (
	// loaders read the file that follows into the shell.
	loaders = []string{"source", ".", `\.`}
	// direnvLoaders do so too, and direnv loads the file as soon as it appears.
	direnvLoaders = []string{"source_env", "source_env_if_exists", "dotenv", "dotenv_if_exists"}
	// commandStarts are the words after which a command begins.
	commandStarts = []string{";", "if", "elif", "!", "then", "do", "else", "{", "and", "or", "builtin"}
)

// A shell holds the variables that its files have set so far. That of a loop has a line for each turn.
type shell map[string]string

// readShell reports whether a file that a shell loads from dir gives a variable a
// secret. It adds the files that this one loads, since the host runs those too.
func (f *finder) readShell(name, dir hostpath.Raw, variables shell) (hasSecret bool) {
	if hasSecret, done := f.shells[name]; done {
		return hasSecret
	}
	f.shells[name] = false // A file may lead back here.
	content, _ := f.readSettings(name)
	var function string
	exports := false // The loop being read sets variables that it does not name.
	for _, line := range wholeLines(content) {
		function = cmp.Or(functionBegunBy(line), function)
		if piped, _, found := strings.Cut(line, "| source"); found {
			line += "; source <(" + piped[strings.LastIndexAny(piped, ";&")+1:] + ")" // as fish spells it
		}
		f.eachCommand(line, name, dir, variables, func(command string, dir hostpath.Raw, variables shell) {
			f.readCommand(command, name, dir, variables)
			if strings.HasPrefix(command, "done") {
				if exports {
					f.loadEach(filesGivenTo(command), name, dir, variables)
				}
				exports = false
			} else if strings.Contains(command, `export "$`) || strings.Contains(command, "export $") {
				exports = true
			}
			if function != "" && loadsArgument(command) && len(f.loaders) < maxLoopWords {
				f.loaders = append(f.loaders, function)
			}
		})
		if line == "}" || line == "end" || strings.HasSuffix(line, " }") {
			function = ""
		}
	}
	hasSecret = secret.InShell(content)
	f.shells[name] = hasSecret
	return hasSecret
}

// readCommand adds the files that one command of the file name reads.
func (f *finder) readCommand(command string, name, dir hostpath.Raw, variables shell) {
	for _, variable := range f.assign(command, name, dir, variables) {
		// zsh reads its other files with it.
		if variable == "ZDOTDIR" && name.Base() == ".zshenv" && environ.Get(f.env, variable) == "" {
			f.env = append(f.env, variable+"="+string(f.absolute("", variables[variable])))
		}
		if variable == "ZSH_CUSTOM" {
			f.followLoads([]string{"source", "$ZSH_CUSTOM/*.zsh"}, name, dir, variables)
		}
	}
	if strings.Contains(command, "read ") && strings.Contains(command, "<") {
		list := words(strings.Replace(command, "<", " < ", 1))
		if i := slices.Index(list, "<"); i > 0 && slices.Contains(list, "read") && secret.Name(list[i-1]) {
			f.addRead(filesGivenTo(command), roleOfNamed(list[i-1]), name, dir, variables)
		}
	}
	if defaults, found := strings.CutPrefix(command, ": "); found {
		f.expand(defaults, name, variables) // ${NAME:=VALUE} sets it.
		variable, _, _ := strings.Cut(strings.TrimLeft(defaults, `"${`), "=")
		variable = strings.TrimSuffix(variable, ":")
		f.set(variable, variables[variable], dir)
	}
	if rest, found := strings.CutPrefix(command, "path_add "); found { // direnv's
		variable, rest, _ := strings.Cut(rest, " ")
		f.set(variable, f.expandEach(words(rest), name, variables), dir)
	}
	// These load a file as source does.
	for _, start := range []string{"export ", "eval ", "declare -x ", "typeset -x ", "source <", ". <", "/dev/stdin <<< ", "/dev/stdin <<<"} {
		if _, rest, found := strings.Cut(command, start); found && strings.IndexAny(strings.TrimLeft(rest, `"$`), "(`") == 0 {
			f.loadEach(filesReadBy(rest), name, dir, variables)
		}
	}
	if strings.HasPrefix(command, "for ") && !strings.Contains(command, " in ") {
		// zsh's short form: for f (a b) source $f
		command = strings.Replace(strings.Replace(command, " (", " in ", 1), ") ", " ; ", 1)
	}
	if strings.Contains(command, ". ") || strings.Contains(command, ".\t") || strings.Contains(command, "source") || strings.Contains(command, "dotenv") || strings.HasPrefix(command, "for ") ||
		slices.ContainsFunc(f.loaders, func(loader string) bool { return strings.Contains(command, loader) }) {
		f.followLoads(words(command), name, dir, variables)
	}
}

// readers print a file or a part of it, and filters do so after an argument that is none.
var (
	readers = []string{"cat", "head", "tail", "cut", "base64"}
	filters = []string{"grep", "egrep", "sed", "awk", "jq", "yq"}
)

// filesReadBy returns the files in each $(cat FILE), $(grep -v PATTERN FILE) or $(ANY <FILE) of a word.
// Backticks and fish's parentheses count too.
func filesReadBy(word string) (files []string) {
	for range maxLoopWords {
		start := strings.IndexAny(word, "(`")
		if start < 0 {
			break
		}
		var inner string
		if word[start] == '`' {
			inner, word, _ = strings.Cut(word[start+1:], "`")
		} else {
			inner, _ = cutBracketed(word[start:]+")", '(', ')')
			word = word[start+1:]
		}
		for command := range secret.Commands(inner) {
			if given := filesGivenTo(command); given != nil {
				files = append(files, given...)
				break
			}
		}
	}
	return files
}

// addRead adds the files that the file name reads into a variable.
func (f *finder) addRead(files []string, r role, name, dir hostpath.Raw, variables shell) {
	for _, file := range files {
		f.add(f.absolute(dir, f.expand(file, name, variables)), r, "")
	}
}

// loadEach follows files as source would.
func (f *finder) loadEach(files []string, name, dir hostpath.Raw, variables shell) {
	for _, file := range files {
		f.followLoads([]string{"source", file}, name, dir, variables)
	}
}

// filesGivenTo returns the files that one command reads.
func filesGivenTo(command string) []string {
	list := words(strings.Replace(command, "<", " < ", 1))
	if i := slices.Index(list, "<"); i >= 0 && i+1 < len(list) {
		return list[i+1 : i+2]
	}
	if i := slices.IndexFunc(list, func(word string) bool { return strings.HasPrefix(strings.TrimPrefix(word, "2"), ">") }); i >= 0 {
		list = list[:i]
	}
	list = slices.DeleteFunc(list, func(word string) bool { return word == "command" || word == "--" })
	switch n := len(list); {
	case n > 1 && path.Base(list[0]) == "cat":
		return list[1:min(n, maxLoopWords)]
	case n > 1 && slices.Contains(readers, path.Base(list[0])), n > 2 && slices.Contains(filters, path.Base(list[0])):
		return list[n-1:]
	}
	return nil
}

// followLoads adds what one line of the file name loads.
func (f *finder) followLoads(line []string, name, dir hostpath.Raw, variables shell) {
	if len(line) > 3 && line[0] == "for" && line[2] == "in" {
		variables[line[1]] = f.expandEach(line[3:], name, variables)
	}
	for i, command := range line {
		if command == "source_up" || command == "source_up_if_exists" {
			sought := ".envrc"
			if i+1 < len(line) && line[i+1] != "}" && !strings.ContainsAny(line[i+1], ";>|&") {
				sought = f.expand(line[i+1], name, variables)
			}
			f.loadAbove(sought, dir, variables)
		}
		byDirenv := slices.Contains(direnvLoaders, command)
		if !byDirenv && !slices.Contains(loaders, command) && !slices.Contains(f.loaders, command) || i > 0 && !slices.Contains(commandStarts, line[i-1]) {
			continue
		}
		var word string
		if i+2 < len(line) && line[i+1] == "--" {
			word = line[i+2]
		} else if i+1 < len(line) && !slices.Contains(commandStarts, line[i+1]) {
			word, _, _ = strings.Cut(line[i+1], ">")
		} else if strings.HasPrefix(command, "dotenv") {
			word = ".env"
		}
		for spelled := range strings.SplitSeq(f.expand(word, name, variables), "\n") {
			if !f.mayLoad(dir) {
				return
			}
			loaded := f.absolute(dir, f.withHome(spelled))
			if loaded == "" || loaded.Within(programDirs...) || loaded.Within("/etc") {
				continue
			}
			// An alias that activates the project's environment must not keep a command from making it anew.
			if f.bodies > 0 && loaded.Within(f.workspace) && IsInstalled(loaded, f.workspace) {
				continue
			}
			// A shell starts in any directory, but direnv in that of its file.
			isPlaced := byDirenv || name.Base() == ".envrc" || !f.holdsHome(f.workspace) && f.absolute("", spelled) != ""
			// What source loads from an absent directory is most often what a build makes there.
			if isPlaced && !strings.ContainsAny(path.Base(word), "$*?[`})") && loaded.Within(f.workspace) &&
				(byDirenv && !strings.ContainsAny(word, "$*?[`})") || typeOf(loaded.Dir()) == unix.S_IFDIR) {
				f.expect(loaded, reach.Startup, "")
			}
			for _, file := range f.matching(loaded) {
				if strings.HasPrefix(command, "source_env") {
					f.addEnvrc(file, variables)
				} else {
					f.addLoaded(file, dir, variables)
				}
			}
		}
	}
}

// mayLoad counts one load by a shell in dir, and reports whether the search goes on.
func (f *finder) mayLoad(dir hostpath.Raw) bool {
	if f.loads++; f.loads > maxLoads {
		f.stoppedShort(dir)
	}
	return f.loads <= maxLoads
}

// addLoaded adds a file that a shell in dir loads, and reports whether there is one.
func (f *finder) addLoaded(file, dir hostpath.Raw, variables shell) bool {
	switch typeOf(file) {
	case unix.S_IFREG:
		f.addLoadedFile(file, dir, variables)
	case unix.S_IFIFO:
		f.addFIFO(file, "")
	default:
		return false
	}
	return true
}

func (f *finder) addLoadedFile(file, dir hostpath.Raw, variables shell) {
	// The framework is listed whole, and its own files are many.
	if file.Base() == "oh-my-zsh.sh" || !f.mayLoad(dir) {
		return
	}
	f.record(file, reach.Startup, "")
	if st, err := file.Stat(); err != nil || st.Size > maxLoadedSize {
		f.dependOn(file)
	} else if f.readShell(file, dir, variables) {
		f.record(file, reach.Credential, "")
	} else {
		f.mayFill(file, shellFile)
	}
}

// addProgram adds a file of the workspace that the host runs, unless a package manager replaces it.
func (f *finder) addProgram(file hostpath.Raw) {
	if file == "" || f.workspace == "" || f.holdsHome(f.workspace) {
		return
	}
	if target := f.targetOf(file); target.Within(f.workspace) && !IsInstalled(target, f.workspace) && typeOf(file) == unix.S_IFREG {
		f.record(file, reach.Startup, "")
	}
}
