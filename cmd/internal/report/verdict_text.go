package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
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

func (r *Verdict) writeOne(p *page) {
	if len(r.Causes) > 0 {
		causes := make([]verify.Cause, len(r.Causes))
		for i, c := range r.Causes {
			causes[i] = c.Cause
		}
		p.causes(causes)
		p.blank()
	}
	p.row("profile", r.describeProfile())
	if r.Receipt != nil {
		p.receipt(r.Receipt, r.Sandboxes[0])
	} else {
		for _, s := range r.Signers {
			p.row("trusted key", s.String())
		}
	}
	p.row("checked", strings.Join(r.Checked, "; "))
	p.row("not checked", strings.Join(r.NotChecked, "; "))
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
	p.row("run", r.run)
	p.row("workspace", text.Quote(r.Workspace))
	p.row("labels", describeLabels(r.Labels))
	for _, in := range r.Logs {
		p.row("log", in.String())
	}
	p.row("sandbox", string(s.Hash))
	p.row("declared", describeDeclared(r.Declared.Sandbox))
	p.row("observed", describeObserved(r.Observed))
	p.reach(s.Reach)
	p.warnings(s.Findings)
}

func (in Inclusion) String() string {
	s := fmt.Sprintf("%s holds it at index %d", in.Log, in.Index)
	if in.Time.IsZero() {
		return s + ", with no signed time"
	}
	return s + ", since " + timestamp(in.Time) + " (verified)"
}

// Limits on the causes of a verdict in text. Its JSON has them all.
const (
	maxCauses         = 12
	maxVariableCauses = 3
)

func (p *page) causes(causes []verify.Cause) {
	causes = mergeVariables(causes)
	shown := causes[:min(len(causes), maxCauses)]
	var hints []string
	for _, c := range shown {
		p.change(c.Direction, c.Text, [2]string{"expected", c.Want}, [2]string{"found", c.Got})
		if c.Hint != "" && !slices.Contains(hints, c.Hint) {
			hints = append(hints, c.Hint)
		}
	}
	if rest := len(causes) - len(shown); rest > 0 {
		p.row("", fmt.Sprintf("and %d more: --format json lists them all", rest))
	}
	p.row("next", hints...)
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

// mergeVariables makes one cause of many about variables, since another
// machine's environment would else fill the screen.
func mergeVariables(causes []verify.Cause) []verify.Cause {
	for direction, verb := range map[canon.Direction]string{canon.Different: "differ", canon.NotComparable: "are sealed differently"} {
		prefix := string(canon.AspectEnv) + " "
		merged := func(c verify.Cause) bool {
			return c.ID == profile.SandboxDiffers && c.Direction == direction && strings.HasPrefix(c.Subject, prefix)
		}
		var names []string
		for _, c := range causes {
			if merged(c) {
				names = append(names, text.Quote(strings.TrimPrefix(c.Subject, prefix)))
			}
		}
		if len(names) > maxVariableCauses {
			first := slices.IndexFunc(causes, merged)
			sentence := fmt.Sprintf("%d variables %s: %s", len(names), verb, some(names, maxCauses))
			causes[first] = verify.Cause{Direction: direction, Text: sentence, Hint: causes[first].Hint}
			causes = slices.DeleteFunc(causes, merged)
		}
	}
	return causes
}
