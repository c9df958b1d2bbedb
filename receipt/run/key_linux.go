package run

import (
	"crypto"
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/account"
	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/signer"
)

// seedOf returns the seed of a key as [Config] takes it, or nil.
func seedOf(key []byte) []byte {
	if len(key) != ed25519.SeedSize && len(key) != ed25519.PrivateKeySize {
		return nil
	}
	return key[:ed25519.SeedSize]
}

// signer returns what signs c's receipts, or nil.
func (c *Config) signer() signer.Source {
	switch {
	case c.Signer != nil:
		return func() crypto.Signer { return c.Signer }
	case c.Key != nil:
		return signer.FromSeed(seedOf(c.Key))
	}
	return nil
}

func (p *Plan) sealKey() (canon.SealKey, error) {
	if p.worker != nil {
		return canon.SealKeyFromSecret(p.worker.Seal), nil
	}
	seed := seedOf(p.config.SealKey)
	if seed == nil {
		// With neither key there will be no receipt, and nothing to keep secret.
		seed = seedOf(p.config.Key)
	}
	return p.config.Store.SealKey(seed)
}

// checkKeyStaysOut refuses to hand the command a copy of the signing key, which
// no mask would stop.
func (p *Plan) checkKeyStaysOut() error {
	for _, entry := range p.request.Env {
		if name, value, _ := strings.Cut(entry, "="); p.isKey([]byte(value)) {
			return fmt.Errorf("the variable %s holds the signing key, with which the command could forge receipts: %s",
				name, p.howToUnset(name, "add --unsetenv %[1]s, or name the key as --key env://%[1]s"))
		}
	}
	for fd, own := range p.files {
		data, consumed := p.inv.Content[fd]
		if !consumed {
			data = peekSmallFile(own)
		}
		if p.isKey(data) {
			return fmt.Errorf("descriptor %d holds the signing key, with which the command could forge receipts: leave it out", fd)
		}
	}
	return nil
}

// howToUnset says how to keep a variable from the command, in an engine's words or else in bwrap's.
func (p *Plan) howToUnset(name, inBwrap string) string {
	if p.launch.Sandbox.Container != nil {
		return "do not give it with --env"
	}
	return fmt.Sprintf(inBwrap, name)
}

func (p *Plan) isKey(data []byte) bool {
	own, _ := p.config.Signer.(ed25519.PrivateKey)
	return signer.Holds(data, seedOf(p.config.Key), seedOf(p.config.SealKey), seedOf(own))
}

// peekSmallFile returns the content of a regular file that could be a key, and
// leaves its offset alone.
func peekSmallFile(fd int) []byte {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size == 0 || st.Size > receipt.MaxKeySize {
		return nil
	}
	data := make([]byte, st.Size)
	n, _ := unix.Pread(fd, data, 0)
	return data[:max(n, 0)]
}

// otherKeys returns the key files that other runs of this user sign with, and the
// socket of the agent that signs this one. Only files are masked there: a masked
// directory would tell the drop-in inside that it need make no receipt.
func (p *Plan) otherKeys() ([]string, error) {
	dirs := account.StateDirs(os.Getenv)
	if p.worker == nil {
		dirs = append(dirs, p.config.Store.Dir())
	}
	for _, env := range [][]string{p.config.Env, p.request.Env} {
		dirs = append(dirs, account.StateDirs(func(name string) string { return environ.Get(env, name) })...)
	}
	files, variables := account.Keys(CheckMounts, text.Decode, dirs...)
	for _, name := range variables {
		if strings.Contains(environ.Get(p.request.Env, name), "PRIVATE KEY-----") {
			return nil, fmt.Errorf("the variable %s holds a key that a config.yaml names, with which the command could forge receipts: %s",
				name, p.howToUnset(name, "add --unsetenv %s"))
		}
	}
	if agent := p.config.agent(); agent != nil {
		files = append(files, agent.Socket())
	}
	return files, nil
}
