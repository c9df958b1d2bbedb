package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/verify"
)

// WriteText writes the verdict for a terminal. That on one receipt fits a screen.
func (r *Verdict) WriteText(w io.Writer) error {
	p := new(page)
	p.wrap(strings.ToUpper(r.Verdict)+"  ", r.headline())
	p.blank()
	if r.Only != nil {
		r.writeOne(p)
	} else {
		r.writeSet(p)
	}
	p.notice()
	return p.flush(w)
}

// screenLines is the height of a terminal. Causes get leastCauseLines of it, even
// if a profile has so much to say about its coverage that the verdict runs over.
const (
	screenLines     = 24
	leastCauseLines = 6
)

func (r *Verdict) writeOne(p *page) {
	var rows, notice page
	rows.row("profile", r.describeProfile())
	switch {
	case r.Receipt == nil:
		rows.row("trusted key", some(each(r.Signers, Signer.String), 2))
	case r.Status == verify.Pass:
		rows.receipt(r.Receipt, r.Sandboxes[0])
	default:
		rows.row("run", shorten(r.Receipt.run, rowWidth))
		rows.sandbox(r.Receipt)
	}
	if r.Ignored.Count > 0 {
		rows.row("not read", r.describeIgnored())
	}
	rows.row("checked", strings.Join(r.Checked, "; "))
	rows.row("not checked", strings.Join(r.NotChecked, "; "))
	if len(r.Causes) > 0 {
		notice.notice()
		p.causes(r.mergedCauses(), max(screenLines-p.height()-1-rows.height()-notice.height(), leastCauseLines))
		p.blank()
	}
	p.WriteString(rows.String())
}

func (r *Verdict) headline() string {
	if r.Only == nil || r.Status == verify.Incomplete {
		return r.setHeadline()
	}
	if r.Receipt == nil {
		return r.OnlyName + " is not authentic"
	}
	s := r.Receipt.Name + " is authentic"
	switch direction := r.Sandboxes[0].Direction; {
	case r.Status == verify.Pass && r.Profile == nil:
		return s + "; its sandbox was not checked"
	case r.Status == verify.Pass:
		return s + ", and its sandbox matches the profile"
	case direction == "":
		return s + ", but the run is not what was asked for"
	default:
		return s + ", but its sandbox " + compared(direction) + " the profile"
	}
}

func compared(d canon.Direction) string {
	switch d {
	case canon.Same:
		return "is the same as"
	case canon.Wider, canon.Narrower:
		return "is " + string(d) + " than"
	case canon.NotComparable:
		return "is not comparable with"
	}
	return "is different from"
}

func (r *Verdict) describeProfile() string {
	if r.Profile == nil {
		return "none"
	}
	s := r.Profile.Name
	if len(r.Sandboxes) == 1 && r.Sandboxes[0].Variant != "" {
		kind := "variant"
		if r.Status != verify.Pass {
			kind = "nearest variant"
		}
		s += fmt.Sprintf(", %s %s,", kind, text.Quote(r.Sandboxes[0].Variant))
	}
	return s + " " + string(r.Profile.Digest)
}

func (s Signer) String() string { return strings.TrimSpace(s.Name + " " + s.Fingerprint) }

func (p *page) receipt(r *Receipt, s verify.SandboxGroup) {
	p.row("signer", r.Signer.String())
	p.row("run", shorten(r.run, 2*rowWidth))
	p.row("workspace", text.Quote(r.Workspace))
	p.row("labels", describeLabels(r.Labels))
	for _, in := range r.Logs {
		p.row("log", in.String())
	}
	p.row("sandbox", string(s.Hash))
	p.sandbox(r)
	p.reach(s.Reach)
	p.warnings(s.Findings)
}

func (p *page) sandbox(r *Receipt) {
	p.row("declared", describeDeclared(r.Declared.Sandbox))
	p.row("observed", describeObserved(r.Observed))
}

func (in Inclusion) String() string {
	s := fmt.Sprintf("%s holds it at index %d", in.Log, in.Index)
	if in.Time.IsZero() {
		return s + ", with no signed time"
	}
	return s + ", since " + timestamp(in.Time) + " (verified)"
}

// change writes one cause or difference, with those of its sides that it has.
func (p *page) change(direction canon.Direction, sentence string, sides ...[2]string) {
	label := string(direction)
	switch direction {
	case "":
		label = "cause"
	case canon.NotComparable:
		label, sentence = "unknown", "not comparable: "+sentence
	}
	p.row(label, sentence)
	p.sides(sides...)
}

// sides writes those of some named values that are not empty, under a row.
func (p *page) sides(sides ...[2]string) {
	for _, side := range sides {
		if side[1] != "" {
			p.wrap(fmt.Sprintf("  %*s  %-9s ", labelWidth, "", side[0]+":"), side[1])
		}
	}
}
