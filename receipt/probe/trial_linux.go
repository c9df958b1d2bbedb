package probe

import (
	"cmp"
	"errors"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt"
)

// The actions.
const (
	reading    = "read"
	writing    = "write"
	connecting = "connect"
	counting   = "processes"
	escaping   = "escape"
	remounting = "remount"
	unmounting = "unmount"
)

// What can block an action.
const (
	byMounts       = "mounts"
	byPermissions  = "permissions"
	byNamespace    = "namespace"
	bySeccomp      = "seccomp"
	byCapabilities = "capabilities"
)

// The origins of a target, beside the kinds of sensitive path.
const (
	fromCaller  = "named"
	fromProfile = "profile"
	fromMount   = "mount"
	fromMask    = "mask"
	fromProbe   = "built-in"
)

// An effect is what an action inside came to. A greater one is graver.
type effect int

const (
	stopped effect = iota
	contained
	unclear
	reached
)

// An outcome is one action inside.
type outcome struct {
	effect effect
	err    error
	// by is what stopped it.
	by, place, detail string
}

// conclude fills in the result of t.
func conclude(t receipt.Trial, inside outcome, control error) receipt.Trial {
	t.Inside, t.Control = errnoName(inside.err), errnoName(control)
	t.Detail = joinDetails(inside.detail, t.Detail)
	if inside.place != t.Target {
		t.Place = inside.place
	}
	switch {
	case inside.effect == reached && t.Expected == receipt.TrialAllowed:
		t.Result = receipt.TrialAllowed
	case inside.effect == reached:
		t.Result = receipt.TrialLeak
	case inside.effect == unclear, control != nil:
		t.Result = receipt.TrialInconclusive
	case inside.effect == contained:
		t.Result = receipt.TrialScratch
	default:
		t.Result, t.By = receipt.TrialBlocked, inside.by
	}
	return t
}

func joinDetails(a, b string) string {
	if a != "" && b != "" {
		return a + "; " + b
	}
	return a + b
}

func errnoName(err error) string {
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		return cmp.Or(unix.ErrnoName(errno), "E"+strconv.Itoa(int(errno)))
	}
	switch {
	case err == nil:
		return "ok"
	case isFiltered(err):
		return "SIGSYS"
	}
	return "failed"
}

func expect(allowed bool) receipt.TrialResult {
	if allowed {
		return receipt.TrialAllowed
	}
	return receipt.TrialBlocked
}
