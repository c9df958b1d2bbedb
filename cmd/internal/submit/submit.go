// Package submit sends receipts to a Rekor server, and writes each proof back
// into its receipt. The receipts are the only record of progress, so a
// submission that stopped resumes by being run again.
package submit

import (
	"context"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/rekor"
)

// A Job sends receipts to one server.
type Job struct {
	Client *rekor.Client
	// Store may be nil. Its keys count too, and its live runs are left alone.
	Store *store.Store
	// A receipt is sent only if one of these signed it. Rekor v2 needs the private key.
	Signers []ed25519.PublicKey
	Keys    []ed25519.PrivateKey
	// Parallel is how many are in flight at once.
	Parallel int
	// Progress is called after each receipt, by one goroutine at a time.
	Progress func(done, total int)

	// turns has a mutex for each sequence number, so that of two copies of one
	// receipt the second does not take the first's claim for a live wrapper's.
	turns *sync.Map
}

// A serverError would recur with every other receipt.
type serverError struct{ error }

// Run submits files, or the whole store if there are none. It carries on past a
// bad receipt, and stops with an error when the server fails or ctx ends.
func (j Job) Run(ctx context.Context, files []string) (logbook.Tally, error) {
	if len(files) == 0 {
		sequences, err := j.Store.Sequences()
		if err != nil {
			return logbook.Tally{}, err
		}
		for _, n := range sequences {
			files = append(files, j.Store.Path(n))
		}
	}
	if err := j.gatherKeys(); err != nil {
		return logbook.Tally{}, err
	}
	j.turns = new(sync.Map)
	return j.submitAll(ctx, files)
}

func (j *Job) gatherKeys() error {
	if j.Store != nil {
		signers, err := j.Store.Signers()
		if err != nil {
			return err
		}
		j.Signers = append(signers, j.Signers...)
		if key, err := j.Store.Key(); err == nil {
			j.Keys = append([]ed25519.PrivateKey{key}, j.Keys...)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, key := range j.Keys {
		j.Signers = append(slices.Clip(j.Signers), receipt.PublicKey(key))
	}
	return nil
}

func (j Job) submitAll(ctx context.Context, files []string) (logbook.Tally, error) {
	var mu sync.Mutex
	var tally logbook.Tally
	done := 0
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(j.Parallel)
	for _, file := range files {
		if running.Err() != nil {
			break
		}
		group.Go(func() error {
			added, err := j.submit(running, file)
			if failure, ok := errors.AsType[serverError](err); ok {
				return failure.error
			}
			mu.Lock()
			defer mu.Unlock()
			switch {
			case err != nil:
				tally.Fail(err)
			case added:
				tally.Added++
			default:
				tally.Already++
			}
			done++
			j.Progress(done, len(files))
			return nil
		})
	}
	err := group.Wait()
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	return tally, err
}

func (j Job) submit(ctx context.Context, file string) (added bool, err error) {
	r, err := j.read(file)
	if err != nil || j.proven(r) {
		return false, err
	}
	// A wrapper replaces its receipt, and its copy, when the command ends.
	if e, ok := r.statement.Predicate.(*receipt.Execution); ok && j.Store != nil && e.StoreID == j.Store.ID() {
		turn, _ := j.turns.LoadOrStore(e.Sequence, new(sync.Mutex))
		turn.(*sync.Mutex).Lock()
		defer turn.(*sync.Mutex).Unlock()
		run, err := j.Store.Claim(e.Sequence)
		if err != nil {
			return false, err
		}
		defer run.Close() //nolint:errcheck // It only releases a lock.
		if r, err = j.read(file); err != nil || j.proven(r) {
			return false, err
		}
	}
	entry, err := j.Client.Submit(ctx, r.signed, j.privateKey(r.signed.Key))
	if errors.Is(err, rekor.ErrRejected) {
		return false, fmt.Errorf("%s: %w", file, err)
	} else if err != nil {
		return false, serverError{err}
	}
	if err := logbook.Attach(r.bundle, j.Client.Log(), entry); err != nil {
		return false, fmt.Errorf("%s: %w", file, err)
	}
	data, err := r.bundle.Marshal()
	if err != nil {
		return false, err
	}
	return true, durable.ReplaceFile(file, data, r.mode)
}

// An opened receipt is one that a trusted key signed.
type opened struct {
	bundle    *receipt.Bundle
	statement *receipt.Statement
	signed    transparency.Signed
	mode      fs.FileMode
}

func (j Job) read(file string) (opened, error) {
	// A sandboxed command may have left a symlink or a FIFO there.
	info, err := os.Lstat(file)
	if err != nil {
		return opened{}, err
	}
	if !info.Mode().IsRegular() {
		return opened{}, fmt.Errorf("%s is not a regular file: name each receipt itself", file)
	}
	data, err := smallfile.Read(file, receipt.MaxSize)
	if err != nil {
		return opened{}, err
	}
	b, err := receipt.Parse(data)
	if err != nil {
		return opened{}, fmt.Errorf("%s: %w", file, err)
	}
	statement, key, err := b.Open(j.Signers)
	if _, unknown := errors.AsType[*receipt.UnknownSignerError](err); unknown {
		return opened{}, fmt.Errorf("%s: %w: give that key with --key", file, err)
	} else if err != nil {
		return opened{}, fmt.Errorf("%s: %w", file, err)
	}
	return opened{b, statement, b.Signed(key), info.Mode().Perm()}, nil
}

func (j Job) proven(r opened) bool {
	return slices.ContainsFunc(r.bundle.LogEntries, func(e transparency.Entry) bool {
		_, err := transparency.Verify(e, r.signed, []transparency.Log{j.Client.Log()})
		return err == nil
	})
}

func (j Job) privateKey(public ed25519.PublicKey) crypto.Signer {
	for _, key := range j.Keys {
		if public.Equal(key.Public()) {
			return key
		}
	}
	return nil
}
