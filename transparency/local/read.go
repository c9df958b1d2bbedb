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

// read calls f with the durable tree. The lock is not held meanwhile, since
// the entries under that tree never change. It writes only after a crash.
func (l *Log) read(f func(entries io.ReaderAt, t *tree) error) error {
	s, err := l.begin(os.O_RDONLY)
	if err == nil && s.hasTail() {
		s.end()
		s, err = l.beginWrite()
	}
	if err != nil {
		return err
	}
	defer s.entries.Close()
	_ = s.head.Close()
	return f(s.entries, s.tree)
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

// Checkpoint signs the log's present size and root.
func (l *Log) Checkpoint() (c transparency.Checkpoint, err error) {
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
