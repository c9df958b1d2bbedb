package verify

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"iter"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A runStub is all that a set keeps of most receipts. It has no pointers, so that
// a million cost the garbage collector nothing.
type runStub struct {
	store    storeID
	sequence uint64
	// id is zero if the receipt is not authentic.
	id, supersedes receiptID
	// sandbox is the start of the hash, which is enough to count distinct ones.
	sandbox      uint64
	source, line uint32
}

type storeID [16]byte

func parseStoreID(s string) (id storeID, ok bool) {
	if len(s) != hex.EncodedLen(len(id)) {
		return id, false
	}
	_, err := hex.Decode(id[:], []byte(s))
	return id, err == nil
}

func (id storeID) String() string { return hex.EncodeToString(id[:]) }

// A receiptID stands for a payload's digest together with its sandbox's hash, so
// that a receipt supersedes only one with the same sandbox.
type receiptID [16]byte

func newReceiptID(payload, sandbox canon.Digest) receiptID {
	sum := sha256.Sum256([]byte(payload + sandbox))
	return receiptID(sum[:])
}

func sandboxPrefix(hash canon.Digest) uint64 {
	id := newReceiptID("", hash)
	return binary.BigEndian.Uint64(id[:])
}

func newRunStub(e *receipt.Execution, b *receipt.Bundle) runStub {
	r := runStub{sequence: e.Sequence}
	if e.Supersedes == "" {
		r.id = newReceiptID(b.Digest(), e.Hash)
	} else {
		// Nothing supersedes a final receipt, and its signature is quicker to hash.
		sum := sha256.Sum256(b.Signed(nil).Signature)
		r.id = receiptID(sum[:])
	}
	r.store, _ = parseStoreID(e.StoreID) // the statement is valid
	r.sandbox = sandboxPrefix(e.Hash)
	if e.Supersedes != "" {
		r.supersedes = newReceiptID(e.Supersedes, e.Hash)
	}
	return r
}

func (r runStub) authentic() bool { return r.id != receiptID{} }

func compareRuns(a, b runStub) int {
	return cmp.Or(bytes.Compare(a.store[:], b.store[:]), cmp.Compare(a.sequence, b.sequence))
}

// A runIndex records which runs were met, and where.
type runIndex struct {
	stubs   []runStub
	sources []*source
}

// maxReserved bounds the room that is made on an exporter's word.
const maxReserved = 1 << 21

// reserve makes room for n stubs in all, since growing needs room for two copies.
func (l *runIndex) reserve(n uint64) {
	l.stubs = slices.Grow(l.stubs, max(int(min(n, maxReserved))-len(l.stubs), 0))
}

func (l *runIndex) add(r runStub, at place) {
	if len(l.sources) == 0 || l.sources[len(l.sources)-1] != at.source {
		l.sources = append(l.sources, at.source)
	}
	r.source, r.line = uint32(len(l.sources)-1), uint32(at.line)
	l.stubs = append(l.stubs, r)
}

func (l *runIndex) place(r runStub) place { return place{l.sources[r.source], int(r.line)} }

// sort must come before the methods below. Copies of one receipt end up together.
func (l *runIndex) sort() {
	slices.SortFunc(l.stubs, func(a, b runStub) int {
		return cmp.Or(compareRuns(a, b), bytes.Compare(a.id[:], b.id[:]), cmp.Compare(a.source, b.source), cmp.Compare(a.line, b.line))
	})
}

// slots yields the stubs of each store and sequence number in turn, from that
// of first onwards.
func (l *runIndex) slots(first runStub) iter.Seq[[]runStub] {
	return func(yield func([]runStub) bool) {
		start, _ := slices.BinarySearchFunc(l.stubs, first, compareRuns)
		for rest := l.stubs[start:]; len(rest) > 0; {
			n := 1
			for n < len(rest) && compareRuns(rest[0], rest[n]) == 0 {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// absent yields the parts of want for which there is no stub that counts,
// authentic or not.
func (l *runIndex) absent(want receipt.Range, counts func(runStub) bool) iter.Seq[receipt.Range] {
	return func(yield func(receipt.Range) bool) {
		store, _ := parseStoreID(want.StoreID)
		for slot := range l.slots(runStub{store: store, sequence: want.First}) {
			r := slot[0]
			if r.store != store || r.sequence > want.Last {
				break
			}
			if !slices.ContainsFunc(slot, counts) {
				continue
			}
			if r.sequence > want.First && !yield(receipt.Range{StoreID: want.StoreID, First: want.First, Last: r.sequence - 1}) {
				return
			}
			want.First = r.sequence + 1
		}
		if want.First <= want.Last {
			yield(want)
		}
	}
}

func (l *runIndex) distinctSandboxes() int {
	hashes := make([]uint64, 0, len(l.stubs))
	for _, r := range l.stubs {
		if r.authentic() {
			hashes = append(hashes, r.sandbox)
		}
	}
	slices.Sort(hashes)
	return len(slices.Compact(hashes))
}

func (l *runIndex) hasSandbox(hash canon.Digest) bool {
	prefix := sandboxPrefix(hash)
	return slices.ContainsFunc(l.stubs, func(r runStub) bool { return r.authentic() && r.sandbox == prefix })
}
