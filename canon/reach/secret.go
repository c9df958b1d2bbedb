package reach

import "strings"

// SecretName reports whether the name of a variable suggests that it holds a secret.
func (e Edition) SecretName(name string) bool { return SecretName(name) }

// SecretName is [Edition.SecretName] of [Edition1].
func SecretName(name string) bool {
	name = strings.ToUpper(name)
	for _, part := range []string{"SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	for word := range strings.SplitSeq(name, "_") {
		if strings.HasSuffix(word, "TOKEN") || word == "KEY" || word == "PASS" || word == "PAT" || word == "JWT" {
			return true
		}
	}
	return strings.HasSuffix(name, "_AUTH") || strings.HasSuffix(name, "_PWD") || name == "DATABASE_URL" || name == "CI_REPOSITORY_URL"
}
