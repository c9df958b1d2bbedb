package report

import (
	"testing"

	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
)

func TestExitCodes(t *testing.T) {
	for status, want := range map[verify.Status]int{verify.Pass: 0, verify.OffProfile: 1, verify.Incomplete: 1, verify.NotAuthentic: 3} {
		if got := ui.Report(VerdictExit(status), ui.Usage); got != want {
			t.Errorf("%v: got %d, want %d", status, got, want)
		}
	}
	for verdict, want := range map[receipt.ProbeVerdict]int{receipt.ProbeNoLeak: 0, receipt.ProbeLeak: 1, receipt.ProbeInconclusive: 4, "unheard of": 1} {
		if got := ui.Report(ProbeExit(verdict), ui.Usage); got != want {
			t.Errorf("%v: got %d, want %d", verdict, got, want)
		}
	}
}
