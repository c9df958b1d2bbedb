//go:build interop

package callertest

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestMain(m *testing.M) { sandboxtest.Main(m, "cmd/receipt", "cmd/receipt-bwrap") }

// sameAsBare runs a command without the drop-in and then with it. It requires the
// same result, and one good receipt for each sandbox that the bare run started.
func (a *Account) sameAsBare(dir string, argv ...string) (Result, []Stored) {
	a.t.Helper()
	want, calls := a.Bare(dir, argv...)
	var got Result
	receipts := a.During(func() { got = a.Run(dir, argv...) })
	if diff := cmp.Diff(want, got); diff != "" {
		a.t.Errorf("%q (-bare +drop-in):\n%s", argv, diff)
	}
	a.oneEach(calls, receipts)
	return got, receipts
}

// oneEach requires one fully observed receipt for each sandbox, and that it verifies.
func (a *Account) oneEach(calls []Call, receipts []Stored) {
	a.t.Helper()
	if sandboxes := len(slices.DeleteFunc(slices.Clone(calls), Call.IsQuery)); sandboxes == 0 || sandboxes != len(receipts) {
		a.t.Fatalf("%d sandboxes left %d receipts; the calls were %q", sandboxes, len(receipts), calls)
	}
	for _, r := range receipts {
		if r.Observation == nil || r.Observation.Method != receipt.ByPtrace {
			a.t.Errorf("receipt %d (%s) was not fully observed: %+v", r.Sequence, r.Outcome, r.Observation)
		}
		if v := a.Receipt(a.Home, "verify", "--no-profile", "--key", a.State+"/receipt.pub", r.Path); v.Status != 0 {
			a.t.Errorf("verify: exit status %d\n%s%s", v.Status, v.Stdout, v.Stderr)
		}
	}
}

// passesThrough shows that both streams and the exit status are the command's.
func (a *Account) passesThrough(dir string, caller Caller) {
	a.t.Helper()
	for script, want := range map[string]Result{
		"echo out; echo err >&2":         {"out\n", "err\n", 0},
		"echo out; echo err >&2; exit 7": {"out\n", "err\n", 7},
		"kill -KILL $$":                  {"", "", 137},
	} {
		got, receipts := a.sameAsBare(dir, caller(script)...)
		if got != want {
			a.t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
		if outcome := receipts[len(receipts)-1].Outcome; outcome.Kind != receipt.Exited || *outcome.ExitCode != want.Status {
			a.t.Errorf("%s: the receipt says %s", script, outcome)
		}
	}
}
