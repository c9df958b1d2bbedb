package report

import (
	"io"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A Diff is the report of `receipt diff`: how B's sandbox stands to A's.
type Diff struct {
	Direction canon.Direction `json:"direction"`
	// Verified is always false.
	Verified    bool               `json:"signature_checked"`
	A           Side               `json:"a"`
	B           Side               `json:"b"`
	Differences []canon.Difference `json:"differences"`
}

// A Side is one of the receipts in a [Diff].
type Side struct {
	Name string       `json:"name"`
	Hash canon.Digest `json:"sandbox_profile_hash"`
}

// NewDiff compares two launches whose signatures have not been checked.
func NewDiff(nameA string, a *receipt.Launch, nameB string, b *receipt.Launch) *Diff {
	diff := canon.Diff(a.Sandbox.Sandbox, b.Sandbox.Sandbox, &b.Watched)
	return &Diff{Direction: canon.Overall(diff), A: Side{nameA, a.Hash}, B: Side{nameB, b.Hash}, Differences: diff}
}

// WriteText writes every difference, widest first.
func (r *Diff) WriteText(w io.Writer) error {
	p := new(page)
	p.line("The sandbox of %s %s that of %s.", r.B.Name, compared(r.Direction), r.A.Name)
	p.blank()
	for _, d := range r.Differences {
		p.change(d.Direction, d.Text, [2]string{"first", d.Want}, [2]string{"second", d.Got})
	}
	if len(r.Differences) > 0 {
		p.blank()
	}
	p.row("first", string(r.A.Hash))
	p.row("second", string(r.B.Hash))
	p.blank()
	p.line("%s", unverified)
	return p.flush(w)
}
