package autorun

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// keySettings name a file of secrets.
var keySettings = []string{"user.signingkey", "http.sslkey", "http.*.sslkey", "http.proxysslkey", "http.cookiefile", "http.*.cookiefile"}

// holdsSecret reports whether a configuration file spells out a credential, as a
// CI job's checkout often does.
func holdsSecret(content string, settings []setting) bool {
	for line := range strings.Lines(content) {
		// A section can be named after a URL.
		if strings.HasPrefix(strings.TrimSpace(line), "[") && secret.Sure(line) {
			return true
		}
	}
	return slices.ContainsFunc(settings, func(set setting) bool {
		switch {
		case set.section == "alias", set.section == "pager":
			return secret.Sure(set.value) // Their names are those of commands.
		case set.name == "smtppass", set.name == "pass":
			return set.value != ""
		}
		return secret.Sure(set.name + "=" + set.value)
	})
}

// namedSecrets notes the keys, cookies and passwords that settings name from dir.
func (s *search) namedSecrets(settings []setting, dir hostpath.Raw) {
	for _, set := range settings {
		var names []string
		switch key := set.pattern(); {
		case slices.Contains(keySettings, key):
			names = []string{set.value}
		case key == "core.sshcommand":
			names = slices.Concat(optionValues(set.value, "-i"), optionValues(set.value, "IdentityFile"), optionValues(set.value, "-oIdentityFile"))
		case set.section == "credential" && strings.Contains(set.value, "store"):
			names = optionValues(set.value, "--file")
		}
		for _, value := range names {
			// Given a public key, ssh finds the private one beside it.
			value = strings.NewReplacer("$HOME/", "~/", "${HOME}/", "~/").Replace(strings.TrimSuffix(value, ".pub"))
			name := s.pathValue(dir, value)
			inStore := slices.ContainsFunc(s.Homes, func(home hostpath.Raw) bool { return name.Dir() == inHome(home, ".ssh") })
			if silent := hostpath.SilentPoint(name.Check()); silent != "" {
				s.noteSecret(silent)
			} else if !inStore && isRegular(name) && !name.Within("/proc", "/dev/fd", "/dev/stdin") && s.step(name) {
				s.noteSecret(name)
			}
		}
	}
}

// optionValues returns what follows option in command, in the same word or the next.
func optionValues(command, option string) (values []string) {
	words := shellWords(command)
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, option); rest != "" && ok {
			values = append(values, strings.TrimLeft(rest, "= "))
		} else if ok && i+1 < len(words) {
			values = append(values, words[i+1])
		}
	}
	return values
}

func (s *search) noteSecret(name hostpath.Raw) {
	s.secrets[name] = true
	s.unclimbed = append(s.unclimbed, name)
}
