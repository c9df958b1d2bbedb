package reach

import "github.com/sandbox-receipt/receipt/internal/secret"

// SecretName reports whether the name of a variable suggests that it holds a secret.
func (e Edition) SecretName(name string) bool {
	if e < Edition2 {
		return secret.NameInEdition1(name)
	}
	return secret.Name(name)
}

// SecretName is [Edition.SecretName] of [Edition1].
func SecretName(name string) bool { return Edition1.SecretName(name) }
