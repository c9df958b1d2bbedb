package runc

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt/internal/stamp"
)

// Digest returns that of the runtime's file. Hashing runc takes longer than all the rest of a
// receipt, so the result is kept beside the bundles, as a symlink that is named after the file's status.
func (r Runtime) Digest() (canon.Digest, error) {
	f, err := os.Open(r.Path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var st unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &st); err != nil {
		return "", err
	}
	kept := r.Bundles + "/.digest-" + canon.DigestOf(fmt.Append(nil, stamp.Of(&st))).Hex()
	if target, err := os.Readlink(kept); err == nil && canon.Digest(target).Valid() {
		return canon.Digest(target), nil
	}
	h, lasts := sha256.New(), stamp.Of(&st).IsSettled()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	digest := fmt.Sprintf("sha256:%x", h.Sum(nil))
	if lasts {
		_ = os.Symlink(digest, kept) // Else the next container hashes it again.
	}
	return canon.Digest(digest), nil
}
