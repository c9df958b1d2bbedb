package autorun

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
)

// A place is where a script runs.
type place struct {
	// dirs holds where a relative path may start, the top of the project first. own holds the script.
	dirs []hostpath.Raw
	own  hostpath.Raw
	kind reach.Kind
	// counts, if set, says which of the paths that it runs are located.
	counts func(hostpath.Raw) bool
	// roams says that it may start anywhere, so a bare word that it assigns is no directory.
	roams bool
}

func (s *search) locateAt(at place, name hostpath.Raw) {
	if !locate.IsInstalled(name, at.dirs[0]) && (at.counts == nil || at.counts(name)) {
		s.locate(name, at.kind)
	}
}

// asLoads spells the ways to run a file's content as the plain one.
var asLoads = strings.NewReplacer(`eval "$(cat `, `"$(. `, "eval $(cat ", "$(. ", `eval "$(<`, `"$(. `, `sh -c "$(cat `, `"$(. `, `sh -c "$(<`, `"$(. `,
	"source <(cat ", "(. ", ". <(cat ", "(. ")

// scripts is [search.scriptsAt] for a script that starts in tree.
func (s *search) scripts(script string, tree, own hostpath.Raw, kind reach.Kind) []hostpath.Raw {
	return s.scriptsAt(script, place{dirs: []hostpath.Raw{tree}, own: own, kind: kind})
}

// scriptsAt locates the existing programs that a script runs by their path: the rule for a hook.
// The files that it merely works on stay the command's to edit. It returns at.dirs, and
// the directories that the script enters or keeps in a variable.
func (s *search) scriptsAt(script string, at place) []hostpath.Raw {
	words := s.bounded(withInnerWords(shellWords(asLoads.Replace(strings.TrimPrefix(script, "#!")))), at.own)
	plain, values := withValues(words)
	at.dirs = s.entered(words, plain, at)
	asSpelled, asPlain := s.interpretedIn(words, at.dirs, at.own), s.interpretedIn(plain, at.dirs, at.own)
	looped, linted := runByLoops(words, asSpelled, asPlain), givenToLinters(words)
	handsOn := runsVariable(words, asSpelled, asPlain)
	for i, word := range plain {
		interpreted := asSpelled[i] || asPlain[i] || isPipedToInterpreter(plain, i) || isGivenAsScript(plain, i)
		if dir, pattern, found := cutWildcard(withValue(cmp.Or(values[words[i]], word), values)); found {
			// After an option it is most often a pattern, as in find . -name.
			given := interpreted && dir != "" && !strings.HasPrefix(words[i-1], "-")
			s.wildcard(wildcard{dir, pattern, looped[i], given}, at)
		} else if word != ";" && isGivenToRunParts(words[:i]) {
			s.wildcard(wildcard{dir: word + "/", pattern: "*", looped: true}, at)
		}
		isModule := interpreted && i > 0 && words[i-1] == "-m"
		if module := cmp.Or(moduleAt(words, i), moduleAt(plain, i)); module != "" {
			word, isModule = plainWord(module), true
		}
		switch {
		case isModule:
			s.module(word, at)
		case interpreted, looped[i], handsOn && isNamedAsScript(word) && !linted[i]:
			s.program(word, true, at)
		case strings.Contains(word, "/") && !linted[i]:
			s.program(word, false, at)
		}
	}
	return at.dirs
}

// program locates the files that word may name, if they are interpreted or executable.
func (s *search) program(word string, interpreted bool, at place) {
	for _, name := range s.pathsNamed(word, at.dirs, at.own) {
		if interpreted && !exists(name) {
			name += ".js" // as Node tries next
		}
		if isRegular(name) && (interpreted || modeOf(name)&0o111 != 0) {
			s.locateAt(at, name)
		}
	}
}

// module locates what python -m runs.
func (s *search) module(module string, at place) {
	if top, _, _ := strings.Cut(module, "."); at.kind == reach.Git {
		for _, dir := range at.dirs {
			s.noteImports(dir, top)
		}
	}
	for _, name := range s.pathsNamed(strings.ReplaceAll(module, ".", "/"), at.dirs, at.own) {
		for _, file := range []hostpath.Raw{name + ".py", name + "/__main__.py"} {
			if isRegular(file) {
				s.locateAt(at, file)
			}
		}
	}
}

// cutAssignment returns the two sides of NAME=VALUE or --option=VALUE.
func cutAssignment(word string) (variable, value string, found bool) {
	variable, value, found = strings.Cut(word, "=")
	return variable, value, found && !strings.ContainsAny(variable, "/$")
}

// withValues returns words with the value for each assignment and each variable, and those values.
func withValues(words []string) (plain []string, values map[string]string) {
	plain, values = make([]string, len(words)), map[string]string{}
	for i, word := range words {
		if variable, value, found := cutAssignment(word); found {
			// Either of two assignments may be the one that holds.
			if word = value; !isInterpreter(plainWord(values["$"+variable])) {
				values["$"+variable], values["${"+variable+"}"] = value, value
			}
		}
		plain[i] = plainWord(cmp.Or(values[word], word))
	}
	return plain, values
}

// entered returns at.dirs, and the directories that words enter or assign.
func (s *search) entered(words, plain []string, at place) []hostpath.Raw {
	dirs := slices.Clip(at.dirs)
	for i, word := range words {
		_, _, assigned := cutAssignment(word)
		if (!assigned || at.roams && !strings.Contains(word, "/")) && !endsInChangeOfDir(words[:i]) {
			continue
		}
		named := s.pathsNamed(plain[i], dirs, at.own)
		if strings.Contains(word, "dirname") && strings.HasSuffix(word, ")") || strings.HasSuffix(word, "%/*}") || strings.HasSuffix(word, ":h}") {
			named = append(named, at.own)
		}
		for _, dir := range named {
			if isDir(dir) && !slices.Contains(dirs, s.resolve(dir)) {
				dirs = append(dirs, s.resolve(dir))
			}
		}
	}
	return dirs
}

// isVariable reports whether all of word is an expansion.
func isVariable(word string) bool {
	return strings.HasPrefix(word, "$") && !strings.Contains(word, "/")
}

// runsVariable reports whether an interpreter takes its script from a variable, as a function
// does that is given one. Any script that the text names may then be meant.
func runsVariable(words []string, asSpelled, asPlain []bool) bool {
	for i, word := range words {
		if (asSpelled[i] || asPlain[i]) && isVariable(word) && words[i-1] != "-c" && words[i-1] != "-m" {
			return true
		}
	}
	return false
}

func isNamedAsScript(word string) bool {
	return path.Ext(word) != "" && slices.Contains(scriptEndings, path.Ext(word))
}

// isGivenAsScript knows a script by its option, and one that follows a program of which only the variable is known.
func isGivenAsScript(words []string, i int) bool {
	switch {
	case i == 0:
		return false
	case words[i-1] == "-f":
		return slices.Contains([]string{".awk", ".sed"}, path.Ext(words[i]))
	}
	return strings.HasPrefix(words[i-1], "--") && slices.Contains(preloads, words[i-1]) ||
		isVariable(words[i-1]) && startsCommand(words, i-1) && isNamedAsScript(words[i])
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
			return slices.Contains([]string{"cd", "pushd", "--directory", "--chdir", "--cwd", "-C"}, word)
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
