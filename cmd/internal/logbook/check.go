package logbook

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// An Audit is the result of [CheckState].
type Audit struct {
	Checkpoint transparency.Checkpoint
	Proven     int     // receipts whose proof holds, under a checkpoint that the log extends
	Unlogged   int     // receipts with no proof from this log
	Problems   []error // one for each other receipt, and each checkpoint that is not extended
	// Missing is the least number of the log's entries whose receipts are gone.
	Missing int64
	// Extends holds the earlier checkpoints that the log was proved to extend.
	Extends []Earlier
}

// An Earlier is a checkpoint that someone kept.
type Earlier struct {
	File string `json:"file"`
	Size int64  `json:"size"`
}

// CheckState audits the embedded log, and proves that it extends the checkpoint
// in each file of since. A broken log is a problem, and no error.
func CheckState(stateFlag string, since []string) (Audit, error) {
	audit, err := checkState(stateFlag, since)
	if IsBroken(err) {
		return Audit{Problems: []error{err}}, nil
	}
	return audit, err
}

func checkState(stateFlag string, since []string) (Audit, error) {
	s, log, err := Open(stateFlag)
	if err != nil {
		return Audit{}, err
	}
	var (
		extended []Earlier
		problems []error
	)
	for _, file := range since {
		note, err := readCheckpoint(file)
		if err != nil {
			return Audit{}, err
		}
		if old, err := extends(log, note, file); err != nil {
			problems = append(problems, err)
		} else {
			extended = append(extended, Earlier{file, old.Size})
		}
	}
	audit, err := checkStore(s, log)
	audit.Extends, audit.Problems = extended, append(problems, audit.Problems...)
	return audit, err
}

// checkStore recomputes log's tree, and holds it against the proof in every receipt
// of s. Only those can show that the log's files were all put back together.
func checkStore(s *store.Store, log *local.Log) (Audit, error) {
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
