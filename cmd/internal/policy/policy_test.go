package policy

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
)

func TestVerifier(t *testing.T) {
	t.Chdir(t.TempDir())
	receipttest.Check(t, os.WriteFile("app", []byte("built"), 0o600))
	receipttest.Check(t, os.WriteFile("other", nil, 0o600))
	signed := receipttest.Marshal(t, receipttest.Sign(t, receipttest.Run{Options: receipttest.Isolated}.Execution(t), "alice",
		receipt.Subject{Name: "app", Digest: canon.DigestOf([]byte("built"))}))
	alice := []string{receipttest.Public("alice")}
	for _, c := range []struct {
		Request
		status  verify.Status
		refusal string
	}{
		{Request: Request{NoProfile: true, Keys: alice, Subjects: []string{"app"}}, status: verify.Pass},
		{Request: Request{NoProfile: true, Keys: alice, Subjects: []string{"other"}}, status: verify.OffProfile},
		{Request: Request{NoProfile: true, Keys: alice, Labels: map[string]string{"a": "b"}}, status: verify.OffProfile},
		{Request: Request{Profile: "preset:strict", Keys: alice}, status: verify.OffProfile},
		{Request: Request{NoProfile: true, Keys: []string{receipttest.Public("bob")}}, status: verify.NotAuthentic},
		{Request: Request{Keys: alice}, refusal: "cannot read the profile"},
		{Request: Request{NoProfile: true}, refusal: "give the signer's public key"},
		{Request: Request{NoProfile: true, Keys: alice, Subjects: []string{"."}}, refusal: "not a regular file"},
	} {
		v, err := c.Verifier()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v: %v", c, err)
		} else if err == nil && v.Verify(signed).Status != c.status {
			t.Errorf("%+v: got %v", c, v.Verify(signed).Status)
		}
	}
}
