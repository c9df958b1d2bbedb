package local

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/sandbox-receipt/receipt/transparency"
)

// read calls f with the durable tree, whose entries never change. It neither
// waits for a writer nor holds one up, and writes only after a crash.
func (l *Log) read(f func(entries io.ReaderAt, t *tree) error) error {
	s, err := l.beginRead()
	if err != nil {
		return err
	}
	defer s.entries.Close()
	_ = s.head.Close()
	return f(s.entries, s.tree)
}

func (l *Log) beginRead() (*session, error) {
	s, err := l.begin(os.O_RDONLY, func(*os.File) error { return nil })
	if errors.Is(err, ErrDamaged) {
		// The head may have been read while it was being written.
		if s, again := l.begin(os.O_RDONLY, lockShared); !errors.Is(again, ErrBusy) {
			return l.recovered(s, again)
		}
	}
	return l.recovered(s, err)
}

// recovered takes in what a crash left beyond the head of s. If the lock is held,
// a writer is at work there instead, and s is as good as any.
func (l *Log) recovered(s *session, err error) (*session, error) {
	if err != nil || !s.hasTail() {
		return s, err
	}
	whole, err := l.beginLocked(tryLock)
	if errors.Is(err, ErrBusy) {
		return s, nil
	}
	s.end()
	return whole, err
}

// recompute extends from, entry by entry, and checks that it arrives at to.
func (l *Log) recompute(entries io.ReaderAt, from, to *tree, visit func(tlog.Hash) bool) error {
	if err := from.scan(entries, entryOffset(to.size), visit); errors.Is(err, errTorn) {
		return l.badEntry(from.size)
	} else if err != nil {
		return err
	}
	if from.size != to.size || from.root() != to.root() {
		return damaged(l.dir, "it changed while it was being read")
	}
	return nil
}

// Size returns how many entries the log has.
func (l *Log) Size() (size int64, err error) {
	err = l.read(func(_ io.ReaderAt, t *tree) error {
		size = t.size
		return nil
	})
	return size, err
}

// Checkpoint signs the log's present size and root.
func (l *Log) Checkpoint() (c transparency.Checkpoint, err error) {
	if err := l.checkKept(); err != nil {
		return c, err
	}
	err = l.read(func(_ io.ReaderAt, t *tree) error {
		c = l.sign(t)
		return nil
	})
	return c, err
}

// Check is like [Log.Checkpoint], but first recomputes every hash from the entries.
func (l *Log) Check() (c transparency.Checkpoint, err error) {
	err = l.read(func(entries io.ReaderAt, t *tree) error {
		if err := l.recompute(entries, &tree{}, t, func(tlog.Hash) bool { return true }); err != nil {
			return err
		}
		c = l.sign(t)
		return nil
	})
	return c, err
}

// Extends checks that the log still begins with the tree that old describes,
// by the consistency proof from old to the present. See [transparency.Checkpoint.Extends].
func (l *Log) Extends(old transparency.Checkpoint) error {
	err := l.extends(old)
	if !errors.Is(err, transparency.ErrRolledBack) {
		return err
	}
	// After a power cut the head lags, and another process may be mending it.
	s, err := l.begin(os.O_RDONLY, lockShared)
	if err != nil {
		return err
	}
	s.end()
	return l.extends(old)
}

func (l *Log) extends(old transparency.Checkpoint) error {
	return l.read(func(entries io.ReaderAt, t *tree) error {
		proof, err := proveTree(entries, old.Size, t.size)
		if err != nil {
			return err
		}
		now := transparency.Checkpoint{Log: l.Public(), Origin: l.origin, Size: t.size, Root: t.root()}
		return now.Extends(old, proof)
	})
}

// ProveTree returns the proof that the tree at size extends the tree at old.
func (l *Log) ProveTree(old, size int64) (proof []transparency.Hash, err error) {
	err = l.read(func(entries io.ReaderAt, t *tree) error {
		if err := checkRange(old, size, t); err != nil {
			return err
		}
		proof, err = proveTree(entries, old, size)
		return err
	})
	return proof, err
}

func proveTree(entries io.ReaderAt, old, size int64) ([]tlog.Hash, error) {
	if old <= 0 || old >= size {
		return nil, nil
	}
	return tlog.ProveTree(size, old, storedHashes{entries})
}

// Leaves yields the leaf hashes of the entries in [from, to), each checked
// against its entry. An error is yielded last.
func (l *Log) Leaves(from, to int64) iter.Seq2[transparency.Hash, error] {
	return func(yield func(transparency.Hash, error) bool) {
		err := l.read(func(entries io.ReaderAt, t *tree) error {
			if err := checkRange(from, to, t); err != nil {
				return err
			}
			at, err := readTree(entries, from)
			if err != nil {
				return err
			}
			err = at.scan(entries, entryOffset(to), func(leaf tlog.Hash) bool { return yield(leaf, nil) })
			if errors.Is(err, errTorn) {
				return l.badEntry(at.size)
			}
			return err
		})
		if err != nil {
			yield(transparency.Hash{}, err)
		}
	}
}

func checkRange(from, to int64, t *tree) error {
	if from < 0 || from > to || to > t.size {
		return fmt.Errorf("entries %d to %d are not a range in a log of %d", from, to, t.size)
	}
	return nil
}
