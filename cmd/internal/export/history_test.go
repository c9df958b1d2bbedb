package export

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

// Pruning goes by the history, so a run must count as exported exactly if it lists that run.
func FuzzHistory(f *testing.F) {
	f.Add(`{"runs":[{"store_id":"ID","first":"4","last":"9"},{"store_id":"ID","first":"1","last":"2"}],"next":{"run":"10"}}`, uint32(2))
	receipttest.InMemory(f)
	s, err := store.Create(f.TempDir())
	receipttest.Check(f, err)
	f.Fuzz(func(t *testing.T, text string, n uint32) {
		data, run := []byte(strings.ReplaceAll(text, "ID", s.ID())), uint64(n)+1
		receipttest.Check(t, os.WriteFile(filepath.Join(s.Dir(), HistoryFile), data, 0o600))
		h, err := ReadHistory(s)
		if err != nil {
			return
		}
		var written History
		receipttest.Check(t, json.Unmarshal(data, &written))
		listed := slices.ContainsFunc(written.Runs, func(r receipt.Range) bool { return r.First <= run && run <= r.Last })
		if lacks := h.Lacks(receipt.Range{StoreID: s.ID(), First: run, Last: run}); listed == (len(lacks) > 0) {
			t.Errorf("of run %d, %s lacks %v", run, text, lacks)
		}
	})
}
