package run

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
)

// homesOf returns $HOME from env and then the account's home, as far as they are
// known and absolute.
func homesOf(env []string) []string {
	homes := []string{lookup(env, "HOME")}
	if account, err := user.LookupId(strconv.Itoa(os.Getuid())); err == nil {
		homes = append(homes, account.HomeDir)
	}
	return slices.DeleteFunc(homes, func(home string) bool { return !filepath.IsAbs(home) })
}
