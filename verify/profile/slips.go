package profile

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// refuseShellSyntax fails on what a shell would expand. Taken literally it would
// name something that does not exist, and so a restriction that always holds.
func (l *loader) refuseShellSyntax(n *yaml.Node) {
	s := l.text(n)
	for i := 0; i < len(s); i++ {
		switch rest := s[i+1:]; {
		case s[i] == '$' && rest != "" && strings.Contains(escapable, rest[:1]):
			i++
		case s[i] == '$' && strings.HasPrefix(rest, "{"):
			i += 1 + max(strings.IndexByte(rest, '}'), 0)
		case s[i] == '$':
			l.fail(n, "%.80q: a variable is written ${name}, and a literal $ is written $$", s)
		case s[i] == '?', s[i] == '[', s[i] == ',' && inBraces(s[:i]):
			l.fail(n, "%.80q: only * is a wildcard: list each name, or write $%c for a literal %[2]c", s, s[i])
		}
	}
}

func inBraces(before string) bool {
	return strings.LastIndexByte(before, '{') > strings.LastIndexByte(before, '}')
}
