package outfile

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

func TestWhatMayBeReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	receipttest.Check(t, os.MkdirAll("state/log", 0o700))
	_, err := store.GenerateKey("key")
	receipttest.Check(t, err)
	signed := receipttest.Marshal(t, receipttest.Sign(t, receipttest.Run{Options: receipttest.Isolated}.Execution(t), "alice"))
	for name, data := range map[string][]byte{"run.json": signed, "input": nil, "notes": []byte("old")} {
		receipttest.Check(t, os.WriteFile(name, data, 0o600))
	}
	read := []string{"./input"}
	for _, c := range []struct{ output, asReport, asReceipt, asProfile string }{
		{"new", "", "", ""},
		{"notes", "", "", ""},
		{"key", "a private key", "a private key", "a private key"},
		{"run.json", "a receipt", "", "a receipt"},
		{"input", "being read", "being read", ""},
		{"state", "not a regular file", "", ""},
		{"state/log/new", "in the state directory", "", ""},
		{"state/../new", "", "", ""},
	} {
		check := func(kind string, err error, want string) {
			if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("%s for %s: got %v, want %q", c.output, kind, err, want)
			}
		}
		check("a report", Check(c.output, "state", read), c.asReport)
		check("a receipt", CheckReceipt(c.output, read), c.asReceipt)
		check("a profile", CheckProfile(c.output), c.asProfile)
	}
}
