package profile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/sandbox-receipt/receipt/internal/lazy"
)

// tokenPattern finds the parts of a name that a program may have drawn at random:
// a UUID, what Python puts after "tmp", a number that could be a pid, or any long run of
// letters and digits. The token is the first group that matches.
var tokenPattern = lazy.Regexp(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|\btmp([a-z0-9_]{8})\b|` +
	`\b[a-z_]*[g-z_][a-z]*([0-9]{3,})\b|([A-Za-z0-9]{6,}|[0-9]{3,5})`)

// A splitName is a pattern cut at its tokens. There is one more of between than
// of tokens.
type splitName struct{ between, tokens []string }

func splitTokens(pattern string) (n splitName) {
	from := 0
	for _, match := range tokenPattern().FindAllStringSubmatchIndex(pattern, -1) {
		group := match[2:]
		for group[0] < 0 {
			group = group[2:]
		}
		n.between, n.tokens = append(n.between, pattern[from:group[0]]), append(n.tokens, pattern[group[0]:group[1]])
		from = group[1]
	}
	n.between = append(n.between, pattern[from:])
	return n
}

// skeleton quotes the parts, since no separator is safe: an escaped name holds NUL.
func (n splitName) skeleton() string { return fmt.Sprintf("%q", n.between) }

// join puts a wildcard in the place of each token that is random.
func (n splitName) join(random []bool) string {
	pattern := n.between[0]
	for i, token := range n.tokens {
		switch {
		case random[i] && i > 0 && random[i-1] && n.between[i] == "":
			token = ""
		case random[i]:
			token = "*"
		}
		pattern += token + n.between[i+1]
	}
	return pattern
}

// wordPattern matches what people write: words and numbers in a row, or anything
// with a word in it.
var wordPattern = lazy.Regexp(`^([0-9]*[a-z]*([A-Z][a-z]{2,})*|[A-Z]*)[0-9]*$|[a-z]{5}`)

// looksRandom reports whether token is a long number, a long hex string, or a
// jumble of letters and digits.
func looksRandom(token string) bool {
	const longHex = 8
	if strings.Trim(token, "0123456789") == "" {
		return !looksLikeDate(token)
	}
	return len(token) >= longHex && strings.Trim(token, "0123456789abcdef-") == "" || !wordPattern().MatchString(token)
}

func looksLikeDate(digits string) bool {
	isDay := len(digits) == len("20060102") && digits[4:6] <= "12" && digits[6:] <= "31"
	return strings.HasPrefix(digits, "20") && (isDay || len(digits) == len("2006"))
}

// randomNames takes the paths that each run was given, as patterns with no
// wildcard. It returns the wider pattern for each that has a random part, which
// is one that differs between runs and mostly looks random.
func randomNames(runs [][]string) map[string]string {
	seen, families := map[string]int{}, map[string][]splitName{}
	for _, paths := range runs {
		for _, p := range paths {
			if seen[p]++; seen[p] == 1 {
				n := splitTokens(p)
				families[n.skeleton()] = append(families[n.skeleton()], n)
			}
		}
	}
	members := map[string][]string{}
	for _, family := range families {
		random := randomTokens(family)
		for _, n := range family {
			if p, pattern := n.join(make([]bool, len(random))), n.join(random); seen[p] < len(runs) {
				members[pattern] = append(members[pattern], p)
			}
		}
	}
	wider := map[string]string{}
	for pattern, paths := range members {
		if !standsForParent(pattern) && variesBetween(runs, paths) {
			for _, p := range paths {
				wider[p] = pattern
			}
		}
	}
	return wider
}

func randomTokens(family []splitName) []bool {
	random := make([]bool, len(family[0].tokens))
	for i := range random {
		values, jumbled := map[string]bool{}, 0
		for _, n := range family {
			if token := n.tokens[i]; !values[token] {
				if values[token] = true; looksRandom(token) {
					jumbled++
				}
			}
		}
		// A short random string now and then reads like a word.
		random[i] = len(values) > 1 && 2*jumbled >= len(values)
	}
	return random
}

// variesBetween reports whether two runs have some of paths, and not the same ones.
func variesBetween(runs [][]string, paths []string) bool {
	member := map[string]bool{}
	for _, p := range paths {
		member[p] = true
	}
	var first []string
	for _, all := range runs {
		own := slices.DeleteFunc(slices.Clone(all), func(p string) bool { return !member[p] })
		if len(first) == 0 {
			first = own
		} else if len(own) > 0 && !slices.Equal(own, first) {
			return true
		}
	}
	return false
}

// standsForParent reports whether pattern's last segment has a wildcard and no
// name to go with it, so that it would match nearly all of its directory.
func standsForParent(pattern string) bool {
	last := pattern[strings.LastIndexByte(pattern, '/')+1:]
	return strings.Contains(last, "*") && !strings.ContainsFunc(last, unicode.IsLetter)
}
