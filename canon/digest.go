package canon

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

// A Digest is "sha256:" and 64 lower-case hex digits.
type Digest string

const digestPrefix = "sha256:"

// DigestOf returns the SHA-256 of data.
func DigestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(digestPrefix + hex.EncodeToString(sum[:]))
}

// DigestFrom returns the SHA-256 of all that r holds.
func DigestFrom(r io.Reader) (Digest, error) {
	h := sha256.New()
	if _, err := io.Copy(h, r); err != nil {
		return "", err
	}
	return Digest(digestPrefix + hex.EncodeToString(h.Sum(nil))), nil
}

// ParseDigest reads a digest as people write it: in either case, with or
// without its prefix.
func ParseDigest(s string) (Digest, error) {
	d := Digest(digestPrefix + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(s)), digestPrefix))
	if !d.Valid() {
		return "", fmt.Errorf("%q is not a SHA-256 digest: expected sha256: and 64 hex digits", s)
	}
	return d, nil
}

// Valid reports whether d is in the one form that documents use.
func (d Digest) Valid() bool {
	digits, ok := strings.CutPrefix(string(d), digestPrefix)
	return ok && isHex(digits, sha256.Size)
}

// Hex returns d without its prefix.
func (d Digest) Hex() string { return strings.TrimPrefix(string(d), digestPrefix) }

func isHex(s string, size int) bool {
	return len(s) == 2*size && strings.Trim(s, "0123456789abcdef") == ""
}
