package receipttest

import (
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency"
)

// Log returns the log that has the [Key] of that name.
func Log(name string) transparency.Log {
	return transparency.Log{Name: name, Key: receipt.PublicKey(Key(name))}
}

// Logged returns b with a proof that it is the second of two entries in the
// [Log] of that name, in the form of Rekor v1. The log signs at, unless it is zero.
func Logged(t testing.TB, b *receipt.Bundle, signer, log string, at time.Time) *receipt.Bundle {
	t.Helper()
	encode := base64.StdEncoding.EncodeToString
	s := b.Signed(receipt.PublicKey(Key(signer)))
	pem, err := receipt.MarshalPublicKey(s.Key)
	Check(t, err)
	body := fmt.Appendf(nil, `{"apiVersion":"0.0.1","kind":"dsse","spec":{"envelopeHash":{"algorithm":"sha256","value":"%x"},`+
		`"payloadHash":{"algorithm":"sha256","value":"%x"},"signatures":[{"signature":"%s","verifier":"%s"}]}}`,
		sha256.Sum256(nil), sha256.Sum256(s.Payload), encode(s.Signature), encode(pem))

	der, err := x509.MarshalPKIXPublicKey(Log(log).Key)
	Check(t, err)
	id, first := sha256.Sum256(der), tlog.RecordHash([]byte("first"))
	root := tlog.NodeHash(first, tlog.RecordHash(body))
	note := fmt.Sprintf("%s - 1\n2\n%s\n", log, root)
	note += fmt.Sprintf("\n— %s %s\n", log, encode(append(id[:4:4], ed25519.Sign(Key(log), []byte(note))...)))

	entry := transparency.Entry{
		LogIndex: 1, LogID: transparency.LogID{KeyID: id[:]}, KindVersion: transparency.KindVersion{Kind: "dsse", Version: "0.0.1"},
		InclusionProof: transparency.InclusionProof{
			LogIndex: 1, RootHash: root, TreeSize: 2, Hashes: [][sha256.Size]byte{first}, Checkpoint: transparency.SignedNote{Envelope: note},
		},
		CanonicalizedBody: body,
	}
	if !at.IsZero() {
		promise := fmt.Appendf(nil, `{"body":"%s","integratedTime":%d,"logID":"%x","logIndex":1}`, encode(body), at.Unix(), id)
		entry.IntegratedTime = at.Unix()
		entry.InclusionPromise = &transparency.InclusionPromise{SignedEntryTimestamp: ed25519.Sign(Key(log), promise)}
	}
	logged := *b
	logged.LogEntries = append(b.LogEntries[:len(b.LogEntries):len(b.LogEntries)], entry)
	return &logged
}
