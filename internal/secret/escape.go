package secret

import (
	"html"
	"strconv"
	"strings"
)

// inAnySpelling judges text as it stands, and with its escapes decoded. Which
// format it has is not always known, and a backslash may be part of a password.
func inAnySpelling(text string, holds func(string) bool) bool {
	if holds(text) {
		return true
	}
	decoded := unescape(text)
	return decoded != text && holds(decoded)
}

// unescape decodes the escapes of shells, JSON, TOML, YAML, XML and Java's properties.
// Quotes and dollar signs stay escaped, since they would come to mean something else.
func unescape(text string) string {
	if !strings.ContainsAny(text, `\&`) {
		return text
	}
	var out strings.Builder
	for {
		i := strings.IndexAny(text, `\&`)
		if i < 0 {
			return out.String() + text
		}
		out.WriteString(text[:i])
		var decoded string
		if text[i] == '&' {
			decoded, text = cutEntity(text[i:])
		} else {
			decoded, text = cutEscape(strings.TrimLeft(text[i:], `\`)) // A string within a string doubles it.
		}
		if decoded == `"` || decoded == "'" || decoded == "$" {
			out.WriteByte('\\')
		}
		out.WriteString(decoded)
	}
}

func cutEntity(s string) (decoded, rest string) {
	end := strings.IndexByte(s[:min(len(s), len("&#x0000;"))], ';') + 1
	if decoded = html.UnescapeString(s[:end]); len(decoded) != 1 {
		return "&", s[1:]
	}
	return decoded, s[end:]
}

// cutEscape takes what follows a backslash.
func cutEscape(s string) (decoded, rest string) {
	if s == "" {
		return "", ""
	}
	if rest, continues := strings.CutPrefix(strings.TrimPrefix(s, "\r"), "\n"); continues {
		return "", rest
	}
	r, _, tail, err := strconv.UnquoteChar(`\`+s[:min(len(s), len("U00000000"))], 0)
	if err != nil && isAlphanumeric(rune(s[0])) {
		return `\`, s // It stands for no character, as in \C-r.
	} else if err != nil {
		return s[:1], s[1:]
	}
	if r < ' ' && r != '\n' {
		r = ' ' // fish parts a list with one.
	}
	return string(r), s[min(len(s), len("U00000000"))-len(tail):]
}
