package receipt_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// keyFiles returns alice's key as private and public files in each format.
func keyFiles(t testing.TB) (private, public []string) {
	key := receipttest.Key("alice")
	pkcs8, err := receipt.MarshalPrivateKey(key)
	receipttest.Check(t, err)
	openssh, err := ssh.MarshalPrivateKey(key, "alice@laptop")
	receipttest.Check(t, err)
	pkix, err := receipt.MarshalPublicKey(receipt.PublicKey(key))
	receipttest.Check(t, err)
	return []string{string(pkcs8), string(pem.EncodeToMemory(openssh))}, []string{string(pkix), receipttest.Public("alice") + " a comment\n"}
}

func asPeopleSaveIt(file string) []string {
	wide := "\xff\xfe"
	for _, b := range []byte(file) {
		wide += string([]byte{b, 0})
	}
	return []string{file, wide, "\ufeff" + file, strings.TrimSpace(file), strings.ReplaceAll(file, "\n", "\r\n"), "\n  " + strings.ReplaceAll(file, "\n", " \n  ")}
}

func TestKeyFormats(t *testing.T) {
	want := receipttest.Key("alice")
	private, public := keyFiles(t)
	for i := range private {
		for _, file := range asPeopleSaveIt(private[i]) {
			if key, err := receipt.ParsePrivateKey([]byte(file)); err != nil || !key.Equal(want) {
				t.Errorf("%q: %v", file, err)
			}
		}
		for _, file := range asPeopleSaveIt(public[i]) {
			if key, err := receipt.ParsePublicKey([]byte(file)); err != nil || !key.Equal(want.Public()) {
				t.Errorf("%q: %v", file, err)
			}
		}
	}
}

func TestBadKeys(t *testing.T) {
	private, public := keyFiles(t)
	other, err := ecdsa.GenerateKey(elliptic.P256(), nil)
	receipttest.Check(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(other)
	receipttest.Check(t, err)
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(receipttest.Key("alice"), "", []byte("phrase"))
	receipttest.Check(t, err)
	secret := strings.Split(private[0], "\n")[1]

	for file, message := range map[string]string{
		"":                      "the key is empty",
		public[0]:               "this is a public key",
		public[1]:               "this is a public key",
		private[0] + private[1]: "more than one key",
		strings.ReplaceAll(private[0], "\n", " "):                               "line breaks were lost",
		strings.Replace(private[0], "MC4", "MC8", 1):                            "damaged",
		string(pem.EncodeToMemory(locked)):                                      "passphrase",
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})): "not Ed25519",
		strings.Repeat("x", receipt.MaxKeySize+1):                               "larger than",
	} {
		if _, err := receipt.ParsePrivateKey([]byte(file)); err == nil || !strings.Contains(err.Error(), message) || strings.Contains(err.Error(), secret[30:]) {
			t.Errorf("%.60q: got %v, want %q", file, err, message)
		}
	}
	for file, message := range map[string]string{
		"\n": "the key is empty", "junk": "not a public key", private[0]: "this is a private key", private[1]: "this is a private key",
		public[0] + public[0]: "more than one key", public[1] + public[1]: "more than one key", public[0] + public[1]: "more than one key",
	} {
		if _, err := receipt.ParsePublicKey([]byte(file)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%.60q: got %v, want %q", file, err, message)
		}
	}
}

func FuzzKeys(f *testing.F) {
	private, public := keyFiles(f)
	for _, file := range append(private, public...) {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if key, err := receipt.ParsePublicKey(data); err == nil {
			again, err := receipt.ParsePublicKey([]byte(receipt.AuthorizedKey(key)))
			if err != nil || !bytes.Equal(key, again) {
				t.Errorf("the public key did not survive a round trip: %v", err)
			}
		}
		if key, err := receipt.ParsePrivateKey(data); err == nil {
			file, _ := receipt.MarshalPrivateKey(key)
			if again, err := receipt.ParsePrivateKey(file); err != nil || !key.Equal(again) {
				t.Errorf("the private key did not survive a round trip: %v", err)
			}
		}
	})
}
