package callertest

import (
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

// A Stored is a receipt in the account's store, unverified.
type Stored struct {
	Path string
	*receipt.Execution
}

// During returns the receipts that appear while f runs, in order. Only the
// test's goroutine may call it.
func (a *Account) During(f func()) []Stored {
	a.t.Helper()
	s, err := store.Open(a.State)
	a.check(err)
	before, err := s.Last()
	a.check(err)
	f()
	last, err := s.Last()
	a.check(err)
	var stored []Stored
	for sequence := before + 1; sequence <= last; sequence++ {
		bundle, err := s.Read(sequence)
		a.check(err)
		statement, err := bundle.Unverified()
		a.check(err)
		stored = append(stored, Stored{s.Path(sequence), statement.Predicate.(*receipt.Execution)})
	}
	return stored
}

// Paths returns the files of receipts, as arguments for a command.
func Paths(receipts []Stored) []string {
	paths := make([]string, len(receipts))
	for i, r := range receipts {
		paths[i] = r.Path
	}
	return paths
}

func (a *Account) check(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}
