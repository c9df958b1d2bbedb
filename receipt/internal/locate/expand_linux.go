package locate

import (
	"cmp"
	"os/user"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	// unknown stands for what only running would tell. No path with it exists.
	unknown   = "/dev/null/"
	nameChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
)

// wholeLines returns the lines of a shell's file that are no comments, each with those that continue it.
func wholeLines(content string) (lines []string) {
	var start string
	inList := false
	for line := range strings.Lines(content) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		inList = strings.HasSuffix(line, "=(") || inList && !strings.HasPrefix(line, ")") && !strings.HasSuffix(line, ")")
		if rest, goesOn := strings.CutSuffix(line, `\`); (goesOn || inList) && len(start) < maxWord {
			rest, _, _ = strings.Cut(rest, " #")
			start += rest + " "
		} else {
			lines, start = append(lines, start+line), ""
		}
	}
	return append(lines, start)
}

// functionBegunBy returns the name of the function that a line starts to define, or "".
func functionBegunBy(line string) string {
	line, declared := strings.CutPrefix(line, "function ")
	rest := strings.TrimLeft(line, nameChars+"-")
	if declared || strings.HasPrefix(strings.TrimSpace(rest), "()") {
		return line[:len(line)-len(rest)]
	}
	return ""
}

// loadsArgument reports whether a function's command loads the file that the function is given.
func loadsArgument(command string) bool {
	list := words(command)
	n := len(list)
	return n > 1 && slices.Contains(loaders, list[n-2]) && slices.Contains([]string{"$1", "${1}", "$@"}, list[n-1])
}

// expandEach is [finder.expand] for the words of a loop or a list.
func (f *finder) expandEach(list []string, name hostpath.Raw, variables shell) string {
	var each []string
	for _, word := range list[:min(len(list), maxLoopWords)] {
		if word == ";" {
			break
		}
		each = append(each, withoutBraces(f.expand(withoutQualifier(word), name, variables))...)
	}
	return strings.Join(each, "\n")
}

// expand spells out the variables in a word of the file name, with a line for each turn of a loop.
func (f *finder) expand(word string, name hostpath.Raw, variables shell) string {
	if len(word) > maxWord {
		return unknown
	}
	word = strings.ReplaceAll(strings.ReplaceAll(word, `"`, ""), "'", "")
	if strings.HasPrefix(word, "$(") && strings.Contains(word, "dirname") || strings.HasPrefix(word, "${0:") ||
		strings.HasPrefix(word, "${BASH_SOURCE") && strings.Contains(word, "%/*}") {
		// A script asks for its own directory.
		own, _ := name.EvalSymlinks()
		word = string(own.Dir()) + word[strings.LastIndexAny(word, ")}")+1:]
	}
	word = strings.ReplaceAll(word, "`pwd`", "$(pwd)")
	turns := []string{""}
	for word != "" {
		var part string
		if before, _, _ := strings.Cut(word, "$"); before != "" {
			part, word = before, word[len(before):]
		} else if strings.HasPrefix(word, "$(") {
			part, word = cutBracketed(word[1:], '(', ')')
			part = f.printedBy(part, name, variables)
		} else {
			part, word = cutReference(word[1:])
			part = f.valueOf(part, name, variables)
		}
		turns = continued(turns, part)
	}
	return strings.Join(turns, "\n")
}

// printedBy returns the path that a command in the file name is known to print, or unknown.
func (f *finder) printedBy(command string, name hostpath.Raw, variables shell) string {
	dir := hostpath.Raw(cmp.Or(variables["PWD"], string(name.Dir())))
	program, argument, _ := strings.Cut(strings.TrimSpace(command), " ")
	switch program {
	case "pwd":
		return string(dir)
	case "direnv_layout_dir":
		return string(dir.Child(".direnv"))
	case "expand_path", "realpath", "readlink":
		for strings.HasPrefix(argument, "-") {
			_, argument, _ = strings.Cut(argument, " ")
		}
		return cmp.Or(string(f.absolute(dir, f.expand(argument, name, variables))), unknown)
	case "git":
		for ; strings.HasPrefix(argument, "rev-parse --show-toplevel") && len(dir) > 1; dir = dir.Dir() {
			if isWorkTree(dir) {
				return string(dir)
			}
		}
	}
	return unknown
}

// continued returns each of starts with each line of ends after it, as far as they fit in one path's length.
func continued(starts []string, ends string) (all []string) {
	size := 0
	for _, start := range starts {
		for end := range strings.SplitSeq(ends, "\n") {
			if size += len(start) + len(end) + 1; size > unix.PathMax {
				return all
			}
			all = append(all, start+end)
		}
	}
	return all
}

// cutReference cuts what follows a $ after the name, or after the brace that closes the first.
func cutReference(s string) (reference, rest string) {
	if !strings.HasPrefix(s, "{") {
		rest = strings.TrimLeft(s, nameChars)
		return s[:len(s)-len(rest)], rest
	}
	return cutBracketed(s, '{', '}')
}

// cutBracketed returns what stands in the brackets that s starts with, and the rest.
func cutBracketed(s string, opens, closes rune) (inner, rest string) {
	depth := 0
	for i, c := range s {
		switch c {
		case opens:
			depth++
		case closes:
			if depth--; depth == 0 {
				return s[1:i], s[i+1:]
			}
		}
	}
	return "", ""
}

// valueOf returns what NAME, NAME:-DEFAULT or their like stands for.
func (f *finder) valueOf(reference string, name hostpath.Raw, variables shell) string {
	operation := strings.TrimLeft(reference, nameChars)
	variable := reference[:len(reference)-len(operation)]
	if variable == "" {
		return unknown
	}
	value := cmp.Or(variables[variable], environ.Get(f.env, variable))
	switch operation = strings.TrimPrefix(operation, ":"); {
	case variable == "__fish_config_dir":
		return cmp.Or(value, cmp.Or(environ.Get(f.env, "XDG_CONFIG_HOME"), "~/.config")+"/fish")
	case operation == "", operation == "%/", operation == "[@]", operation[0] == '?':
		return cmp.Or(value, f.setEarlier[variable], unknown)
	case operation[0] != '-' && operation[0] != '=':
		return unknown
	case value == "":
		if value = f.expand(operation[1:], name, variables); operation[0] == '=' {
			variables[variable] = value
		}
	}
	return cmp.Or(value, unknown)
}

// withHome spells out the ~NAME that a word starts with.
func (f *finder) withHome(word string) string {
	first, rest, _ := strings.Cut(word, "/")
	name, found := strings.CutPrefix(first, "~")
	if !found || name == "" || len(f.homes) == 0 {
		return word
	}
	if account, err := user.Lookup(name); err == nil {
		return account.HomeDir + "/" + rest
	}
	// Only a name service knows it. In the caller's own files, that is most likely the caller.
	return "~/" + rest
}

// withoutQualifier takes the (N) off zsh's *.zsh(N).
func withoutQualifier(word string) string {
	if i := strings.LastIndexByte(word, '('); i > 0 && word[i-1] != '$' && strings.HasSuffix(word, ")") {
		return word[:i]
	}
	return word
}

// withoutBraces returns the words that a{b,c} stands for.
func withoutBraces(word string) (each []string) {
	before, rest, _ := strings.Cut(word, "{")
	choices, after, found := strings.Cut(rest, "}")
	if !found {
		return []string{word}
	}
	for _, choice := range strings.SplitN(choices, ",", maxLoopWords) {
		each = append(each, before+choice+after)
	}
	return each
}
