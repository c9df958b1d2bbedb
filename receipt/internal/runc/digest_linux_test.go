package runc

import (
	"os"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
)

func TestDigestFollowsTheFile(t *testing.T) {
	t.Parallel()
	r, old := Runtime{Path: t.TempDir() + "/runc", Bundles: t.TempDir()}, time.Unix(1e9, 0)
	write := func(content string) {
		t.Helper()
		if err := os.WriteFile(r.Path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(r.Path, old, old); err != nil {
			t.Fatal(err)
		}
	}
	check := func(content string, kept int) {
		t.Helper()
		got, err := r.Digest()
		if entries, _ := os.ReadDir(r.Bundles); err != nil || got != canon.DigestOf([]byte(content)) || len(entries) < kept {
			t.Errorf("%s: got %s and %v, with %d kept", content, got, err, len(entries))
		}
	}
	write("one")
	check("one", 0)
	write("two")
	check("two", 0)
	time.Sleep(2100 * time.Millisecond) // until it is settled
	check("two", 1)
	check("two", 1)
	write("six")
	check("six", 1)
}
