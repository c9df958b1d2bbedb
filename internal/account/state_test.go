package account

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

// No slip before the line that names a key keeps that key from being protected.
func FuzzConfiguredKeys(f *testing.F) {
	for _, seed := range []string{"log: true", "labels: {a: [b", "key: other", "\tlog: 'a", "log: true\n---", "log: true\n...", "{log: true}"} {
		f.Add(seed)
	}
	receipttest.InMemory(f)
	name := filepath.Join(f.TempDir(), "config.yaml")
	f.Fuzz(func(t *testing.T, before string) {
		before = before[:min(len(before), MaxConfigSize/2)]
		receipttest.Check(t, os.WriteFile(name, []byte(before+"\nkey: /k\n"), 0o600))
		if keys := configuredKeys(name, func(data []byte) ([]byte, error) { return data, nil }); !slices.Contains(keys, "/k") {
			t.Errorf("after %q, the keys are %q", before, keys)
		}
	})
}
