package secret

import (
	"iter"
	"slices"
	"strings"
)

// Commands yields the commands of a line of a shell's, less the head of a function.
func Commands(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line != "" {
			var command string
			command, line = cutUnquoted(line, ";&|)")
			if head, body, found := strings.Cut(command, "{"); found && isFunctionHead(strings.TrimSpace(head)) {
				command = body
			}
			if !yield(strings.TrimSpace(command)) {
				return
			}
		}
	}
}

func isFunctionHead(s string) bool {
	return (strings.HasSuffix(s, "()") || strings.HasPrefix(s, "function ")) && consistsOf(s, "_-:. ()")
}

// Bodies yields the lines that a command holds: an alias's, a subshell's, and those given to eval or after -c.
func Bodies(command string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var isAlias, isLine bool
		for rest := command; rest != ""; {
			var word, body string
			word, rest = cutWord(rest)
			switch _, inner, hasInner := strings.Cut(word, "("); {
			case word == "":
				continue
			case isAlias || isLine:
				if name, value, found := strings.Cut(word, "="); found && isAlias && !strings.ContainsAny(name, quotes) {
					word = value
				}
				body = unquoted(word)
			case hasInner && (word[0] == '(' || strings.Contains(inner, "=")):
				body = strings.TrimRight(inner, `)"`)
			}
			if body != "" && !yield(body) {
				return
			}
			isAlias, isLine = isAlias || word == "alias" || word == "abbr", slices.Contains([]string{"eval", "-c", "-lc", "-ic"}, word)
		}
	}
}

// unquoted returns what a shell makes of the quotes and backslashes in word.
func unquoted(word string) string {
	var (
		plain strings.Builder
		quote byte
	)
	for i := 0; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\' && i+1 < len(word) && (quote == 0 || quote == '"' && strings.IndexByte(`"$\`, word[i+1]) >= 0):
			i++
			plain.WriteByte(word[i])
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			plain.WriteByte(c)
		}
	}
	return plain.String()
}

// An Assignment gives a variable a value, as that is spelled.
type Assignment struct {
	Name, Value string
	// Appends is true of NAME+=VALUE.
	Appends bool
	// IsArgument says that it is given to a program, such as env, and that the shell does not keep it.
	IsArgument bool
}

// Assignments yields each that a command has in sh, fish or csh. A comment hides nothing.
func Assignments(command string) iter.Seq[Assignment] {
	return func(yield func(Assignment) bool) {
		name, rest := assignment(command)
		isArgument := name == ""
		if isArgument {
			rest = command
		} else {
			var value string
			if value, rest = cutWord(rest); !yield(Assignment{Name: strings.TrimSuffix(name, "+"), Value: value, Appends: strings.HasSuffix(name, "+")}) {
				return
			}
		}
		for rest != "" {
			var word string
			if word, rest = cutWord(rest); word == "" {
				continue
			}
			a, found := assignmentIn(word)
			isArgument = isArgument || !found
			if a.IsArgument = isArgument; found && (!isArgument || startsInCapitals(a.Name)) && !yield(a) {
				return
			}
		}
	}
}

// assignmentIn reads NAME=VALUE, also in quotes or joined to Docker's -e.
func assignmentIn(word string) (a Assignment, found bool) {
	word = strings.TrimPrefix(strings.TrimPrefix(word, "--env="), "-e")
	bare := strings.TrimLeft(word, quotes)
	name, value, found := strings.Cut(bare, "=")
	a.Name, a.Appends = strings.CutSuffix(name, "+")
	a.Value = word[:len(word)-len(bare)] + value
	return a, found && consistsOf(a.Name, "_")
}

func cutWord(s string) (word, rest string) { return cutUnquoted(s, " \t") }

// assignment returns the variable that a line sets first, with the + of +=, and the rest
// of the line. The name is empty if it sets none.
func assignment(line string) (name, value string) {
	line = strings.TrimLeft(line, "# \t")
	signs := "="
	for {
		word, rest, _ := strings.Cut(line, " ")
		if word == "set" || word == "setenv" || word == "SETUVAR" {
			signs = "=: "
		} else if !precedesAssignment(word) {
			break
		}
		line = strings.TrimLeft(rest, " ")
	}
	end := strings.IndexAny(line, signs)
	if end < 0 || !consistsOf(strings.TrimSuffix(strings.TrimSpace(line[:end]), "+"), "_") {
		return "", ""
	}
	name, value = strings.TrimSpace(line[:end]), strings.TrimSpace(line[end+1:])
	if strings.HasPrefix(line, name+"= ") && strings.Contains(value, " ") && !startsString(value) {
		return name, " " + value // It is empty for the command that follows.
	}
	return name, value
}

func precedesAssignment(word string) bool {
	switch word {
	case "export", "declare", "typeset", "readonly", "local", "then", "else", "do", "and", "or", "{":
		return true
	}
	return strings.HasPrefix(word, "-") || strings.HasSuffix(word, "()")
}

// cutUnquoted cuts s at the first of signs that stands outside quotes and parentheses.
func cutUnquoted(s, signs string) (before, after string) {
	var (
		quote byte
		depth int
	)
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == '(' && (quote == 0 || quote == '"' && s[i-1] == '$'):
			depth++
		case depth > 0:
			if c == ')' {
				depth--
			}
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"', c == '\'', c == '`':
			quote = c
		case strings.IndexByte(signs, c) >= 0:
			return s[:i], s[i+1:]
		}
	}
	return s, ""
}
