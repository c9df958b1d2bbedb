package autorun

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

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
	// variables, if set, holds those of the script and of the others that run with it.
	variables variables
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
func (s *search) scriptsAt(text string, at place) []hostpath.Raw {
	sc := s.parseScript(text, at.own)
	at.variables = variables{}
	at.variables.collect(sc.words)
	at.variables.collectArguments(sc)
	return s.runBy(sc, at)
}

func (s *search) parseScript(text string, dir hostpath.Raw) script {
	sc := withInnerWords(shellWords(asLoads.Replace(strings.TrimPrefix(text, "#!"))))
	sc.words = s.bounded(sc.words, dir)
	return sc
}

// A use is a path in a script, and what is done with it.
type use struct {
	word string
	// looped says that it is run in each turn of a loop, and given that it directly follows an interpreter.
	interpreted, looped, given bool
}

// runBy is [search.scriptsAt] for a script whose variables have been collected.
func (s *search) runBy(sc script, at place) []hostpath.Raw {
	words, plain := sc.words, withValues(sc.words, at.variables)
	spellings, byLoop, known := s.spelledOut(sc, at)
	at.dirs = s.entered(words, spellings, at)
	asSpelled, asPlain := s.interpretedIn(words, at.dirs, at.own), s.interpretedIn(plain, at.dirs, at.own)
	linted, seen := givenToLinters(words), map[use]bool{}
	handsOn := runsVariable(words, known, func(i int) bool { return (asSpelled[i] || asPlain[i]) && !linted[i] })
	for i := range words {
		interpreted := (asSpelled[i] || asPlain[i]) && !linted[i] || isPipedToInterpreter(plain, i) || isGivenAsScript(plain, i)
		if module := cmp.Or(moduleAt(words, i), moduleAt(plain, i)); module != "" {
			s.module(plainWord(module), at)
		}
		for _, word := range spellings[i] {
			// After an option a wildcard is most often a pattern, as in find . -name.
			u := use{word, interpreted, byLoop[i] && (interpreted || sc.isCommand(i)), interpreted && !strings.HasPrefix(words[i-1], "-")}
			u.interpreted = interpreted || u.looped || handsOn && isNamedAsScript(word) && !linted[i]
			switch {
			case interpreted && words[i-1] == "-m":
				s.module(word, at)
			case word != ";" && isGivenToRunParts(words[:i]):
				s.wildcard(wildcard{dir: word + "/", pattern: "*", looped: true}, at)
			case (u.interpreted || strings.Contains(word, "/") && !linted[i]) && !seen[u]:
				seen[u] = true
				s.used(u, at)
			}
		}
	}
	return at.dirs
}

// spelledOut returns what each word may stand for, whether a loop has a part in that, and whether each value is one known word.
func (s *search) spelledOut(sc script, at place) (spellings [][]string, byLoop, known []bool) {
	spellings, byLoop, known = make([][]string, len(sc.words)), make([]bool, len(sc.words)), make([]bool, len(sc.words))
	for i, loop := range sc.loopsAround() {
		word := sc.words[i]
		if _, value, assigns := cutAssignment(word); assigns {
			word = value
		}
		if strings.ContainsAny(word, "${") && (strings.Contains(word, "/") || !strings.Contains(word, " ")) && s.step(at.own) {
			x := expansion{search: s, own: at.variables, loop: loop}
			spellings[i], byLoop[i] = x.ofWord(word), x.byLoop
			known[i] = len(spellings[i]) < maxSpellings && !slices.ContainsFunc(spellings[i], func(value string) bool { return strings.ContainsAny(value, "$` ") })
		}
		// A hook may be given other values. So its variables are guessed at too, but not for a wildcard.
		if _, isWild := wildcardIn(word); spellings[i] == nil || !isWild && !at.roams && !byLoop[i] {
			spellings[i] = append(spellings[i], word)
		}
		for j, spelled := range spellings[i] {
			spellings[i][j] = plainWord(spelled)
		}
	}
	return spellings, byLoop, known
}

// used locates the files that u may name, if they are interpreted or executable.
func (s *search) used(u use, at place) {
	if w, found := wildcardIn(u.word); found {
		w.looped, w.interpreted = u.looped, u.given && w.dir != ""
		s.wildcard(w, at)
	}
	for _, name := range s.pathsNamed(u.word, at.dirs, at.own) {
		files := []hostpath.Raw{name}
		// These are what Node and Python try next.
		switch mode := s.modeOfWord(name); {
		case u.interpreted && mode == 0:
			files[0] += ".js"
		case u.given && mode&unix.S_IFMT == unix.S_IFDIR && strings.Contains(u.word, "/"):
			files = []hostpath.Raw{name.Child("index.js"), name.Child("__main__.py")}
		case mode&unix.S_IFMT != unix.S_IFREG, !u.interpreted && mode&0o111 == 0:
			continue
		}
		for _, file := range files {
			if s.modeOfWord(file)&unix.S_IFMT == unix.S_IFREG {
				s.locateAt(at, file)
			}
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
		files := []hostpath.Raw{name + ".py", name + "/__main__.py"}
		// Each package on the way is imported first.
		for range min(strings.Count(module, ".")+1, mostOptions) {
			files, name = append(files, name+"/__init__.py"), name.Dir()
		}
		for _, file := range files {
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

// withValues returns words with a value for each assignment and each variable. An interpreter is preferred.
func withValues(words []string, v variables) []string {
	plain := make([]string, len(words))
	for i, word := range words {
		if _, value, found := cutAssignment(word); found {
			word = value
		}
		if values := v[strings.Trim(word, "${}")]; isVariable(word) && values != nil {
			word = values[max(0, slices.IndexFunc(values, func(value string) bool {
				return isInterpreter(plainWord(value)) || expandsToInterpreter(value)
			}))]
		}
		plain[i] = plainWord(word)
	}
	return plain
}

// entered returns at.dirs, and the directories that words enter or assign.
func (s *search) entered(words []string, spellings [][]string, at place) []hostpath.Raw {
	dirs := slices.Clip(at.dirs)
	for i, word := range words {
		_, _, assigned := cutAssignment(word)
		if (!assigned || at.roams && !strings.Contains(word, "/")) && !endsInChangeOfDir(words[:i]) {
			continue
		}
		var named []hostpath.Raw
		for _, spelled := range spellings[i] {
			named = append(named, s.pathsNamed(spelled, dirs, at.own)...)
			if dir, pattern, found := cutWildcard(spelled); found && !assigned {
				for _, dir := range s.pathsNamed(dir+".", at.dirs, at.own) {
					named = append(named, s.matching(dir, strings.TrimSuffix(pattern, "/"))...)
				}
			}
		}
		if strings.Contains(word, "dirname") && strings.HasSuffix(word, ")") || strings.HasSuffix(word, "%/*}") || strings.HasSuffix(word, ":h}") {
			named = append(named, at.own)
		}
		for _, dir := range named {
			if s.modeOfWord(dir)&unix.S_IFMT == unix.S_IFDIR && !slices.Contains(dirs, s.resolve(dir)) {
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

// runsVariable reports whether an interpreter takes its script from a variable that is not
// known. Any script that the text names may then be meant.
func runsVariable(words []string, known []bool, isScript func(i int) bool) bool {
	// These give values that no assignment shows.
	shifts := slices.Contains(words, "shift") || slices.Contains(words, "read")
	for i, word := range words {
		if isScript(i) && isVariable(word) && (!known[i] || shifts) && words[i-1] != "-c" && words[i-1] != "-m" {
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
