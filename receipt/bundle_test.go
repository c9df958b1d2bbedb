package receipt_test

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/secure-systems-lab/go-securesystemslib/signerverifier"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func publicKeys(names ...string) (keys []ed25519.PublicKey) {
	for _, name := range names {
		keys = append(keys, receipt.PublicKey(receipttest.Key(name)))
	}
	return keys
}

func sampleBundle(t testing.TB) *receipt.Bundle {
	e := receipttest.Run{Options: receipttest.Isolated, Env: []string{"A=1", "PATH=/\xff"}}.Execution(t)
	return receipttest.Logged(t, receipttest.Sign(t, e, "alice"), "alice", "log", time.Time{})
}

func TestOpen(t *testing.T) {
	signed := sampleBundle(t)
	file := jsontext.Value(receipttest.Marshal(t, signed))
	receipttest.Check(t, file.Format(jsontext.WithIndent("\t"), jsontext.ReorderRawObjects(true)))
	for _, saved := range asPeopleSaveIt(string(bytes.ReplaceAll(file, []byte("—"), []byte(`\u2014`)))) {
		b, err := receipt.Parse([]byte(saved))
		receipttest.Check(t, err)
		s, key, err := b.Open(publicKeys("bob", "alice"))
		receipttest.Check(t, err)
		again, err := receipt.Sign(*s, receipttest.Key("alice"))
		receipttest.Check(t, err)
		if !key.Equal(publicKeys("alice")[0]) || again.Digest() != signed.Digest() {
			t.Error("the statement or its signer changed on the way")
		}
	}
	for _, keys := range [][]ed25519.PublicKey{nil, {nil}, publicKeys("bob")} {
		s, _, err := signed.Open(keys)
		if e, ok := errors.AsType[*receipt.UnknownSignerError](err); s != nil || !ok || e.Fingerprint != receipt.Fingerprint(publicKeys("alice")[0]) {
			t.Errorf("with the keys %x: %v", keys, err)
		}
	}
}

func TestEnvelopeIsDSSE(t *testing.T) {
	var bundle struct {
		Envelope dsse.Envelope `json:"dsseEnvelope"`
	}
	receipttest.Check(t, json.Unmarshal(receipttest.Marshal(t, sampleBundle(t)), &bundle))
	for name, accepted := range map[string]bool{"alice": true, "bob": false} {
		pem, err := receipt.MarshalPublicKey(publicKeys(name)[0])
		receipttest.Check(t, err)
		key, err := signerverifier.LoadKey(pem)
		receipttest.Check(t, err)
		key.KeyID = "" // so that the library derives the id that cosign expects
		verifier, err := signerverifier.NewED25519SignerVerifierFromSSLibKey(key)
		receipttest.Check(t, err)
		envelopes, err := dsse.NewEnvelopeVerifier(verifier)
		receipttest.Check(t, err)
		if _, err := envelopes.Verify(t.Context(), &bundle.Envelope); accepted != (err == nil) {
			t.Errorf("with the key of %s: %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	file := receipttest.Marshal(f, sampleBundle(f))
	for _, seed := range [][]byte{file, file[:100], []byte("null"), []byte("\xff\xfe{"), bytes.Repeat([]byte("["), 20000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := receipt.Parse(data)
		if err != nil {
			return
		}
		again, err := receipt.Parse(receipttest.Marshal(t, b))
		if err != nil || again.Digest() != b.Digest() || len(again.LogEntries) != len(b.LogEntries) {
			t.Errorf("the bundle did not survive a round trip: %v", err)
		}
	})
}

func FuzzStatement(f *testing.F) {
	sample := sampleBundle(f)
	file, payload := receipttest.Marshal(f, sample), sample.Signed(nil).Payload
	f.Add(payload)
	f.Add([]byte("{}"))
	encode := func(data []byte) []byte { return base64.StdEncoding.AppendEncode(nil, data) }
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := receipt.Parse(bytes.Replace(file, encode(payload), encode(data), 1))
		receipttest.Check(t, err)
		s, err := b.Unverified()
		if e, ok := predicate(s).(*receipt.Execution); err == nil && ok {
			if hash, err := e.Sandbox.Hash(); err != nil || hash != e.Hash || hash != s.Subjects[0].Digest {
				t.Errorf("accepted a statement whose sandbox hashes to %s, not %s: %v", hash, e.Hash, err)
			}
		}
	})
}

func predicate(s *receipt.Statement) receipt.Predicate {
	if s == nil {
		return nil
	}
	return s.Predicate
}
