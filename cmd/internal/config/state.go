// Package config finds what flags and the environment name: the state
// directory, keys, and config.yaml.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"

	"github.com/sandbox-receipt/receipt/receipt/store"
)

// StateDir returns the state directory, given the value of --state.
func StateDir(flag string) (string, error) {
	if dir := cmp.Or(flag, os.Getenv("RECEIPT_STATE")); dir != "" {
		return filepath.Abs(dir)
	}
	return HomeStateDir()
}

// HomeStateDir returns the state directory that is used when none is named.
func HomeStateDir() (string, error) {
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "receipt"), nil
	}
	home, _ := os.UserHomeDir()
	if !filepath.IsAbs(home) {
		account, err := user.Current()
		if err != nil || !filepath.IsAbs(account.HomeDir) {
			return "", errors.New("there is no home directory to keep the state in: give --state DIR or set RECEIPT_STATE")
		}
		home = account.HomeDir
	}
	return filepath.Join(home, ".local", "state", "receipt"), nil
}

// OpenStore opens the store in the state directory, and creates nothing.
func OpenStore(flag string) (*store.Store, error) {
	dir, err := StateDir(flag)
	if err != nil {
		return nil, err
	}
	s, err := store.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, &noStoreError{dir}
	}
	return s, err
}

type noStoreError struct{ dir string }

func (e *noStoreError) Error() string {
	return fmt.Sprintf("there is no state in %s: `receipt run` creates it, and --state DIR names another", e.dir)
}

func (*noStoreError) Unwrap() error { return fs.ErrNotExist }

// CreateStore opens the store in the state directory, and makes it on first use.
func CreateStore(flag string) (*store.Store, error) {
	dir, err := StateDir(flag)
	if err != nil {
		return nil, err
	}
	s, err := store.Create(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w\n--state DIR names another", err)
	}
	return s, nil
}
