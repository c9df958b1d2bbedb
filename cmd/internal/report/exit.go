package report

import (
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
)

// VerdictExit returns the error that a verdict ends the command with, or nil.
func VerdictExit(status verify.Status) error {
	switch status {
	case verify.Pass:
		return nil
	case verify.OffProfile, verify.Incomplete:
		return &ui.ExitError{Code: ui.Failed}
	}
	return &ui.ExitError{Code: ui.NotAuthentic}
}

// ProbeExit returns the error that a probe ends the command with, or nil.
func ProbeExit(verdict receipt.ProbeVerdict) error {
	switch verdict {
	case receipt.ProbeNoLeak:
		return nil
	case receipt.ProbeInconclusive:
		return &ui.ExitError{Code: ui.Inconclusive}
	}
	return &ui.ExitError{Code: ui.Failed}
}
