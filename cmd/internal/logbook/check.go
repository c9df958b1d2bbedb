package logbook

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// ReadCheckpoint returns a checkpoint's file as the log wrote it, undoing what
// mail, editors and PowerShell do to text. It verifies nothing.
func ReadCheckpoint(name string) (string, error) {
	data, err := smallfile.Read(name, 4*transparency.MaxCheckpointSize)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	var note strings.Builder
	for line := range strings.Lines(strings.TrimSpace(string(data))) {
		note.WriteString(strings.TrimSpace(line) + "\n")
	}
	return note.String(), nil
}

// Extends checks that log extends note, the checkpoint read from file.
func Extends(log *local.Log, note, file string) (transparency.Checkpoint, error) {
	old, err := transparency.OpenCheckpoint(note, []transparency.Log{log.Public()})
	if errors.Is(err, transparency.ErrUnknownLog) {
		return old, fmt.Errorf("%s was not signed by this log's key: it is another log's, or this one was replaced", file)
	} else if err != nil {
		return old, fmt.Errorf("%s: %w", file, err)
	}
	return old, contradicted(log.Extends(old), file)
}

// An Audit is the result of [Check].
type Audit struct {
	Checkpoint transparency.Checkpoint
	Proven     int     // receipts whose proof holds, under a checkpoint that the log extends
	Unlogged   int     // receipts with no proof from this log
	Problems   []error // one for each other receipt
	// Missing is the least number of the log's entries whose receipts are gone.
	Missing int64
}

// Check recomputes log's tree, and holds it against the proof in every receipt
// of s. Only those can show that the log's files were all put back together.
func Check(s *store.Store, log *local.Log) (Audit, error) {
	checkpoint, err := log.Check()
	if err != nil {
		return Audit{}, err
	}
	sequences, err := s.Sequences()
	if err != nil {
		return Audit{}, err
	}
	signers, err := s.Signers()
	if err != nil {
		return Audit{}, err
	}
	indexes, results := make([]int64, len(sequences)), make([]error, len(sequences))
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for first := range workers {
		wg.Go(func() {
			for i := first; i < len(sequences); i += workers {
				indexes[i], results[i] = checkReceipt(s, log, signers, sequences[i])
			}
		})
	}
	wg.Wait()
	audit := Audit{Checkpoint: checkpoint}
	held := map[int64]bool{} // A copy of one receipt must not stand in for another.
	for i, err := range results {
		switch {
		case err == nil:
			audit.Proven++
			if indexes[i] < checkpoint.Size { // A later one was logged during the check.
				held[indexes[i]] = true
			}
		case errors.Is(err, errUnlogged):
			audit.Unlogged++
		default:
			audit.Problems = append(audit.Problems, err)
		}
	}
	audit.Missing = max(0, checkpoint.Size-int64(len(held)+audit.Unlogged+len(audit.Problems)))
	return audit, nil
}

var errUnlogged = errors.New("no proof from this log")

func checkReceipt(s *store.Store, log *local.Log, signers []ed25519.PublicKey, n uint64) (index int64, err error) {
	b, err := s.Read(n)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(b.LogEntries, log.Public().Issued)
	if i < 0 {
		return 0, errUnlogged
	}
	_, key, err := b.Open(signers)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.Path(n), err)
	}
	in, err := transparency.Verify(b.LogEntries[i], b.Signed(key), []transparency.Log{log.Public()})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", s.Path(n), err)
	}
	return in.Index, contradicted(log.Extends(in.Checkpoint), s.Path(n))
}
