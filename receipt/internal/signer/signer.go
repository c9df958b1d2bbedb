// Package signer provides the [crypto.Signer] of a run.
package signer

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/hmac"
	"encoding/base64"
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/receipt"
)

// A Source returns a signer, and may take a while over the first call.
type Source func() crypto.Signer

// FromSeed returns the source of the key with that seed. A process takes a
// millisecond over its first key, and only signing needs it, so it starts now.
func FromSeed(seed []byte) Source {
	source := sync.OnceValue(func() crypto.Signer { return ed25519.NewKeyFromSeed(seed) })
	go source()
	return source
}

// Holds reports whether data is a private key with one of seeds, as a file holds it
// or in the base64 that CI systems keep such files in.
func Holds(data []byte, seeds ...[]byte) bool {
	if bytes.HasPrefix(data, []byte("LS0tLS1CRUdJTi")) { // "-----BEGIN"
		data, _ = base64.StdEncoding.AppendDecode(nil, data)
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return false
	}
	found, err := receipt.ParseSeed(data)
	return err == nil && slices.ContainsFunc(seeds, func(seed []byte) bool { return hmac.Equal(found, seed) })
}
