package autorun

import (
	"slices"
	"strings"
)

// calledByShells are parts of the functions' names, or of their first lines, by which a shell calls one unasked.
var calledByShells = strings.Fields("precmd preexec chpwd periodic zshexit zshaddhistory TRAP command_not_found fish_ --on- use_ layout_")

// A passage is some lines of a shell's file.
type passage struct {
	file int
	text string
	// defines is the alias or the function that they make up, while nothing is known to call it.
	defines string
}

// withoutUncalled takes out of files the aliases and functions that none of them calls. A
// person starts those, and what they name is the project's own code.
func withoutUncalled(files []startupFile) []startupFile {
	var all []passage
	for i, f := range files {
		all = append(all, passages(i, f.text)...)
	}
	uncalled := map[string][]int{}
	var queue []int
	for i, p := range all {
		if p.defines == "" {
			queue = append(queue, i)
		} else {
			uncalled[p.defines] = append(uncalled[p.defines], i)
		}
	}
	for i := 0; i < len(queue) && len(uncalled) > 0; i++ {
		for _, word := range looseWords(all[queue[i]].text) {
			queue = append(queue, uncalled[word]...)
			delete(uncalled, word)
		}
	}
	slices.Sort(queue)
	texts := make([]strings.Builder, len(files))
	for _, i := range queue {
		texts[all[i].file].WriteString(all[i].text)
	}
	for i := range files {
		files[i].text = texts[i].String()
	}
	return files
}

// passages returns each line of text that is no comment. A definition goes on as far as lines are
// indented further. So in any other style it ends early, and more is taken to be run.
func passages(file int, text string) (all []passage) {
	open, depth := "", 0
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, " \t")
		indent := len(line) - len(rest)
		if rest = strings.TrimSpace(rest); rest == "" || rest[0] == '#' {
			continue
		}
		if open == "" || indent <= depth && rest != "{" {
			open, depth = definedBy(rest), indent
		}
		all = append(all, passage{file, line, open})
	}
	return all
}

// definedBy returns the alias or the function that a line starts, if it does nothing else.
func definedBy(line string) string {
	words := shellWords(line)
	switch {
	case len(words) == 0, slices.ContainsFunc(calledByShells, func(part string) bool { return strings.Contains(line, part) }):
	case words[0] == "alias" && len(words) > 1 && len(words) <= 3 && !slices.Contains(words, ";") && !strings.Contains(line, `="$(`):
		name, _, _ := strings.Cut(words[1], "=")
		return name
	case words[0] == "abbr" && !slices.Contains(words, ";"):
		return "what is typed" // No script can use it.
	case strings.Contains(line, "};"), strings.Contains(line, "} &"), strings.Contains(line, "end;"):
	case words[0] == "function" && len(words) > 1:
		return words[1]
	case strings.HasPrefix(strings.TrimSpace(strings.TrimPrefix(line, words[0])), "()") && !strings.Contains(words[0], "="):
		return words[0]
	}
	return ""
}
