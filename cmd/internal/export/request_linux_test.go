package export

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/corpus"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

func TestWhatARequestSelects(t *testing.T) {
	c := corpus.New(t, 1)
	t.Chdir(t.TempDir())
	_, err := store.GenerateKey("key")
	receipttest.Check(t, err)
	other := receipttest.Sign(t, receipttest.Run{Options: receipttest.Isolated}.Execution(t), "alice")
	receipttest.Check(t, os.WriteFile("run.json", receipttest.Marshal(t, other), 0o600))
	receipttest.Check(t, os.WriteFile("bad.json", []byte("{}"), 0o600))
	state, loose := storeOf(t, c, []int{1, 2}).Dir(), []string{"run.json"}
	for name, test := range map[string]struct {
		Request
		receipts int
		refusal  string
	}{
		"the store":           {Request{State: state, Key: "key"}, 2, ""},
		"files instead":       {Request{State: state, Key: "key", Loose: loose}, 1, ""},
		"both":                {Request{State: state, Key: "key", Loose: loose, WithStore: true}, 3, ""},
		"files need no state": {Request{State: "none", Key: "key", Loose: loose}, 1, ""},
		"but they need a key": {Request{State: "none", Loose: loose}, 0, "there is no key to sign the archive with"},
		"one bad file":        {Request{Key: "key", Loose: []string{"run.json", "bad.json"}}, 0, "bad.json: not a valid receipt"},
	} {
		test.Output = name + ".zip"
		result, _, err := test.Write(day(30))
		_, absent := os.Stat(test.Output)
		if refused := test.refusal != ""; result.Receipts != test.receipts || (err != nil) != refused || (absent != nil) != refused ||
			refused && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: %d receipts, %v; the archive: %v", name, result.Receipts, err, absent)
		}
	}
}
