package secret

import (
	"iter"
	"slices"
	"strings"
)

// A mention is a name in a text of any format, with all that stands around it.
type mention struct{ before, name, after string }

func mentions(text string) iter.Seq[mention] {
	isOfName := func(c byte) bool { return c == '-' || c == '.' || isOfVariable(rune(c)) }
	return func(yield func(mention) bool) {
		for end := 0; end < len(text); end++ {
			start := end
			for end < len(text) && isOfName(text[end]) {
				end++
			}
			if end-start > 1 && !yield(mention{text[:start], text[start:end], text[end:]}) {
				return
			}
		}
	}
}

// namesSecret reports whether text, anywhere, gives a secret's name a generated value, or such a variable any literal.
func namesSecret(text string) bool {
	for m := range mentions(text) {
		if name := m.variable(); name != "" && m.isGivenLiteral(name) || m.isGivenGenerated(name) {
			return true
		}
	}
	return false
}

// variable returns the name as a variable's, if it starts in capitals and suggests a secret: env.NAME and Docker's -eNAME are NAME.
func (m mention) variable() string {
	if !strings.ContainsFunc(m.name, isUpper) {
		return "" // as most words are
	}
	name := m.name[strings.LastIndexAny(m.name, ".-")+1:]
	if m.name == "-"+name {
		name = strings.TrimPrefix(name, "e")
	}
	if !startsInCapitals(name) || !Name(name) {
		return ""
	}
	return name
}

// startsInCapitals holds for TF_VAR_password too. Other names are a script's own.
func startsInCapitals(name string) bool {
	first, _, _ := strings.Cut(strings.TrimLeft(name, "_"), "_")
	return first != "" && !strings.ContainsFunc(first, isLower)
}

// isGivenLiteral finds NAME=VALUE, NAME = "VALUE", "NAME": VALUE, ${NAME:=VALUE}, and a field for NAME's value.
func (m mention) isGivenLiteral(name string) bool {
	if endsInAny(m.before, "*", "^", "/", "$") { // A pattern, a file, or a use of it.
		return false
	}
	rest := strings.TrimLeft(m.after, quotes+`\]`)
	isQuoted := strings.ContainsAny(m.after[:len(m.after)-len(rest)], quotes)
	sign, value := cutSign(rest)
	switch field, hasField := m.valueField(); {
	case hasField:
		value = field
	case strings.HasSuffix(m.before, "${"):
		value = "${" + name + m.after[:min(len(m.after), valueStart)]
	case sign == "":
		return false
	case isQuoted && endsInAny(m.before, `"`, "'"):
	case sign == "=" && strings.HasPrefix(m.after, "=") && !strings.HasPrefix(m.after, "= "):
		if m.onlyShowsHow(value) {
			return false
		}
	case !startsString(value):
		return false
	}
	return isLiteral(value) && !describesSecret(name, value)
}

// cutSign cuts what assigns, and the blanks around it, from the start of s. A comparison does not.
func cutSign(s string) (sign, value string) {
	s = strings.TrimLeft(s, " \t")
	if startsWithAny(s, "== ", "=~ ", "::") {
		return "", ""
	}
	for _, sign := range []string{"=> ", ":=", "?=", "||=", "=", ":"} {
		if value, found := strings.CutPrefix(s, sign); found {
			return sign, strings.TrimLeft(value, " \t")
		}
	}
	return "", ""
}

