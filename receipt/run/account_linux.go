package run

import (
	"path/filepath"
	"slices"

	"github.com/sandbox-receipt/receipt/internal/account"
)

// homesOf returns $HOME from env and then the account's home, as far as they are
// known and absolute.
func homesOf(env []string) []string {
	homes := []string{lookup(env, "HOME"), account.Home()}
	return slices.DeleteFunc(homes, func(home string) bool { return !filepath.IsAbs(home) })
}
