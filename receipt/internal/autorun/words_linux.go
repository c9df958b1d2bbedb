package autorun

import (
	"slices"
	"strings"
)

// maxNesting bounds the quotes and substitutions within each other that are opened.
const maxNesting = 8

var substitutions = strings.NewReplacer("$(", " ; ", "`", " ; ")

// withInnerWords adds the words within words, as of sh -c '...', $(...) and backticks, and those within them.
func withInnerWords(words []string) []string {
	all := slices.Clone(words)
	for range maxNesting {
		start := len(all)
		for _, word := range words {
			if len(all) > maxWords || len(word) == 1 || !strings.ContainsAny(word, " \t\n`(;&|") {
				continue
			}
			inner := shellWords(word)
			if len(inner) == 1 && inner[0] == word {
				inner = shellWords(substitutions.Replace(word))
			}
			all = append(append(all, ";"), inner...)
		}
		words = all[start:]
	}
	return all
}

// shellWords splits text as a shell would, and takes the quotes off. It expands
// nothing, and gives ";" for each operator but "<" and "|". It stops once it has more than maxWords.
func shellWords(text string) (words []string) {
	var (
		word  []byte
		quote byte
		depth int // of $(
	)
	flush := func() {
		if len(word) > 0 {
			words, word = append(words, string(word)), word[:0]
		}
	}
	for i := 0; i < len(text) && len(words) <= maxWords; i++ {
		switch c := text[i]; {
		case c == '\n' && depth > 0:
			depth = 0
			flush()
		case c == '\\' && quote != '\'' && i+1 < len(text):
			if i++; text[i] != '\n' {
				word = append(word, text[i])
			}
		case c == '(' && quote != '\'' && (depth > 0 || i > 0 && text[i-1] == '$'):
			word, depth = append(word, c), depth+1
		case depth > 0:
			if word = append(word, c); c == ')' {
				depth--
			}
		case c == '`' && quote != '\'' && strings.Contains(text[i+1:], "`"):
			end := i + 1 + strings.IndexByte(text[i+1:], '`')
			word, i = append(word, text[i:end+1]...), end
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word = append(word, c)
		case c == '"', c == '\'':
			quote = c
		case c == '#' && len(word) == 0:
			for i+1 < len(text) && text[i+1] != '\n' {
				i++
			}
		case c == ' ', c == '\t':
			flush()
		case c == '<', c == '|':
			flush()
			words = append(words, string(c))
		case strings.IndexByte(";&>()\n", c) >= 0:
			flush()
			words = append(words, ";")
		default:
			word = append(word, c)
		}
	}
	flush()
	return words
}
