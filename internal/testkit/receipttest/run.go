// Package receipttest makes receipts of runs that never happened, on any system
// and the same every time, for tests and test vectors.
package receipttest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// Isolated is a sound sandbox, to which a test adds mounts.
const Isolated = "--unshare-all --new-session --die-with-parent --ro-bind /usr /usr --dev /dev --proc /proc"

// Key returns the key of that name.
func Key(name string) ed25519.PrivateKey {
	seed := sha256.Sum256([]byte("receipt test key " + name))
	return ed25519.NewKeyFromSeed(seed[:])
}

// Public returns the public key of that name as an OpenSSH line.
func Public(name string) string { return receipt.AuthorizedKey(receipt.PublicKey(Key(name))) }

// A Run describes a run. Whatever is left out is that of the user alice, in
// /home/alice/project.
type Run struct {
	// Options are split at spaces, and Words follow them as they are.
	Options    string
	Words, Env []string

	Dir, Home, AccountHome string
	UID                    uint32
	// SealKey names the [Key] that seals values.
	SealKey string
	// Files holds what is on the host beside the directories that the run names.
	Files []canon.File
}

// Execution returns the record of r, which exited 0 and was not observed.
func (r Run) Execution(t testing.TB) *receipt.Execution {
	t.Helper()
	r.Home, r.UID = cmp.Or(r.Home, "/home/alice"), cmp.Or(r.UID, 1000)
	r.Dir = cmp.Or(r.Dir, path.Join(r.Home, "project"))
	args := slices.Concat(strings.Fields(r.Options), r.Words, []string{"make", "test"})
	host := Host(append([]string{r.Dir, r.Home, r.AccountHome}, args...), r.Files...)

	seal, err := canon.NewSealKey(Key(cmp.Or(r.SealKey, "alice")).Seed())
	Check(t, err)
	inv, err := canon.Parse(args, nil)
	Check(t, err)
	request, err := inv.Canonicalize(canon.Context{Env: r.Env, Dir: r.Dir, Host: host, Seal: seal})
	Check(t, err)
	hash, err := request.Sandbox.Hash()
	Check(t, err)

	started := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	return &receipt.Execution{
		Launch: receipt.Launch{
			Hash: hash, Sandbox: receipt.Sandbox{Sandbox: request.Sandbox}, Spelling: request.Spelling,
			User:      receipt.User{UID: r.UID, GID: r.UID, Home: r.Home, AccountHome: r.AccountHome},
			Workspace: canon.Escape(r.Dir), Watched: *host,
			Machine: receipt.Machine{Name: "laptop", Kernel: "6.12.0", Arch: "x86_64"},
			Bwrap:   receipt.Bwrap{Path: "/usr/bin/bwrap", Digest: canon.DigestOf([]byte("bwrap")), Version: "0.12.0"},
		},
		RunID: strings.Repeat("1", 32), StoreID: strings.Repeat("2", 32), Sequence: 1,
		Started: started, Finished: started.Add(time.Second),
		Outcome: receipt.Outcome{Kind: receipt.Exited, ExitCode: new(0)},
		Command: receipt.Command{Program: "make", Sealed: seal.SealCommand(inv.Command), SealKey: seal.ID()},
	}
}

// Host returns a host that has the given files, and a directory at each absolute
// path among words and above any of them.
func Host(words []string, files ...canon.File) *canon.Facts {
	all := map[string]canon.File{"/": {Path: "/", Type: canon.Directory}}
	for _, f := range files {
		words = append(words, path.Dir(f.Path))
	}
	for _, word := range words {
		for dir := path.Clean(canon.Escape(word)); path.IsAbs(dir) && dir != "/"; dir = path.Dir(dir) {
			all[dir] = canon.File{Path: dir, Type: canon.Directory}
		}
	}
	for _, f := range files {
		all[f.Path] = f
	}
	return &canon.Facts{
		Files:  slices.SortedFunc(maps.Values(all), func(a, b canon.File) int { return cmp.Compare(a.Path, b.Path) }),
		Mounts: []canon.Mount{{Point: "/", Type: "ext4", Device: "8:1", Root: "/"}},
	}
}

// Sign signs e with the [Key] of that name.
func Sign(t testing.TB, e *receipt.Execution, key string, files ...receipt.Subject) *receipt.Bundle {
	t.Helper()
	b, err := receipt.Sign(receipt.Statement{Subjects: append([]receipt.Subject{e.Subject()}, files...), Predicate: e}, Key(key))
	Check(t, err)
	return b
}

// Marshal returns b as a file.
func Marshal(t testing.TB, b *receipt.Bundle) []byte {
	t.Helper()
	data, err := b.Marshal()
	Check(t, err)
	return data
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// InToto is the payload type of a receipt.
const InToto = "application/vnd.in-toto+json"

// Envelope returns a bundle in which the [Key] of that name signs any payload.
func Envelope(payloadType string, payload []byte, key string) []byte {
	encode, id := base64.StdEncoding.EncodeToString, receipt.Fingerprint(receipt.PublicKey(Key(key)))
	return fmt.Appendf(nil, `{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","verificationMaterial":{"publicKey":{"hint":%q}},`+
		`"dsseEnvelope":{"payload":%q,"payloadType":%q,"signatures":[{"sig":%q,"keyid":%[1]q}]}}`+"\n",
		id, encode(payload), payloadType, encode(ed25519.Sign(Key(key), dsse.PAE(payloadType, payload))))
}
