package autorun

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// systemDirs hold programs that are no project's.
var systemDirs = []hostpath.Raw{"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec", "/usr/share", "/nix/store", "/sys"}

// command locates the files that a setting's command names, run in tree: those of [search.scripts], and more.
//
// A command can hold a secret. So a word counts only if it names a file, or stands
// where the program does.
func (s *search) command(command string, tree hostpath.Raw) {
	words := s.bounded(shellWords(command), tree)
	// Some settings are run with no shell, so the whole may be one name.
	if whole := s.pathValue(tree, command); strings.Contains(command, "/") && isRegular(whole) {
		words = []string{command}
	}
	if name := s.pathValue(tree, programOf(words)); name != "" && !exists(name) && !name.Within(systemDirs...) {
		s.locate(name, reach.Git)
	}
	s.scripts(command, tree, tree, reach.Git)
	for i, word := range s.bounded(withInnerWords(words), tree) {
		if i == 0 && !strings.Contains(word, "/") {
			continue // PATH finds it.
		}
		_, value, _ := strings.Cut(word, "=")
		for _, name := range slices.Concat(s.filesNamed(word, tree), s.filesNamed(value, tree)) {
			s.locate(name, reach.Git)
		}
	}
}

// programOf returns the path of the program or script that words start with, or "".
func programOf(words []string) string {
	for i, word := range words {
		switch {
		case word == "<" && i > 0 && isInterpreter(words[i-1]):
		case word == "exec", word == "env", strings.Contains(word, "="), isInterpreter(word):
		case strings.ContainsAny(word, "$`%*?:; \n"), strings.HasPrefix(word, "-"):
			return ""
		case strings.Contains(word, "/"), i > 0 && isInterpreter(words[i-1]) && path.Ext(word) != "":
			return word
		default:
			return ""
		}
	}
	return ""
}

// installedDirs hold what a package manager replaces. A mount in there would break
// it, and protect one file of the many that the program loads.
var installedDirs = []string{"node_modules", ".venv", "venv"}

// scripts locates the existing programs that a hook or an alias runs by their path.
// The files that it merely works on stay the command's to edit. It returns tree, and
// the directories that the script enters or keeps in a variable.
func (s *search) scripts(script string, tree, own hostpath.Raw, kind reach.Kind) []hostpath.Raw {
	words := s.bounded(withInnerWords(shellWords(script)), own)
	dirs, values, plain := []hostpath.Raw{tree}, map[string]string{}, make([]string, len(words))
	for i, word := range words {
		variable, value, assigned := strings.Cut(word, "=")
		if assigned && !strings.ContainsAny(variable, "/$") {
			word, values["$"+variable], values["${"+variable+"}"] = value, value, value
		}
		plain[i] = plainWord(cmp.Or(values[word], word))
		if !assigned && !endsInChangeOfDir(words[:i]) {
			continue
		}
		for _, dir := range s.pathsNamed(plain[i], dirs, own) {
			if isDir(dir) && !slices.Contains(dirs, s.resolve(dir)) {
				dirs = append(dirs, s.resolve(dir))
			}
		}
	}
	asSpelled, asPlain := s.interpretedIn(words, dirs, own), s.interpretedIn(plain, dirs, own)
	looped, linted := runByLoops(words, asSpelled), givenToLinters(words)
	for i, word := range plain {
		interpreted := asSpelled[i] || asPlain[i] || isPipedToInterpreter(plain, i)
		if dir, pattern, found := cutWildcard(withValue(cmp.Or(values[words[i]], word), values)); found {
			// After an option it is most often a pattern, as in find . -name.
			given := interpreted && dir != "" && !strings.HasPrefix(words[i-1], "-")
			s.wildcard(wildcard{dir, pattern, looped[i], given}, dirs, own, kind)
		} else if word != ";" && isGivenToRunParts(words[:i]) {
			s.wildcard(wildcard{dir: word + "/", pattern: "*", looped: true}, dirs, own, kind)
		}
		isModule := interpreted && i > 0 && words[i-1] == "-m"
		if module := cmp.Or(moduleAt(words, i), moduleAt(plain, i)); module != "" {
			word, interpreted, isModule = plainWord(module), true, true
		}
		if top, _, _ := strings.Cut(word, "."); isModule && kind == reach.Git {
			for _, dir := range dirs {
				s.noteImports(dir, top)
			}
		}
		if !interpreted && (linted[i] || !strings.Contains(word, "/")) {
			continue
		}
		if isModule {
			word = strings.ReplaceAll(word, ".", "/")
		}
		for _, name := range s.pathsNamed(word, dirs, own) {
			switch {
			case isModule && isDir(name):
				name += "/__main__.py"
			case isModule:
				name += ".py"
			case interpreted && !exists(name):
				name += ".js" // as Node tries next
			}
			if !isInstalled(name, tree) && isRegular(name) && (interpreted || modeOf(name)&0o111 != 0) {
				s.locate(name, kind)
			}
		}
	}
	return dirs
}

