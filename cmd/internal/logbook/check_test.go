package logbook

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

func TestCheckState(t *testing.T) {
	// newState returns a state directory with an empty log, and that log's checkpoint.
	newState := func() (dir, checkpoint string) {
		s, err := store.Create(filepath.Join(t.TempDir(), "state"))
		receipttest.Check(t, err)
		log, err := local.Create(s.LogDir())
		receipttest.Check(t, err)
		c, err := log.Checkpoint()
		receipttest.Check(t, err)
		checkpoint = filepath.Join(t.TempDir(), "checkpoint")
		receipttest.Check(t, os.WriteFile(checkpoint, []byte(c.Note), 0o600))
		return s.Dir(), checkpoint
	}
	state, own := newState()
	_, foreign := newState()
	for name, c := range map[string]struct {
		since             []string
		extends, problems int
		fails             bool
	}{
		"alone":          {},
		"its own":        {since: []string{own}, extends: 1},
		"another log's":  {since: []string{foreign, own}, extends: 1, problems: 1},
		"a missing file": {since: []string{own + ".gone"}, fails: true},
	} {
		a, err := CheckState(state, c.since)
		if (err != nil) != c.fails || len(a.Extends) != c.extends || len(a.Problems) != c.problems || (a.Checkpoint.Note == "") != c.fails {
			t.Errorf("%s: %+v, %v", name, a, err)
		}
	}
}
