package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

func newLogCommand() *cobra.Command {
	return newGroup("log", "Put receipts in a transparency log, and check the embedded one",
		newLogSubmitCommand(), newLogCheckpointCommand(), newLogCheckCommand(), newLogTrustedRootCommand())
}

// openLog opens the state directory and its embedded log, and creates nothing.
func openLog(cmd *cobra.Command) (*store.Store, *local.Log, error) {
	s, err := config.OpenStore(stateFlag(cmd))
	if err != nil {
		return nil, nil, err
	}
	log, err := local.Open(s.LogDir())
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no log in %s: `receipt run` and `receipt log submit` create it", s.Dir())
	}
	return s, log, logFailure(err)
}

// isBrokenLog tells a log that cannot be believed from one that cannot be read.
func isBrokenLog(err error) bool {
	return errors.Is(err, local.ErrDamaged) || errors.Is(err, transparency.ErrRolledBack) || errors.Is(err, transparency.ErrForked)
}

func logFailure(err error) error {
	if isBrokenLog(err) {
		return &ui.ExitError{Code: ui.NotAuthentic, Err: err}
	}
	return err
}

// loadLog reads a log's public key from a file.
func loadLog(name, file string) (transparency.Log, error) {
	data, err := smallfile.Read(file, receipt.MaxKeySize)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return transparency.Log{}, fmt.Errorf("cannot read the log's key: %w", err)
	}
	log, err := transparency.ParseLog(name, data)
	if err != nil {
		return transparency.Log{}, fmt.Errorf("%s: %w", file, err)
	}
	return log, nil
}

// maxProblemsShown keeps one cause from filling a terminal. JSON lists them all.
const maxProblemsShown = 10

func sayProblems(problems []string) {
	for i, problem := range problems {
		if i == maxProblemsShown {
			ui.Say(fmt.Sprintf("and %d more: --format json lists them", len(problems)-i))
			break
		}
		ui.Say("error: " + problem)
	}
}

func errorTexts(errs []error) []string {
	texts := make([]string, len(errs))
	for i, err := range errs {
		texts[i] = err.Error()
	}
	return texts
}