func isInstalled(name, tree hostpath.Raw) bool {
	return slices.ContainsFunc(strings.Split(strings.TrimPrefix(string(name), string(tree)), "/"), func(part string) bool { return slices.Contains(installedDirs, part) })
}

// withValue spells out the variable that a path starts with, if values has it.
func withValue(word string, values map[string]string) string {
	if first, rest, found := strings.Cut(word, "/"); found && values[first] != "" {
		return values[first] + "/" + rest
	}
	return word
}

// isPipedToInterpreter reports whether words[i] is the script in "cat script | sh".
func isPipedToInterpreter(words []string, i int) bool {
	return i > 0 && i+2 < len(words) && path.Base(words[i-1]) == "cat" && words[i+1] == "|" && isInterpreter(words[i+2]) &&
		(i+3 == len(words) || words[i+3] == ";" || words[i+3] == "-" || words[i+3] == "-s" || words[i+3] == "-e")
}

// endsInChangeOfDir reports whether the word after words is a directory to enter.
func endsInChangeOfDir(words []string) bool {
	for _, word := range slices.Backward(words) {
		if !slices.Contains([]string{"--", "-P", "-L"}, word) {
			return word == "cd" || word == "pushd" || word == "--directory"
		}
	}
	return false
}

// plainWord takes a name out of a list of Python's or Node's, or out of ${X:-name}.
func plainWord(word string) string {
	if _, fallback, ok := strings.Cut(word, ":-"); ok && strings.HasPrefix(word, "${") {
		return strings.Replace(fallback, "}", "", 1)
	}
	return strings.Trim(word, "[],")
}

// filesNamed returns the regular files that word may name in tree.
func (s *search) filesNamed(word string, tree hostpath.Raw) []hostpath.Raw {
	return slices.DeleteFunc(s.pathsNamed(word, []hostpath.Raw{tree}, tree), func(name hostpath.Raw) bool { return !isRegular(name) })
}

// pathsNamed returns what word may name from any of dirs. An expansion in it is
// taken for one of those, the script's own directory, or the home.
func (s *search) pathsNamed(word string, dirs []hostpath.Raw, own hostpath.Raw) (names []hostpath.Raw) {
	for _, dir := range dirs {
		if word == "" || !s.step(dir) {
			return nil
		}
		names = append(names, s.pathValue(dir, word))
		if i := strings.LastIndexAny(word, "$`)}"); i >= 0 {
			if _, rest, ok := strings.Cut(word[i:], "/"); ok {
				names = append(names, from(dir, rest), from(own, rest), s.pathValue(dir, "~/"+rest))
			}
		}
	}
	return slices.DeleteFunc(names, func(name hostpath.Raw) bool { return name == "" || name.Within(systemDirs...) })
}

// bounded fails the search if words, which are of a script in dir, were cut short.
func (s *search) bounded(words []string, dir hostpath.Raw) []string {
	if len(words) > maxWords {
		s.exceed(dir, fmt.Sprint(maxWords, " words in one command or script"))
		return nil
	}
	return words
}
