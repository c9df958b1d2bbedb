// Package listing finds runs in a store, and groups them by sandbox. It checks no
// signature.
package listing

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/period"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

// A Run is one line of a listing.
type Run struct {
	File      string            `json:"file"`
	Sequence  uint64            `json:"sequence,string"`
	RunID     string            `json:"run_id"`
	Started   time.Time         `json:"started"`
	Hash      canon.Digest      `json:"sandbox_profile_hash"`
	Outcome   receipt.Outcome   `json:"outcome"`
	Program   string            `json:"program,omitempty"`
	Workspace string            `json:"workspace"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// Failed is an outcome to filter by: exited, with a status other than 0.
const Failed = "failed"

// A Filter selects the runs that meet all of its fields that are set.
type Filter struct {
	Period period.Period
	// Workspace matches itself and what lies beneath it.
	Workspace string
	// Hash is the beginning of the hash's hex digits, in lower case.
	Hash    string
	Labels  map[string]string
	Outcome string
	// Last keeps only so many of the newest.
	Last int
}

func (f *Filter) matches(r *Run) bool {
	for name, want := range f.Labels {
		if got, ok := r.Labels[name]; !ok || got != want {
			return false
		}
	}
	failed := r.Outcome.Kind == receipt.Exited && r.Outcome.ExitCode != nil && *r.Outcome.ExitCode != 0
	return f.Period.Contains(r.Started) && strings.HasPrefix(r.Hash.Hex(), f.Hash) &&
		(f.Workspace == "" || canon.Within(r.Workspace, f.Workspace)) &&
		(f.Outcome == "" || f.Outcome == string(r.Outcome.Kind) || f.Outcome == Failed && failed)
}

// Find returns the matching runs, oldest first. It carries on past a receipt
// that it cannot read, which it reports to skipped.
func Find(s *store.Store, f Filter, skipped func(file string, err error)) ([]Run, error) {
	sequences, err := s.Sequences()
	if err != nil {
		return nil, err
	}
	index := s.OpenIndex()
	defer index.Close()
	var runs []Run
	for _, n := range slices.Backward(sequences) {
		if f.Last > 0 && len(runs) == f.Last {
			break
		}
		if f.Period != (period.Period{}) {
			if started, known := index.Started(n); known && !f.Period.Contains(started) {
				continue
			}
		}
		if r, err := read(s, n); err != nil {
			skipped(s.Path(n), err)
		} else if r != nil && f.matches(r) {
			runs = append(runs, *r)
		}
	}
	slices.Reverse(runs)
	return runs, nil
}

// read returns nil for a statement that is not about a run.
func read(s *store.Store, sequence uint64) (*Run, error) {
	b, err := s.Read(sequence)
	if err != nil {
		return nil, err
	}
	statement, err := b.Unverified()
	if err != nil {
		return nil, err
	}
	e, ok := statement.Predicate.(*receipt.Execution)
	if !ok {
		return nil, nil
	}
	return &Run{s.Path(sequence), e.Sequence, e.RunID, e.Started, e.Hash, e.Outcome, e.Command.Program, e.Workspace, e.Labels}, nil
}

// A Group is the runs that share a sandbox.
type Group struct {
	Hash  canon.Digest `json:"sandbox_profile_hash"`
	Count int          `json:"count"`
	First time.Time    `json:"first_started"`
	// Latest is the newest run.
	Latest Run `json:"latest"`
}

// BySandbox groups runs, which are oldest first, and puts the largest group first.
func BySandbox(runs []Run) []Group {
	var groups []Group
	index := map[canon.Digest]int{}
	for _, r := range runs {
		if _, seen := index[r.Hash]; !seen {
			index[r.Hash] = len(groups)
			groups = append(groups, Group{Hash: r.Hash, First: r.Started})
		}
		g := &groups[index[r.Hash]]
		g.Count, g.Latest = g.Count+1, r
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(b.Count, a.Count) })
	return groups
}

// Normalize turns the hash and workspace that a person typed into those of a receipt.
func (f *Filter) Normalize() error {
	if f.Hash = strings.TrimPrefix(strings.ToLower(f.Hash), "sha256:"); strings.Trim(f.Hash, "0123456789abcdef") != "" {
		return errors.New("--hash takes a hash or its first hex digits")
	}
	if f.Workspace == "" {
		return nil
	}
	dir, err := filepath.Abs(f.Workspace)
	// A workspace that is gone can still be named as it was.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	f.Workspace = canon.Escape(dir)
	return err
}
