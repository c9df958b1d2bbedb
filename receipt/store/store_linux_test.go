package store_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// begin may be called from any goroutine. The store never looks inside a bundle.
func begin(dir string) (*store.Store, *store.Run, error) {
	s, err := store.Create(dir)
	if err != nil {
		return nil, nil, err
	}
	key, err := s.CreateKey()
	if err != nil {
		return nil, nil, err
	}
	r, err := s.Begin(receipt.PublicKey(key), func(uint64) (*receipt.Bundle, error) { return new(receipt.Bundle), nil })
	return s, r, err
}

func next(t *testing.T, dir string) (*store.Store, uint64) {
	t.Helper()
	s, r, err := begin(dir)
	must(t, err)
	must(t, r.Close())
	return s, r.Sequence
}

func TestFirstUsesShareOneKeyAndSequence(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	var wg sync.WaitGroup
	for range 32 {
		wg.Go(func() {
			if _, r, err := begin(dir); err != nil || r.Close() != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	s, last := next(t, dir)
	all, err := s.Sequences()
	must(t, err)
	signers, err := s.Signers()
	if err != nil || last != 33 || len(all) != 33 || len(signers) != 1 {
		t.Errorf("%d receipts up to %d, by %d signers: %v", len(all), last, len(signers), err)
	}
}

func TestNumbersAreNeverReusedOrSkipped(t *testing.T) {
	dir := t.TempDir()
	s, _ := next(t, dir)
	counter := filepath.Join(dir, "sequence")
	key, err := s.Key()
	must(t, err)
	for i, accident := range []func() error{
		func() error { return os.WriteFile(counter, []byte("0\n"), 0o600) },
		func() error { return os.WriteFile(counter, make([]byte, 21), 0o600) },
		func() error { return os.Remove(counter) },
		func() error { return os.Remove(s.Path(4)) },
		func() error {
			failure := errors.New("cannot sign")
			if _, err := s.Begin(receipt.PublicKey(key), func(uint64) (*receipt.Bundle, error) { return nil, failure }); !errors.Is(err, failure) {
				return errors.Join(errors.New("Begin did not fail as it should"), err)
			}
			return nil
		},
	} {
		must(t, accident())
		if _, got := next(t, dir); got != uint64(i+2) {
			t.Fatalf("after accident %d, the next number is %d", i, got)
		}
	}
	if all, err := s.Sequences(); err != nil || !slices.Equal(all, []uint64{1, 2, 3, 5, 6}) {
		t.Errorf("on disk: %v, %v", all, err)
	}
}

func TestARunIsHeldUntilItIsClosed(t *testing.T) {
	s, r, err := begin(t.TempDir())
	must(t, err)
	if _, err := s.Claim(r.Sequence); !errors.Is(err, store.ErrRunning) {
		t.Errorf("claiming a run in progress: %v", err)
	}
	must(t, r.Close())
	r, err = s.Claim(r.Sequence)
	must(t, err)
	must(t, r.Close())
}

func TestLossIsNotTakenForFirstUse(t *testing.T) {
	for _, name := range []string{"id", "receipt.key"} {
		dir := t.TempDir()
		next(t, dir)
		must(t, os.Remove(filepath.Join(dir, name)))
		if _, _, err := begin(dir); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("without %s: %v", name, err)
		}
	}
}

func TestASlowRunTakesALaterNumber(t *testing.T) {
	dir := t.TempDir()
	s, _ := next(t, dir)
	key, err := s.Key()
	must(t, err)
	var tried []uint64
	r, err := s.Begin(receipt.PublicKey(key), func(n uint64) (*receipt.Bundle, error) {
		if tried = append(tried, n); len(tried) == 1 {
			next(t, dir)
		}
		return new(receipt.Bundle), nil
	})
	must(t, err)
	defer r.Close() //nolint:errcheck // It holds only a lock.
	if !slices.Equal(tried, []uint64{2, 3}) || r.Sequence != 3 {
		t.Errorf("tried %v, and took %d", tried, r.Sequence)
	}
	other, err := s.Claim(2)
	must(t, err)
	must(t, other.Close())
}

func TestReceiptsBeyondAHoleCount(t *testing.T) {
	dir := t.TempDir()
	s, _ := next(t, dir)
	must(t, os.Link(s.Path(1), s.Path(4)))
	if _, n := next(t, dir); n != 5 {
		t.Errorf("the next number is %d", n)
	}
	must(t, os.Link(s.Path(1), s.Path(5000)))
	if last, err := s.Last(); last != 5000 {
		t.Errorf("Last = %d, %v", last, err)
	}
}
