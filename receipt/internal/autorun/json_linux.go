package autorun

import (
	"encoding/json"
	"slices"
	"strings"
)

// quotedBeside returns the words of those values that are in one object with command, each after a blank.
func quotedBeside(content string, command value, values []value) (words string) {
	next, _ := slices.BinarySearchFunc(values, command.start, func(v value, start int) int { return v.start - start })
	for _, v := range values[max(next-1, 0):min(next+1, len(values))] {
		if inOneObject(content[min(v.start, command.start):max(v.start, command.start)]) {
			words += " '" + strings.Join(v.words, "' '") + "'"
		}
	}
	return words
}

// A value is a string or a list of them, and where its key starts.
type value struct {
	start int
	words []string
}

// longestValue bounds what is read after a key.
const longestValue = 64 << 10

// valuesOf returns what each "key": in content is given.
func valuesOf(content, key string) (values []value) {
	for start := 0; ; start += len(key) {
		i := strings.Index(content[start:], key)
		if i < 0 {
			return values
		}
		start += i
		rest := strings.TrimLeft(content[start+len(key):min(start+longestValue, len(content))], `" `)
		if rest == "" || rest[0] != ':' {
			continue
		}
		if object, found := strings.CutPrefix(strings.TrimSpace(rest[1:]), "{"); found && key == "initializeCommand" {
			values = append(values, value{start, commandsInObject(object)})
			continue
		}
		if words := stringsAt(rest[1:]); words != nil {
			values = append(values, value{start, words})
		}
	}
}

// stringsAt returns the string that s starts with, or those of the list that it starts with.
func stringsAt(s string) (words []string) {
	s, isList := strings.CutPrefix(afterComments(s), "[")
	for {
		word, rest, found := cutString(afterComments(s))
		if !found {
			return words
		}
		if words, s = append(words, word), strings.TrimPrefix(afterComments(rest), ","); !isList {
			return words
		}
	}
}

// afterComments skips the blanks and comments that s starts with.
func afterComments(s string) string {
	for {
		switch s = strings.TrimLeft(s, " \t\r\n"); {
		case strings.HasPrefix(s, "//"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, s, _ = strings.Cut(s, "*/")
		default:
			return s
		}
	}
}

// commandsInObject returns the words of each value up to the closing brace, with ";" for each key.
func commandsInObject(s string) (words []string) {
	for s != "" && s[0] != '}' {
		word, rest, found := cutString(s)
		switch {
		case found && strings.HasPrefix(strings.TrimSpace(rest), ":"):
			words = append(words, ";")
		case found:
			words = append(words, word)
		case strings.HasPrefix(s, "//"):
			_, rest, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, rest, _ = strings.Cut(s, "*/")
		case s[0] == '"':
			return words
		default:
			rest = s[1:]
		}
		s = rest
	}
	return words
}

// cutString returns the string of JSON's that s starts with.
func cutString(s string) (word, rest string, found bool) {
	d := json.NewDecoder(strings.NewReader(s))
	if !strings.HasPrefix(s, `"`) || d.Decode(&word) != nil {
		return "", "", false
	}
	return word, s[d.InputOffset():], true
}

// inOneObject reports whether two keys with this text between them are of one object.
func inOneObject(between string) bool {
	const farthest = 4096
	if len(between) > farthest {
		return false
	}
	depth := 0
	for _, c := range between {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return depth == 0
}
