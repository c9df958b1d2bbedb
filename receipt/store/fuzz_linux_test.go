package store_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

// FuzzFiles puts any bytes in one of the files from which a store works out where it stands.
// A run may then be refused, but it never takes the number of another.
func FuzzFiles(f *testing.F) {
	names := []string{"settled", "index", "sequence", "closed", "receipt.key", "receipts/.receipt-final-2", "records/prune-00000001.json"}
	receipttest.InMemory(f)
	model := f.TempDir()
	for range 2 {
		if _, r, err := begin(model); err != nil || r.Close() != nil {
			f.Fatal(err)
		}
	}
	for i, name := range names {
		data, _ := os.ReadFile(filepath.Join(model, name))
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		dir := t.TempDir()
		name := filepath.Join(dir, names[int(which)%len(names)])
		must(t, os.CopyFS(dir, os.DirFS(model)))
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, data, 0o600))
		s, r, err := begin(dir)
		if err != nil {
			return
		}
		must(t, r.Close())
		if last, err := s.Last(); err != nil || r.Sequence <= 2 || last != r.Sequence {
			t.Errorf("the run after 2 is %d, and the last is %d: %v", r.Sequence, last, err)
		}
	})
}
