package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// The backlog has an empty file for each run that found the log busy, named for
// the run's number and the log's size before it. It is only a reminder:
// `receipt log submit` needs none.
const (
	backlogDir  = "backlog"
	backlogName = "%d-%d"
	// maxCatchUp bounds what one run does for others.
	maxCatchUp = 16
)

func postpone(s *store.Store, sequence uint64, logSize int64) {
	dir := filepath.Join(s.Dir(), backlogDir)
	if os.MkdirAll(dir, 0o700) == nil {
		_ = os.WriteFile(filepath.Join(dir, fmt.Sprintf(backlogName, sequence, logSize)), nil, 0o600)
	}
}

// catchUp logs what earlier runs postponed. Each gets one try at a log that is free.
func catchUp(s *store.Store, log *local.Log) {
	dir, err := os.Open(filepath.Join(s.Dir(), backlogDir))
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(maxCatchUp)
	for _, name := range names {
		var sequence uint64
		var logSize int64
		if _, err := fmt.Sscanf(name, backlogName, &sequence, &logSize); err != nil {
			continue
		}
		if err := logEarlier(s, log, sequence, logSize); errors.Is(err, local.ErrBusy) {
			return
		} else if !errors.Is(err, store.ErrRunning) {
			_ = os.Remove(filepath.Join(dir.Name(), name))
		}
	}
}

func logEarlier(s *store.Store, log *local.Log, sequence uint64, logSize int64) error {
	run, err := s.Claim(sequence)
	if err != nil {
		return err
	}
	defer run.Close() //nolint:errcheck // It only releases a lock.
	b, err := s.Read(sequence)
	if err != nil || slices.ContainsFunc(b.LogEntries, log.Public().Issued) || len(b.LogEntries) >= receipt.MaxLogEntries {
		return err
	}
	signers, err := s.Signers()
	if err != nil {
		return err
	}
	_, key, err := b.Open(signers)
	if err != nil {
		return err
	}
	entry, err := log.AppendOnce(b.Signed(key), logSize)
	if err != nil {
		return err
	}
	b.LogEntries = append(b.LogEntries, entry)
	return run.Replace(b)
}
