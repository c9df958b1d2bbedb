package export

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/testkit/corpus"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

func day(n int) time.Time { return corpus.Start.AddDate(0, 0, n) }

// storeOf has a run for each of days, none of them logged. Day 0 is a receipt
// that has been deleted.
func storeOf(t *testing.T, c *corpus.Corpus, days []int) *store.Store {
	s, err := store.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range days {
		run, err := s.Begin(receipt.PublicKey(c.Key), func(n uint64) (*receipt.Bundle, error) {
			e, _ := c.Run(n, 10)
			e.StoreID, e.Started = s.ID(), day(d)
			return c.Sign(e), nil
		})
		if err == nil && d == 0 {
			err = os.Remove(s.Path(run.Sequence))
		}
		if err != nil || run.Close() != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestRangeOfAPeriod(t *testing.T) {
	c := corpus.New(t, 1)
	for _, test := range []struct {
		name string
		days []int
		// want is the first and last run for days 10 to 19, and how many receipts.
		want [3]uint64
	}{
		{"the start is in and the end is out", []int{9, 10, 19, 20}, [3]uint64{2, 3, 2}},
		{"the clock stepped back", []int{5, 12, 3, 13, 25}, [3]uint64{2, 4, 3}},
		{"both ends deleted", []int{5, 0, 12, 0, 25}, [3]uint64{2, 4, 1}},
		{"the newest deleted", []int{12, 0, 0}, [3]uint64{1, 3, 1}},
		{"all of the period deleted", []int{5, 0, 0, 25}, [3]uint64{2, 3, 0}},
		{"all of the period deleted, and one after it", []int{5, 0, 25, 26}, [3]uint64{2, 2, 0}},
		{"deleted well outside", []int{0, 5, 12, 25, 0}, [3]uint64{3, 3, 1}},
		{"nothing in the period", []int{5, 25}, [3]uint64{}},
	} {
		x := New(io.Discard, day(30), day(10), day(20))
		if err := x.AddStore(storeOf(t, c, test.days), c.Log); err != nil {
			t.Fatal(err)
		}
		var got [3]uint64
		if result, err := x.Close(c.Key); err == nil {
			got = [3]uint64{x.statement.Runs[0].First, x.statement.Runs[0].Last, uint64(result.Receipts)}
		} else if !errors.Is(err, ErrEmpty) {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.name, diff)
		}
	}
}
