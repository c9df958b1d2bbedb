package autorun

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/environ"
)

const (
	// maxSpellings bounds the values of one variable, and what one word stands for.
	maxSpellings = 256
	// mostLoops bounds the loops around a command that are looked at.
	mostLoops = 16
	nameChars = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
)

// setters take a variable's name, and then its values, in fish, csh, tmux and Emacs.
var setters = []string{"set", "setenv", "set-environment"}

// variables holds every value that a text gives to each name, since any may be the one that holds.
type variables map[string][]string

func isName(word string) bool { return word != "" && strings.Trim(word, nameChars) == "" }

func (v variables) add(name string, values ...string) {
	for _, value := range values {
		if isName(name) && name != "PATH" && value != "" && len(v[name]) < maxSpellings && !slices.Contains(v[name], value) {
			v[name] = append(v[name], value)
		}
	}
}

// restOfCommand returns the words before the next operator.
func restOfCommand(words []string) []string {
	words = words[:min(len(words), maxSpellings)]
	if end := slices.IndexFunc(words, func(word string) bool { return word == ";" || word == "|" }); end >= 0 {
		return words[:end]
	}
	return words
}

// collect adds what a shell's words assign.
func (v variables) collect(words []string) {
	for i, word := range words {
		name, value, assigns := cutAssignment(word)
		if inner, found := strings.CutPrefix(word, "${"); found { // as in ${NAME:=VALUE}
			name, value, assigns = cutAssignment(strings.TrimSuffix(inner, "}"))
			name = strings.TrimSuffix(name, ":")
		}
		switch name = strings.TrimSuffix(name, "+"); {
		case assigns && i+1 < len(words) && words[i+1] == "(":
			v.add(name, restOfCommand(words[i+2:])...)
		case assigns:
			v.add(name, value)
		case slices.Contains(setters, word):
			rest := restOfCommand(words[i+1:])
			if at := slices.IndexFunc(rest, func(word string) bool { return !strings.HasPrefix(word, "-") }); at >= 0 {
				v.add(rest[at], rest[at+1:]...)
			}
		}
	}
}

// collectArguments adds what scripts give to the functions that any of them defines, as $1 and so on, and as fish's $argv.
func (v variables) collectArguments(scripts ...script) {
	defined := map[string]bool{}
	for _, sc := range scripts {
		for i, word := range sc.words {
			if sc.defines(i) {
				defined[word] = word != ";"
			}
		}
	}
	for _, sc := range scripts {
		for i, word := range sc.words {
			if !defined[word] || sc.defines(i) {
				continue
			}
			for n, argument := range restOfCommand(sc.words[i+1:]) {
				v.add(strconv.Itoa(n+1), argument)
				v.add("argv", argument)
			}
		}
	}
}

// defines reports whether words[i] is the name in a function's definition.
func (sc script) defines(i int) bool {
	rest := sc.words[i+1:]
	return i > 0 && sc.words[i-1] == "function" || len(rest) > 2 && rest[0] == ";" && rest[1] == ";" && slices.Contains(rest[2:min(len(rest), 4)], "{")
}

var unbraced = strings.NewReplacer("${", "$", "}", "")

// collectLine adds the paths that a line of another language assigns, as in let $A = expand('~/a').
func (v variables) collectLine(line string) {
	words := looseWords(unbraced.Replace(line))
	if sign := strings.LastIndexByte(line, '='); sign >= 0 {
		if n := len(looseWords(line[:sign])); n > 0 && n <= len(words) {
			words = slices.Concat([]string{"set", strings.TrimPrefix(words[n-1], "$")},
				slices.DeleteFunc(words[n:], func(word string) bool { return !strings.ContainsAny(word, "/$") }))
		}
	}
	v.collect(words)
}

// A loop is a for loop, with the one that it lies in.
type loop struct {
	variable string
	values   []string
	outer    *loop
}

// loopsAround returns the innermost loop of each word.
func (sc script) loopsAround() []*loop {
	loops := make([]*loop, len(sc.words))
	var open *loop
	for i, word := range sc.words {
		if sc.within[i] != i && sc.within[i] != sc.within[i-1] {
			open = loops[sc.within[i]]
		}
		switch starts := startsCommand(sc.words, i); {
		case word == "for" && i+2 < len(sc.words) && sc.words[i+2] == "in":
			open = &loop{sc.words[i+1], restOfCommand(sc.words[i+3:]), open}
		case starts && (word == "for" || word == "while" || word == "until"):
			open = &loop{outer: open}
		case starts && word == "done" && open != nil:
			open = open.outer
		}
		loops[i] = open
	}
	return loops
}

