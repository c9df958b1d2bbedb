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

// A record is all that a set keeps of most receipts. It has no pointers, so that
// a million cost the garbage collector nothing.
type record struct {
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

func newRecord(e *receipt.Execution, b *receipt.Bundle) record {
	r := record{sequence: e.Sequence}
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

func (r record) authentic() bool { return r.id != receiptID{} }

func compareRuns(a, b record) int {
	return cmp.Or(bytes.Compare(a.store[:], b.store[:]), cmp.Compare(a.sequence, b.sequence))
}

// A ledger records which runs were met, and where.
type ledger struct {
	records []record
	sources []*source
}

// maxReserved bounds the room that is made on an exporter's word.
const maxReserved = 1 << 21

// reserve makes room for n records in all, since growing needs room for two copies.
func (l *ledger) reserve(n uint64) {
	l.records = slices.Grow(l.records, max(int(min(n, maxReserved))-len(l.records), 0))
}

func (l *ledger) add(r record, at place) {
	if len(l.sources) == 0 || l.sources[len(l.sources)-1] != at.source {
		l.sources = append(l.sources, at.source)
	}
	r.source, r.line = uint32(len(l.sources)-1), uint32(at.line)
	l.records = append(l.records, r)
}

func (l *ledger) place(r record) place { return place{l.sources[r.source], int(r.line)} }

// sort must come before the methods below. Copies of one receipt end up together.
func (l *ledger) sort() {
	slices.SortFunc(l.records, func(a, b record) int {
		return cmp.Or(compareRuns(a, b), bytes.Compare(a.id[:], b.id[:]), cmp.Compare(a.source, b.source), cmp.Compare(a.line, b.line))
	})
}

// slots yields the records of each store and sequence number in turn, from that
// of first onwards.
func (l *ledger) slots(first record) iter.Seq[[]record] {
	return func(yield func([]record) bool) {
		start, _ := slices.BinarySearchFunc(l.records, first, compareRuns)
		for rest := l.records[start:]; len(rest) > 0; {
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

// absent yields the parts of want for which there is no record that counts,
// authentic or not.
func (l *ledger) absent(want receipt.Range, counts func(record) bool) iter.Seq[receipt.Range] {
	return func(yield func(receipt.Range) bool) {
		store, _ := parseStoreID(want.StoreID)
		for slot := range l.slots(record{store: store, sequence: want.First}) {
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

func (l *ledger) distinctSandboxes() int {
	hashes := make([]uint64, 0, len(l.records))
	for _, r := range l.records {
		if r.authentic() {
			hashes = append(hashes, r.sandbox)
		}
	}
	slices.Sort(hashes)
	return len(slices.Compact(hashes))
}

func (l *ledger) hasSandbox(hash canon.Digest) bool {
	prefix := sandboxPrefix(hash)
	return slices.ContainsFunc(l.records, func(r record) bool { return r.authentic() && r.sandbox == prefix })
}
