// Package handover makes an archive of a store's receipts and of loose ones.
package handover

import (
	"crypto/ed25519"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/archive"
)

// ErrEmpty reports an export with no run in it.
var ErrEmpty = errors.New("there are no runs to export")

// An Exporter writes one archive. It judges nothing: what is wrong with a
// receipt is for the verifier to find.
type Exporter struct {
	// Progress, if not nil, is told how far the store has been written.
	Progress func(done, total int)

	writer    *archive.Writer
	statement receipt.Export
	result    Result
	loose     map[canon.Digest]bool
	own       *ownStore // or nil
	// probes holds the store's probe results until a run makes them wanted.
	probes storedProbes
	wanted []*receipt.Bundle
}

// A Result says what an archive holds.
type Result struct {
	Receipts int
	// Signers counts them by the key that they name.
	Signers map[string]int
	// Lost holds the runs of the store that are signed for, but whose receipts
	// are gone or unreadable. Running holds those still in progress.
	Lost, Running []receipt.Range
	// Probes counts the probe results in the archive, and ProbesLeft those of the
	// store that are about no sandbox in it.
	Probes, ProbesLeft int
}

// New starts an archive of the runs that started in [since, until). The zero
// time is no bound.
func New(w io.Writer, now, since, until time.Time) *Exporter {
	now = now.UTC().Truncate(time.Second)
	return &Exporter{
		writer:    archive.NewWriter(w, now),
		statement: receipt.Export{Created: now, Since: since.UTC(), Until: until.UTC()},
		result:    Result{Signers: map[string]int{}},
		loose:     map[canon.Digest]bool{},
	}
}

func (x *Exporter) inPeriod(t time.Time) bool {
	return !t.Before(x.statement.Since) && (x.statement.Until.IsZero() || t.Before(x.statement.Until))
}

// AddLoose adds a receipt from elsewhere, unless it lies outside the period or
// is there already. It must come after [Exporter.AddStore].
func (x *Exporter) AddLoose(b *receipt.Bundle) error {
	statement, err := b.Unverified()
	if err != nil || x.loose[b.Digest()] {
		return err
	}
	x.loose[b.Digest()] = true
	switch p := statement.Predicate.(type) {
	case *receipt.Export:
		return errors.New("it is the statement of an archive, which is verified as it is")
	case *receipt.Execution:
		if !x.inPeriod(p.Started) || x.hasOwn(p, b) {
			return nil
		}
		x.statement.Runs = append(x.statement.Runs, receipt.Range{StoreID: p.StoreID, First: p.Sequence, Last: p.Sequence})
		x.count(b)
	default:
		x.statement.Others = append(x.statement.Others, b.Digest())
		x.result.Probes++
	}
	return x.writer.AddLoose(b)
}

func (x *Exporter) count(b *receipt.Bundle) {
	x.noteSandbox(b)
	x.result.Receipts++
	x.result.Signers[b.KeyID()]++
}

// Close signs the range covered with key, and ends the archive.
func (x *Exporter) Close(key ed25519.PrivateKey) (Result, error) {
	if len(x.statement.Runs) == 0 {
		return x.result, ErrEmpty
	}
	if err := x.addProbes(); err != nil {
		return x.result, err
	}
	slices.Sort(x.statement.Others)
	slices.SortFunc(x.statement.Runs, receipt.Range.Compare)
	var merged []receipt.Range
	for _, r := range x.statement.Runs {
		merged = extend(merged, r)
	}
	x.statement.Runs = merged
	return x.result, x.writer.Close(&x.statement, key)
}

// extend adds r, which begins no earlier than the last of ranges.
func extend(ranges []receipt.Range, r receipt.Range) []receipt.Range {
	if n := len(ranges) - 1; n >= 0 && ranges[n].StoreID == r.StoreID && r.First <= ranges[n].Last+1 {
		ranges[n].Last = max(ranges[n].Last, r.Last)
		return ranges
	}
	return append(ranges, r)
}
