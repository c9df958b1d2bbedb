package autorun

import (
	"slices"
	"strings"
)

// maxNesting bounds the quotes and substitutions within each other that are opened.
const maxNesting = 8

var substitutions = strings.NewReplacer("$(", " ; ", "`", " ; ")

// A script is a shell's words, and after them those within them.
type script struct {
	words []string
	// within gives for each word the place of the one that it is a part of, or its own.
	within []int
}

// withInnerWords adds the words within words, as of sh -c '...', $(...) and backticks, and those within them.
func withInnerWords(words []string) script {
	sc := script{slices.Clone(words), make([]int, len(words))}
	for i := range words {
		sc.within[i] = i
	}
	for i, depth := 0, 0; depth < maxNesting; depth++ {
		for end := len(sc.words); i < end; i++ {
			word := sc.words[i]
			if len(sc.words) > maxWords || len(word) == 1 || !strings.ContainsAny(word, " \t\n`(;&|") {
				continue
			}
			inner := shellWords(word)
			if len(inner) == 1 && inner[0] == word {
				inner = shellWords(substitutions.Replace(word))
			}
			sc.words = append(append(sc.words, ";"), inner...)
			sc.within = append(sc.within, slices.Repeat([]int{i}, 1+len(inner))...)
		}
	}
	return sc
}

// isCommand reports whether words[i] is run. What stands first in quotes is most often prose.
func (sc script) isCommand(i int) bool {
	_, _, assigns := cutAssignment(sc.words[i])
	isCompared := i+1 < len(sc.words) && slices.Contains([]string{"=", "==", "!=", "=~"}, sc.words[i+1])
	if !startsCommand(sc.words, i) || assigns || isCompared {
		return false
	}
	outer := sc.within[i]
	return outer == i || outer != i-2 && sc.within[i-2] == outer && (strings.Contains(sc.words[outer], "$(") || strings.Contains(sc.words[outer], "`"))
}

// shellWords splits text as a shell would, and takes the quotes off. It expands
// nothing, and gives ";" for each operator but "<", "|" and the "(" of a list. ">" follows
// its ";". It stops once it has more than maxWords.
func shellWords(text string) (words []string) {
	var (
		word   []byte
		quote  byte
		depth  int // of $(
		inList bool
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
		case c == '(' && quote != '\'' && (depth > 0 || i > 1 && text[i-2:i] == "${" || i > 0 && text[i-1] == '$'):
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
		case c == ' ', c == '\t', c == '\n' && inList:
			flush()
		case c == '<', c == '|':
			flush()
			words = append(words, string(c))
		case c == '(' && i > 0 && text[i-1] == '=':
			flush()
			words, inList = append(words, "("), true
		case c == '>':
			flush()
			words = append(words, ";", ">")
		case strings.IndexByte(";&()\n", c) >= 0:
			flush()
			words, inList = append(words, ";"), false
		default:
			word = append(word, c)
		}
	}
	flush()
	return words
}
