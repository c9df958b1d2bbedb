package config

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

// A KeyPair is a new key, and the files that hold its halves.
type KeyPair struct {
	PrivateFile, PublicFile string
	Public                  ed25519.PublicKey
}

// GenerateKeyPair writes a new key to the file private, or else makes the state
// directory's own. It overwrites neither half of another.
func GenerateKeyPair(private, stateFlag string) (*KeyPair, error) {
	if private == "" {
		s, err := CreateStore(stateFlag)
		if err != nil {
			return nil, err
		}
		private = s.KeyPath()
	}
	public := strings.TrimSuffix(private, ".key") + ".pub"
	for _, name := range []string{private, public} {
		if _, err := os.Lstat(name); err == nil {
			return nil, fmt.Errorf("%s already exists, and keygen never overwrites a key: name another file with -o", name)
		}
	}
	key, err := store.GenerateKey(private)
	if err != nil {
		return nil, err
	}
	if err := store.WritePublicKey(public, receipt.PublicKey(key)); err != nil {
		return nil, err
	}
	return &KeyPair{private, public, receipt.PublicKey(key)}, nil
}
