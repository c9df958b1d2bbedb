package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/internal/durable"
)

func newProfileCommand() *cobra.Command {
	return newGroup("profile", "Write and edit profiles", newLearnCommand(), newTrustCommand(), newProfileShowCommand())
}

// saveProfile writes a profile whole or not at all. One that exists keeps its
// mode, and stays behind its symlink.
func saveProfile(name string, data []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if errors.Is(err, fs.ErrNotExist) {
		return durable.CreateFile(name, data, 0o644)
	} else if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	return durable.ReplaceFile(target, data, info.Mode().Perm())
}
