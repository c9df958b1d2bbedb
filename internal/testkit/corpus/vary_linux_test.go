package corpus

import (
	"bytes"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestAgentsShareNoHashAndNoDirectory(t *testing.T) {
	const total = 300
	c, hashes := NewAgents(t, 1), map[canon.Digest]bool{}
	for i, b := range c.Receipts(1, total, total) {
		s, err := b.Unverified()
		c.must(err)
		e := s.Predicate.(*receipt.Execution)
		if hashes[e.Hash] || e.Sequence != uint64(i+1) || bytes.Contains(b.Signed(nil).Payload, []byte(scratchName)) {
			t.Fatalf("run %d is out of place, or has another's hash or directory:\n%s", i+1, b.Signed(nil).Payload)
		}
		hashes[e.Hash] = true
	}
}