// An expansion spells out the variables of one word. It leaves those that it does not know.
type expansion struct {
	*search
	own  variables
	loop *loop
	// open holds the variables that are being spelled out, since one may be set from itself.
	open []string
	// byLoop says that a loop gave a value. references counts all that were met.
	byLoop     bool
	references int
}

// ofWord is [expansion.of] for a shell's word, in which only what follows a command's output can be known.
func (x *expansion) ofWord(word string) (spellings []string) {
	if end := strings.LastIndexAny(word, ")`"); end >= 0 && (strings.Contains(word, "$(") || word[end] == '`') {
		word = "$()" + word[end+1:]
	}
	for _, word := range withoutBraces(word) {
		spellings = append(spellings, x.of(word)...)
	}
	return spellings[:min(len(spellings), maxSpellings)]
}

// of returns each text that text may stand for.
func (x *expansion) of(text string) (spellings []string) {
	if len(text) > unix.PathMax || !x.step(x.Workspace) {
		return []string{text}
	}
	before, reference, rest := cutReference(text)
	if reference == "" || x.references == 4*maxSpellings {
		return []string{text}
	}
	x.references++
	values, ends := x.valuesOf(reference), x.of(rest)
	for _, value := range values {
		for _, end := range ends {
			if len(spellings) < maxSpellings && len(before)+len(value)+len(end) < unix.PathMax {
				spellings = append(spellings, before+value+end)
			}
		}
	}
	x.steps += int64(len(spellings))
	return spellings
}

// valuesOf returns what $NAME, ${NAME:-DEFAULT} or their like may stand for.
func (x *expansion) valuesOf(reference string) (values []string) {
	inner := strings.TrimLeft(strings.TrimSuffix(reference, "}"), "${^=~")
	if strings.HasPrefix(inner, "(") { // zsh's flags
		_, inner, _ = strings.Cut(inner, ")")
	}
	operation := strings.TrimLeft(inner, nameChars)
	name := inner[:len(inner)-len(operation)]
	var fallback []string
	switch plain := strings.TrimPrefix(operation, ":"); {
	case strings.IndexAny(plain, "-=") == 0:
		fallback = x.ofWord(plain[1:])
	case plain != "" && plain != "%/" && strings.IndexAny(plain, "[?") != 0 && !strings.HasPrefix(operation, ":#"):
		return []string{reference}
	}
	if !slices.Contains(x.open, name) {
		x.open = append(x.open, name)
		values = x.assigned(name)
		x.open = x.open[:len(x.open)-1]
	}
	if values == nil {
		values = []string{"${" + name + "}"}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(values, fallback...))))
}

// assigned returns a variable's values by the loop that goes through them, or else by the text and the caller.
func (x *expansion) assigned(name string) (values []string) {
	for l, depth := x.loop, 0; l != nil && depth < mostLoops; l, depth = l.outer, depth+1 {
		if l.variable != name {
			continue
		}
		for _, word := range l.values {
			for _, value := range x.ofWord(word) {
				if values = append(values, value); isVariable(word) {
					values = append(values, strings.Fields(value)...)
				}
			}
		}
		x.byLoop = true
		return values
	}
	for _, word := range x.own[name] {
		values = append(values, x.ofWord(word)...)
	}
	// Where the caller is says nothing of where a script will be.
	if value := environ.Get(x.Env, name); value != "" && name != "PATH" && !strings.HasSuffix(name, "PWD") {
		values = append(values, value)
	}
	return values
}

// cutReference cuts text around its first $NAME or ${…}.
func cutReference(text string) (before, reference, rest string) {
	for start := 0; start < len(text)-1; start++ {
		if text[start] != '$' {
			continue
		}
		end := len(text) - len(strings.TrimLeft(text[start+1:], nameChars))
		for depth := 0; text[start+1] == '{' && end < len(text) && (depth > 0 || end == start+1); end++ {
			depth += strings.Count(text[end:end+1], "{") - strings.Count(text[end:end+1], "}")
		}
		if end > start+1 {
			return text[:start], text[start:end], text[end:]
		}
	}
	return text, "", ""
}

// withoutBraces returns the words that a{b,c} stands for.
func withoutBraces(word string) (each []string) {
	end := strings.LastIndexByte(word, '}')
	start := strings.LastIndexByte(word[:max(end, 0)], '{')
	if start < 0 || strings.HasSuffix(word[:start], "$") || !strings.Contains(word[start:end], ",") || len(word) > unix.PathMax {
		return []string{word}
	}
	for _, choice := range strings.SplitN(word[start+1:end], ",", maxSpellings) {
		each = append(each, word[:start]+choice+word[end+1:])
	}
	return each
}
