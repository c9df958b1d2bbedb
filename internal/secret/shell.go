package secret

import (
	"iter"
	"slices"
	"strings"
)

// InShell reports whether a shell's file spells out a secret.
func InShell(content string) bool {
	return inAnySpelling(content, func(text string) bool {
		for line := range strings.Lines(text) {
			if containsAny(line, "=", "set", "SETUVAR") && SetsVariable(line) {
				return true
			}
		}
		return namesSecret(text) || hasLoginOfItsOwn(text)
	})
}

// SetsVariable reports whether a line of a shell's gives a variable or an alias a secret.
func SetsVariable(line string) bool {
	if alias, found := strings.CutPrefix(strings.TrimSpace(line), "alias "); found {
		_, command, _ := strings.Cut(alias, "=")
		return Sure(command)
	}
	// Outside a shell, as in TOML, the value is all the rest of the line.
	if name, value := assignment(line); name != "" && !strings.HasPrefix(value, " ") && givesSecret(name, value) {
		return true
	}
	for command := range Commands(line) {
		for name, value := range Assignments(command) {
			if givesSecret(name, value) {
				return true
			}
		}
	}
	return false
}

// shortestMarked is the length from which a word of a text may be an issuer's token.
const shortestMarked = 24

// HoldsToken reports whether text holds a token that is marked by its issuer, or a JSON Web Token.
func HoldsToken(text string) bool {
	for word := range words(text, "_-.") {
		if word = strings.TrimLeft(word, "_-."); len(word) >= shortestMarked && (isToken(word) || isJWT(word)) {
			return true
		}
	}
	return false
}

func givesSecret(name, value string) bool {
	return startsInCapitals(name) && Name(name) && isLiteral(value) && !describesSecret(name, value) || Sure(value)
}

// aboutWords end the name of what only describes a secret, or says where it is.
var aboutWords = []string{
	"ALGORITHM", "ALIAS", "ARN", "BACKEND", "BINDINGS", "BITS", "CMD", "COMMAND", "DIR", "FILE", "FINGERPRINT", "FORMAT", "FPR", "HELPER", "ID", "IDS",
	"LENGTH", "LIMIT", "NAME", "OPTS", "PATH", "PROMPT", "PROVIDER", "SIZE", "STORE", "TIME", "TIMEOUT", "TTL", "TYPE", "USER", "USERNAME",
}

// describesSecret reports whether a variable that is named after a secret holds none, as GPG_KEY_ID.
func describesSecret(name, value string) bool {
	name, spelled := strings.ToUpper(name), strings.TrimLeft(value, quotes)
	value = spell(value).head
	last := name[strings.LastIndexByte(name, '_')+1:]
	// GnuPG names a key by its id, or by an address.
	id := strings.TrimPrefix(value, "0x")
	namesKey := isHex(id) && slices.Contains([]int{8, 16, 40}, len(id)) || strings.Contains(value, "@") && strings.Contains(value, ".") && !isScrambled(value)
	// Vault's secret id is a password.
	return slices.Contains(aboutWords, last) && !strings.HasSuffix(name, "SECRET_ID") ||
		endsInAny(name, "PUBLIC_KEY", "PUB_KEY", "PUBLISHABLE_KEY") || strings.HasPrefix(name, "PASSWORD_STORE_") ||
		strings.HasSuffix(last, "KEY") && (containsAny(name, "GPG", "PGP") && namesKey || isKeystroke(value, spelled))
}

// isKeystroke knows how shells spell a key of the keyboard: ^R, \C-r and ctrl-r.
func isKeystroke(value, spelled string) bool {
	const longest, mostKeys = len("ctrl-space"), 4
	if len(value) > longest {
		return false
	}
	isEscape := strings.HasPrefix(spelled, `\`) && !startsWithAny(spelled, `\"`, `\'`)
	keys := strings.Join(slices.Collect(words(value, "")), "")
	return startsWithAny(value, "ctrl-", "alt-") || (isEscape || strings.HasPrefix(value, "^")) && len(keys) <= mostKeys
}

// Commands yields the commands of a line of a shell's.
func Commands(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for line != "" {
			var command string
			if command, line = cutUnquoted(line, ";&|)"); !yield(strings.TrimSpace(command)) {
				return
			}
		}
	}
}

// Assignments yields each variable that a command sets in sh, fish or csh, with its
// value as it is spelled. A comment hides nothing.
func Assignments(command string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for name, rest := assignment(command); name != ""; {
			var value string
			if value, rest = cutUnquoted(rest, " \t"); !yield(name, value) {
				return
			}
			var found bool
			if name, rest, found = strings.Cut(strings.TrimLeft(rest, " \t"), "="); !found || !consistsOf(name, "_") {
				return
			}
		}
	}
}

// assignment returns the variable that a line sets first, and the rest of the line.
// The name is empty if it sets none.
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
	if end < 0 || !consistsOf(strings.TrimSpace(line[:end]), "_") {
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
