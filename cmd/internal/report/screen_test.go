package report

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/sandbox-receipt/receipt/canon"
	_ "github.com/sandbox-receipt/receipt/internal/testkit/rapidtest" // for its seed
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// onTerminal counts the lines that s takes, by other means than the layout does.
func onTerminal(s string, columns int) (lines int) {
	for line := range strings.Lines(s) {
		cells := 0
		for _, r := range strings.TrimSuffix(line, "\n") {
			if cells++; unicode.Is(unicode.Han, r) {
				cells++
			}
		}
		lines += max((cells+columns-1)/columns, 1)
	}
	return lines
}

// anyVerdict has more of everything than a screen has lines, in texts of any length.
func anyVerdict(t *rapid.T) *Verdict {
	texts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) string {
		word := rapid.SampledFrom([]string{"a ", "/path", "é\x1b", "'x y' ", "審計", "\n"}).Draw(t, "word")
		return "x" + strings.Repeat(word, rapid.SampledFrom([]int{0, 3, 12, 30, 120}).Draw(t, "times"))
	}), 1, 7).Draw(t, "texts")
	next := 0
	text := func() string { next++; return texts[next%len(texts)] }
	many := func(what string, add func(i int)) {
		for i := range rapid.SampledFrom([]int{0, 1, 2, 5, 45}).Draw(t, what) {
			add(i)
		}
	}
	now, hash := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), canon.DigestOf(nil)
	id := func(i int) string { return fmt.Sprintf("%012x%020d", i, 0) }
	ids := []profile.CauseID{profile.SandboxDiffers, verify.Missing, verify.Silent, verify.Conflict, verify.Uncovered, verify.Pruned}
	cause := func(i int) verify.CauseGroup {
		e := verify.Example{Name: text(), Run: text(), StoreID: id(i), Sequence: 1 << 40, Host: text(), Program: text(), Hash: hash}
		return verify.CauseGroup{Cause: verify.Cause{ID: ids[i%len(ids)], Subject: text(), Text: text(), Want: text(), Got: text(), Hint: text(), Routine: true},
			Status: verify.OffProfile, Count: 1e9, Examples: []verify.Example{e, e, e, e}}
	}
	reach := lint.Summary{Write: []string{text(), text()}, Read: []string{text()}, Sockets: []string{text()}, Bypass: text()}
	s := verify.Summary{Status: verify.Pass, Counts: verify.Counts{Total: 1e9, Passed: 1e9, Unfinished: 1e9, NotStarted: 1e9, Repeated: 1, Superseded: 1}}
	many("failures", func(i int) {
		s.Status, s.Causes, s.Counts.OffProfile, s.Counts.NotAuthentic = verify.OffProfile, append(s.Causes, cause(i)), 1e9, 1e9
		s.Failures = append(s.Failures, verify.Failure{CauseGroup: cause(i), Also: []verify.CauseGroup{cause(i), cause(i), cause(i)}})
	})
	many("exceptions", func(i int) {
		s.Exceptions = append(s.Exceptions, verify.ExceptionUse{Runs: i % 2, Late: i % 3, Expired: i%3 > 0, Excused: cause(i).Cause,
			Exception: profile.Exception{Cause: profile.BrokeHosts, Subject: text(), Reason: text(), ApprovedBy: text(), Expires: now}})
	})
	many("stores", func(i int) {
		c := &s.Completeness
		c.Period, c.Outside = verify.Period{Since: now, Until: now.Add(time.Hour)}, 1e9
		c.Machines, c.Archives = append(c.Machines, verify.Machine{StoreID: id(i), Name: text()}), append(c.Archives, verify.Archive{Name: text(), Picked: 1})
	})
	many("sandboxes", func(int) {
		s.Families = append(s.Families, verify.Family{SandboxGroup: verify.SandboxGroup{Hash: hash, Variant: text(), Count: 9, Run: text(), Reach: reach}})
		s.Findings = append(s.Findings, verify.FindingGroup{Finding: lint.Finding{ID: lint.NetworkShared, Severity: lint.High}})
		s.Activity.RunLater = append(s.Activity.RunLater, verify.ChangedPath{Path: text()})
		s.Activity.Denied = append(s.Activity.Denied, verify.ContactGroup{Host: text(), Port: 443})
	})
	many("phrases", func(int) { s.Checked, s.NotChecked = append(s.Checked, text()), append(s.NotChecked, text()) })
	r := NewVerdict(verify.Policy{Profile: &profile.Profile{Digest: hash}}, text(), &s)
	if r.Approve = text(); rapid.Bool().Draw(t, "one receipt") {
		r.Only, r.Completeness.Period, r.Sandboxes = new(verify.Verdict), verify.Period{}, []verify.SandboxGroup{{Hash: hash, Variant: text(), Reach: reach}}
		r.Ignored = verify.Ignored{Count: 1, Examples: []string{text()}}
		r.Receipt = &Receipt{Name: text(), Workspace: text(), Labels: map[string]string{"a": text()}, Signer: Signer{Name: text()}, run: text(),
			Declared: receipt.Sandbox{Sandbox: new(canon.Sandbox)}}
		many("logs", func(int) { r.Receipt.Logs = append(r.Receipt.Logs, Inclusion{Log: text()}) })
	}
	return r
}

func TestVerdictFitsAScreen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, out := anyVerdict(t), new(strings.Builder)
		if err := r.WriteText(out); err != nil {
			t.Fatal(err)
		}
		s := out.String()
		for _, columns := range []int{80, 100} {
			if n := onTerminal(s, columns); n > 40 {
				t.Fatalf("it takes %d lines of %d columns:\n%s", n, columns, s)
			}
		}
		for want, must := range map[string]bool{
			"\n" + receipt.Notice + "\n": true, "not checked": len(r.NotChecked) > 0, "xception": len(r.Exceptions) > 0,
			"receipt show": len(r.Failures) > 0 && r.Only == nil,
		} {
			if must && !strings.Contains(s, want) {
				t.Fatalf("it lacks %q:\n%s", want, s)
			}
		}
	})
}
