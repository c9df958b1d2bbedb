package run

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt"
)

// seedOf returns the seed of a key as [Config] takes it, or nil.
func seedOf(key []byte) []byte {
	if len(key) != ed25519.SeedSize && len(key) != ed25519.PrivateKeySize {
		return nil
	}
	return key[:ed25519.SeedSize]
}

// deriveKey returns a function that waits for the whole key. Only signing needs
// that, and a process takes a millisecond over its first, so it starts now.
func deriveKey(key []byte) func() ed25519.PrivateKey {
	if key == nil {
		return nil
	}
	whole := sync.OnceValue(func() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(seedOf(key)) })
	go whole()
	return whole
}

// checkKeyStaysOut refuses to hand the command a copy of the signing key, which
// no mask would stop.
func (p *Plan) checkKeyStaysOut() error {
	for _, entry := range p.request.Env {
		if name, value, _ := strings.Cut(entry, "="); p.isKey([]byte(value)) {
			return fmt.Errorf("the variable %s holds the signing key, with which the command could forge receipts: "+
				"add --unsetenv %[1]s, or name the key as --key env://%[1]s", name)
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

// isKey reports whether data is the signing key or the seal key, as a file holds
// it or in the base64 that CI systems keep such files in.
func (p *Plan) isKey(data []byte) bool {
	if bytes.HasPrefix(data, []byte("LS0tLS1CRUdJTi")) { // "-----BEGIN"
		data, _ = base64.StdEncoding.AppendDecode(nil, data)
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return false
	}
	seed, err := receipt.ParseSeed(data)
	return err == nil && (hmac.Equal(seed, seedOf(p.config.Key)) || hmac.Equal(seed, seedOf(p.config.SealKey)))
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
