// Command receipt-bwrap stands in for bwrap. It takes bwrap's own arguments, and
// does what `receipt run` does. `receipt install DIR` copies it to DIR/bwrap.
//
// It prints nothing unless it refuses, since some callers take one stray line for
// a broken bwrap and go on without a sandbox. It never creates a key.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/dropin"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/cmd/internal/wrap"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

func main() { os.Exit(ui.Report(standIn(os.Args[1:]), ui.Refused)) }

// standIn returns only if it refuses.
func standIn(args []string) error {
	// A copy that was not installed goes by the environment, as `receipt run` does.
	tie, _ := dropin.ReadTie("/proc/self/exe")
	bwrap, err := findBwrap(tie)
	if err != nil {
		return err
	}
	// No broken key or configuration may fail --help: a caller would take bwrap for missing.
	if isQuery(args) {
		return become(bwrap, args)
	}
	state, err := config.StateDir(tie.State)
	if err != nil {
		return err
	}
	switch nested, refused := run.Nested(state); {
	case refused:
		return errors.New("this is inside a sandbox already, and config.yaml says `nested: refuse`")
	case nested:
		// The outer sandbox has a receipt, and this one can only narrow it.
		return become(bwrap, args)
	}
	return runJob(&wrap.Job{Bwrap: bwrap, Args: args}, state)
}

func findBwrap(tie dropin.Tie) (*run.Bwrap, error) {
	bwrap, err := run.FindBwrap(cmp.Or(tie.Bwrap, "bwrap"), os.Getenv("PATH"))
	if errors.Is(err, run.ErrNoBwrap) {
		return run.FindBwrap("bwrap", "")
	}
	return bwrap, err
}

func isQuery(args []string) bool {
	inv, err := canon.Parse(args, func(int, int) ([]byte, error) { return nil, errors.ErrUnsupported })
	return len(args) == 0 || err == nil && inv.Query != ""
}

func become(bwrap *run.Bwrap, args []string) error {
	err := syscall.Exec(bwrap.Path(), append([]string{os.Args[0]}, args...), os.Environ())
	return fmt.Errorf("cannot start %s: %w", bwrap.Path(), err)
}

func runJob(j *wrap.Job, state string) (err error) {
	if j.Store, err = config.OpenStore(state); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("no receipt can be made, since there is no state in %s, or a sandbox hides it: `receipt install` sets it up", state)
	} else if err != nil {
		return err
	}
	if j.Settings, err = config.Load(state); err != nil {
		return err
	}
	result, err := j.Run()
	if query, ok := errors.AsType[*run.QueryError](err); ok {
		return become(j.Bwrap, []string{query.Option})
	}
	if err != nil {
		return err
	}
	j.Exit(result)
	return nil
}
