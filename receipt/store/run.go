package store

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
)

// ErrRunning reports a run that another process or [Run] holds.
var ErrRunning = errors.New("the run is still in progress")

// A Run is the sole right to replace one receipt. It lasts until it is closed or
// its process dies.
type Run struct {
	// Sequence is the receipt's number.
	Sequence uint64

	store *Store
	// lock is the sequence file. Byte 0 is locked while a number is given out,
	// and byte n for as long as run n is held.
	lock *os.File
}

func (s *Store) openLock() (*os.File, error) {
	return os.OpenFile(s.path(sequenceFile), os.O_RDWR|os.O_CREATE, 0o600)
}

// Begin durably stores what sign returns for the next sequence number. If it
// fails, or the process is killed before then, the number stays unused.
func (s *Store) Begin(signer ed25519.PublicKey, sign func(sequence uint64) (*receipt.Bundle, error)) (*Run, error) {
	// People clear out old receipts by removing their directory.
	if err := cmp.Or(s.rememberSigner(signer), os.MkdirAll(s.path(receiptsDir), 0o700)); err != nil {
		return nil, err
	}
	lock, err := s.openLock()
	if err != nil {
		return nil, err
	}
	r := &Run{store: s, lock: lock}
	if err := r.begin(sign); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Run) begin(sign func(uint64) (*receipt.Bundle, error)) error {
	if err := lockByte(r.lock, 0, true); err != nil {
		return err
	}
	counter, err := io.ReadAll(io.LimitReader(r.lock, 64))
	if err != nil {
		return err
	}
	last, err := r.store.lastSince(counter)
	if err != nil {
		return err
	}
	r.Sequence = last + 1
	if err := lockByte(r.lock, r.Sequence, true); err != nil {
		return err
	}
	b, err := sign(r.Sequence)
	if err != nil {
		return err
	}
	data, err := b.Marshal()
	if err != nil {
		return err
	}
	if err := durable.CreateFile(r.store.Path(r.Sequence), data, 0o600); err != nil {
		return err
	}
	// The receipt now holds its number, so a counter that lags does no harm.
	_, _ = r.lock.WriteAt(fmt.Appendf(nil, "%020d\n", r.Sequence), 0)
	return unlockByte(r.lock, 0)
}

// Claim takes hold of an earlier run, to add a proof to its receipt. It fails
// with [ErrRunning] while the run's wrapper is alive.
func (s *Store) Claim(sequence uint64) (*Run, error) {
	lock, err := s.openLock()
	if err != nil {
		return nil, err
	}
	if err := lockByte(lock, sequence, false); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Run{Sequence: sequence, store: s, lock: lock}, nil
}

// Replace durably makes b the run's receipt.
func (r *Run) Replace(b *receipt.Bundle) error {
	data, err := b.Marshal()
	if err != nil {
		return err
	}
	return durable.ReplaceFile(r.store.Path(r.Sequence), data, 0o600)
}

// Close lets go of the run.
func (r *Run) Close() error { return r.lock.Close() }