// startsString reports whether s starts with a quote that opens one. That after a prompt's colon closes one.
func startsString(s string) bool {
	s = strings.TrimPrefix(s, `\`)
	if len(s) < 2 || !strings.ContainsAny(s[:1], quotes) || strings.ContainsAny(s[1:2], blanks) {
		return false
	}
	line := upTo(s[1:min(len(s), valueStart+1)], "\n")
	return len(line) == valueStart || strings.Contains(line, s[:1])
}

// onlyShowsHow knows the NAME=VALUE of a hint or a search, and a plain address.
func (m mention) onlyShowsHow(value string) bool {
	v := spell(value)
	word := strings.TrimRight(upTo(v.head, ")`"), ".]")
	if v.isGenerated() {
		return false
	}
	const shortest = 3
	isSearch := !strings.ContainsFunc(v.head, isLetterOrDigit) || strings.HasPrefix(word, ".*") || startsWithAny(value, `"`, "'") && !startsString(value)
	isHint := m.name == "KEY" || len(v.head) < shortest || containsAny(strings.ToLower(word), "your", "xxx") ||
		slices.Contains([]string{"value", "val", "key", "token"}, strings.ToLower(word))
	return isSearch || isHint || isSwitch(word) || isPlainURL(word) && !looksRandom(word)
}

// valueField returns what follows "value" in NAME = { value = VALUE }, in name="NAME" value="VALUE"
// and its like in JSON and YAML, and under TOML's [env.NAME].
func (m mention) valueField() (string, bool) {
	near := m.after[:min(len(m.after), valueStart)]
	if !containsAny(near, "value", "default") {
		return "", false
	}
	_, table := cutSign(strings.TrimLeft(near, quotes+`\`))
	isTable := strings.HasPrefix(table, "{")
	for field := range mentions(upTo(near, "}")) {
		if field.name == "value" || field.name == "default" && isTable {
			sign, value := cutSign(strings.TrimLeft(m.after[len(field.before)+len(field.name):], quotes+`\`))
			return value, sign != "" && (isTable || strings.Trim(field.before, blanks+quotes+`\,]`) == "")
		}
		if !isTable {
			break
		}
	}
	return "", false
}

// isGivenGenerated needs no syntax: a generated value that follows a secret's name is sign enough.
func (m mention) isGivenGenerated(variable string) bool {
	switch {
	case m.name == "-u" || m.name == "--user":
		_, password, _ := strings.Cut(spell(m.next()).word, ":")
		return spell(password).isGenerated()
	case strings.HasPrefix(m.name, "-p") && m.followsClient():
		return spell(strings.TrimLeft(m.name[2:]+m.after[:min(len(m.after), valueStart)], ", ")).isGenerated()
	case variable != "" && variable != "KEY":
		return spell(m.next()).isGenerated() && !describesSecret(variable, m.next())
	}
	return key{name: m.name}.isLogin() && spell(m.next()).isGenerated()
}

// followsClient reports whether -p is given to a program that takes a password with it.
func (m mention) followsClient() bool {
	near := m.before[max(0, len(m.before)-valueStart):]
	return containsAny(near[strings.LastIndexByte(near, '\n')+1:], "mysql", "mariadb", "mongo", "sshpass", " login ")
}

// next returns the value that follows the name, whichever signs stand between them.
func (m mention) next() string {
	if value, found := m.valueField(); found {
		return value
	}
	rest := strings.TrimLeft(m.after, quotes+`\]`)
	sign, value := cutSign(rest)
	if sign == "" {
		if value = strings.TrimLeft(rest, ",>( \t"); value == rest {
			return ""
		}
	}
	if strings.HasPrefix(rest, ">") {
		value = upTo(value[:min(len(value), valueStart)], "<")
	}
	// A string may open a list or the next line, and YAML's block the next line.
	if inner := strings.TrimLeft(value, "[("+blanks); startsString(inner) {
		value = inner
	} else if block := strings.TrimLeft(value, ">|-"); sign == ":" && strings.HasPrefix(block, "\n ") {
		value = strings.TrimLeft(block, blanks)
	}
	// With no sign, the next setting may follow.
	other, _, assigns := strings.Cut(strings.TrimRight(upTo(strings.TrimLeft(value[:min(len(value), valueStart)], quotes), blanks+quotes), "="), "=")
	if sign == "" && assigns && consistsOf(other, "-_.") {
		return ""
	}
	return value
}
