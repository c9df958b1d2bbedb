package secret

import (
	"path"
	"slices"
	"strings"
)

// valueStart is how much of a value is judged, so that many in one text cost no more than its length.
const valueStart = 256

const (
	blanks = " \t\r\n"
	quotes = `"'`
	// separators end a value that has no quotes, unless it was generated.
	separators = ",;&}"
	// pathSigns are those that people put in a path or an option.
	pathSigns = `-_.+/@~:*=,${}()[]\ `
)

// A spelling is a value as a text has it. A generated secret can begin with any
// sign, so only the shape of all of it shows that it is something else.
type spelling struct {
	// line begins with the value, less its opening quote.
	line string
	// word goes up to a blank or the closing quote.
	word string
	// head is the word up to a separator, where no quotes hold it together.
	head string
	// verbatim is true where a shell would expand nothing.
	verbatim bool
}

// spell reads the value with which s begins.
func spell(s string) spelling {
	s, _, _ = strings.Cut(strings.TrimLeft(s[:min(len(s), valueStart)], " \t"), "\n")
	if strings.HasPrefix(s, "$'") {
		s = s[1:]
	}
	// A generated password may hold quotes, however they are escaped.
	whole := upToClosingQuote(upTo(strings.TrimLeft(s, quotes+`\`), blanks))
	if strings.ContainsAny(whole, quotes) && isScrambled(whole) && !isCode(whole) {
		return spelling{line: whole, word: whole, head: whole, verbatim: true}
	}
	line := strings.TrimLeft(s, quotes+`\`)
	opening := strings.ReplaceAll(s[:len(s)-len(line)], `\`, "")
	if (opening == `""` || opening == "''") && (line == "" || strings.ContainsAny(line[:1], blanks+separators+")]/>")) {
		return spelling{}
	}
	v := spelling{verbatim: opening == "" && line != s}
	line = strings.TrimLeft(line, " \t")
	for _, scheme := range []string{"bearer ", "basic ", "token "} {
		if len(line) > len(scheme) && strings.EqualFold(line[:len(scheme)], scheme) {
			line = line[len(scheme):]
		}
	}
	v.line = line
	if opening != "" {
		quote := opening[len(opening)-1:]
		if text, _, closed := strings.Cut(line, quote); closed {
			v.word = strings.TrimRight(upTo(text, blanks), `\`)
			v.head, v.verbatim = v.word, quote == "'"
			if v.word != text || !strings.ContainsFunc(text, isLetterOrDigit) {
				v.head = upTo(v.word, separators) // The quote may have closed an earlier string.
			}
			return v
		}
	}
	v.word = strings.TrimRight(upTo(line, blanks+quotes), `\`)
	v.head = upTo(v.word, separators)
	return v
}

// upToClosingQuote cuts word at the first quote that nothing but syntax follows.
func upToClosingQuote(word string) string {
	for i := range len(word) {
		rest := strings.TrimLeft(word[i:], quotes+`\`)
		if (word[i] == '"' || word[i] == '\'') && (rest == "" || startsWithAny(rest, `,"`, `,\"`, ",'", `:"`, "/>", "},", "],", "}}", "]}") ||
			strings.Trim(rest, separators+")]>") == "") {
			return word[:i]
		}
	}
	return word
}

// isCode reports whether word has a string that is joined to a variable, or given to a call or a command.
func isCode(word string) bool {
	return containsAny(word, `("`, `('`, `["`, `['`, `{"`, `{\"`, `"$`, `'$`) && !strings.ContainsAny(word, "!#%^*?`~|")
}

func upTo(s, signs string) string {
	if end := strings.IndexAny(s, signs); end >= 0 {
		return s[:end]
	}
	return s
}

// isGiven reports whether s begins with a value, rather than with nothing, a
// switch, or a variable or a template that stands for the value.
func isGiven(s string) bool {
	return !isLookup(s) && spell(strings.TrimLeft(s, blanks)).isGiven()
}

func (v spelling) isGiven() bool {
	if fallback, found := v.fallback(); found {
		return spell(fallback).isLiteral()
	}
	return v.word != "" && !v.isReference() && (!isSwitch(v.head) || v.isScrambled())
}

// isLiteral is isGiven where a path, an option, a list or asterisks may stand as well.
func isLiteral(s string) bool { return !isLookup(s) && spell(s).isLiteral() }

func (v spelling) isLiteral() bool {
	if !v.isGiven() || v.isPath() {
		return false
	}
	return v.isScrambled() || v.head != "" && !v.isOption() && !v.isPattern() && !v.isEnclosed("()", "[]", "{}", "<>")
}

func (v spelling) isScrambled() bool { return isScrambled(v.word) }

// isGenerated reports whether all of a value looks generated, and not just a part, as in an image's digest.
func (v spelling) isGenerated() bool {
	bare := strings.TrimRight(v.head, ")]")
	return (v.isScrambled() && !strings.Contains(v.word, "://") || consistsOf(bare, "-_=") && looksRandom(bare)) && v.isLiteral()
}

// fallback returns what ${NAME:-VALUE} or ${NAME:=VALUE} gives if nothing else does.
func (v spelling) fallback() (string, bool) {
	inner, found := strings.CutPrefix(v.line, "${")
	rest := strings.TrimPrefix(strings.TrimLeftFunc(inner, isOfVariable), ":")
	if !found || rest == inner || rest == "" || rest[0] != '-' && rest[0] != '=' {
		return "", false
	}
	return rest[1:], true
}

func isOfVariable(r rune) bool { return r == '_' || isAlphanumeric(r) }

// vaultSchemes begin the address of an item in a password manager or a cloud's store.
var vaultSchemes = []string{
	"op://", "keeper://", "pass://", "gopass://", "vault://", "ref+vault://", "ref+awssecrets://", "ref+awsssm://", "ref+gcpsecrets://", "ref+sops://",
	"sm://", "berglas://", "arn:aws:secretsmanager:", "arn:aws:ssm:", "@Microsoft.KeyVault(",
}

// isReference knows a variable, a command's output, a template, a placeholder and an item of a password manager.
func (v spelling) isReference() bool {
	if startsWithAny(v.word, vaultSchemes...) {
		return true
	}
	for _, marks := range [][2]string{{"${", "}"}, {"$(", ")"}, {"{{", "}"}, {"%(", ")"}} {
		if strings.HasPrefix(v.word, marks[0]) {
			end := strings.LastIndex(v.word, marks[1])
			tail := v.word[end+1:]
			return !isScrambled(tail) && (end < 0 || !v.isScrambled() || tail == "" || consistsOf(tail, pathSigns+";"))
		}
	}
	if rest, found := strings.CutPrefix(v.head, "$"); found {
		return v.isVariable(strings.TrimPrefix(rest, "$")) // make doubles the sign.
	}
	if name, found := strings.CutPrefix(v.head, "%"); found {
		name, _, closed := strings.Cut(name, "%")
		return !v.isScrambled() && (closed && consistsOf(name, "_.") || upTo(name, `\`) == "s")
	}
	return !strings.HasPrefix(v.line, `<<"`) && v.isEnclosed("``", "<>") // Erlang quotes so.
}

// isVariable takes what follows the dollar sign.
func (v spelling) isVariable(rest string) bool {
	tail := strings.TrimLeftFunc(rest, isOfVariable)
	name := rest[:len(rest)-len(tail)]
	switch {
	case strings.HasPrefix(tail, "/") && len(name) > 3 && name == strings.ToUpper(name) && consistsOf(tail, pathSigns):
		return true
	case v.isScrambled() || looksRandom(name):
		return false
	case len(name) <= 1 && len(tail) <= 1, name == "" && strings.ContainsAny(tail[:1], "{("):
		return true
	case v.verbatim && !strings.Contains(name, "_") && (name != strings.ToUpper(name) || !Name(name)):
		return false // Other formats expand it in any quotes, but then it is named as a variable is.
	}
	return tail == "" || consistsOf(tail, pathSigns+"`|<>")
}

// isEnclosed reports whether the value opens one of pairs, which closes on that line or goes on in the next.
func (v spelling) isEnclosed(pairs ...string) bool {
	return slices.ContainsFunc(pairs, func(pair string) bool {
		rest, opens := strings.CutPrefix(v.line, pair[:1])
		return opens && !v.isScrambled() && (strings.Contains(rest, pair[1:]) || strings.ContainsAny(strings.TrimSpace(rest), " \t") ||
			!strings.ContainsFunc(v.word, isLetterOrDigit) || strings.HasPrefix(v.word, "<<"))
	})
}

func (v spelling) isPath() bool {
	name := v.head
	if rest, found := strings.CutPrefix(name, "~"); found {
		user, _, below := strings.Cut(rest, "/")
		return consistsOf(name, pathSigns) && (rest == "" || below && (user == "" || !v.isScrambled())) || name == "~" && !v.isScrambled()
	}
	if !strings.HasPrefix(name, "/") {
		name = strings.TrimPrefix(name, "file://")
		isRelative := startsWithAny(name, "./", "../") && !v.isScrambled() && !looksRandom(name)
		return (isRelative || IsKeyFileName(path.Base(name))) && consistsOf(name, "-_./")
	}
	// Base64 has slashes, and no dots.
	isFile := strings.Count(name, "/") > 1 && len(path.Ext(name)) <= len(".json") && consistsOf(path.Ext(name), ".") && consistsOf(name, "-_./")
	return name != "/" && isRooted(name) || isFile || consistsOf(name, pathSigns) && !v.isScrambled() && !looksRandom(name)
}

// IsKeyFileName reports whether a value with no slash is spelled like the name of a file that holds a key.
func IsKeyFileName(value string) bool {
	return startsWithAny(value, "id_rsa", "id_ed25519", "id_ecdsa", "id_dsa") ||
		endsInAny(value, ".json", ".pem", ".key", ".p8", ".p12", ".pfx", ".jks", ".keystore", ".pub", ".crt", ".txt", ".yaml", ".yml")
}

func (v spelling) isOption() bool {
	name, _, _ := strings.Cut(v.head, "=")
	return strings.HasPrefix(name, "-") && consistsOf(v.head, pathSigns) && !looksRandom(name) && (name == "-" || isOption(name))
}

// isPattern knows asterisks that hide or match a value, *.pem, and an alias in YAML.
func (v spelling) isPattern() bool {
	rest := strings.TrimLeft(v.head, "*")
	return rest != v.head && (!strings.ContainsFunc(rest, isLetterOrDigit) || strings.ContainsAny(rest[:1], "./)") ||
		!v.verbatim && consistsOf(rest, "-_") && !strings.ContainsAny(rest, digits))
}

// lookups are how build scripts and editors' settings ask for a variable or a property.
var lookups = []string{
	"system.getenv(", "system.getproperty(", "sys.env(", "sys.getenv(", "os.getenv(", "findproperty(", "project.findproperty(",
	"providers.environmentvariable(", "providers.gradleproperty(",
}

// isLookup reports whether s starts with such a call, on a line with no other string that could be its default.
func isLookup(s string) bool {
	line, _, ends := strings.Cut(strings.TrimLeft(s[:min(len(s), valueStart)], " \t"), "\n")
	if table, found := strings.CutPrefix(line, "{"); found { // mise's way to ask for one
		return startsWithAny(strings.TrimSpace(table), "required ", "required=") && !containsAny(table, "value", "default")
	}
	call := line[:strings.IndexByte(line, '(')+1]
	return call != "" && slices.Contains(lookups, strings.ToLower(call)) && (ends || len(s) <= valueStart) &&
		strings.Count(line, `"`)+strings.Count(line, "'") <= 2
}

func isSwitch(word string) bool {
	return slices.Contains([]string{"0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"}, strings.ToLower(word))
}
