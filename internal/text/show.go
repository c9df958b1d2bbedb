// Package text reads files as people save them, and shows their words so that
// they stay text.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns s with whatever could move the cursor, break the line or reorder
// the text written as a backslash escape. It shows canon's escaped bytes as \xNN.
func Safe(s string) string {
	if !strings.ContainsFunc(s, needsEscape) {
		return s
	}
	var b strings.Builder
	for i, r := range s {
		switch {
		case r == 0:
			b.WriteString(`\x`)
		case r == utf8.RuneError && !strings.HasPrefix(s[i:], string(r)), r < utf8.RuneSelf && needsEscape(r):
			fmt.Fprintf(&b, `\x%02x`, s[i])
		case needsEscape(r) && r > 0xffff:
			fmt.Fprintf(&b, `\U%08x`, r)
		case needsEscape(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}

func needsEscape(r rune) bool { return r == utf8.RuneError || !unicode.IsPrint(r) }

// Quote returns s as one shell word that is safe to print.
func Quote(s string) string {
	switch {
	case isBare(s):
		return s
	case strings.ContainsFunc(s, needsEscape):
		return "$'" + Safe(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s)) + "'"
	case s == "" || strings.ContainsAny(s, " !\"#$&'()*;<>?[\\]^`{|}~"):
		return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
	}
	return s
}

// isBare reports whether s is a word of only letters, digits and "-./_", as most are.
func isBare(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c|0x20 < 'a' || c|0x20 > 'z') && (c < '-' || c > '9') && c != '_' {
			return false
		}
	}
	return s != ""
}

// Join returns words as a shell command line that is safe to print.
func Join(words []string) string {
	var line strings.Builder
	size := len(words)
	for _, w := range words {
		size += len(w)
	}
	line.Grow(size)
	for i, w := range words {
		if i > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(Quote(w))
	}
	return line.String()
}

// Count returns "1 receipt" or "2 receipts".
func Count[N int | int64 | uint32 | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// Abridge joins the first few of phrases with commas, and counts the rest, unless that is only one.
func Abridge(phrases []string, few int) string {
	if len(phrases) > few+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(phrases[:few], ", "), len(phrases)-few)
	}
	return strings.Join(phrases, ", ")
}
