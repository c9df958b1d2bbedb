package logbook

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// Open opens the state directory and its embedded log, and creates nothing.
func Open(stateFlag string) (*store.Store, *local.Log, error) {
	s, err := config.OpenStore(stateFlag)
	if err != nil {
		return nil, nil, err
	}
	log, err := local.Open(s.LogDir())
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no log in %s: `receipt run` and `receipt log submit` create it", s.Dir())
	}
	return s, log, WithExitCode(err)
}

// CheckUsable fails if log is damaged at its end, or if an append would fork it.
func CheckUsable(s *store.Store, log *local.Log) error {
	if err := s.CheckLog(log); err != nil {
		return err
	}
	_, err := log.Checkpoint()
	return err
}

// IsBroken tells a log that cannot be believed from one that cannot be read.
func IsBroken(err error) bool {
	return errors.Is(err, local.ErrDamaged) || errors.Is(err, transparency.ErrRolledBack) || errors.Is(err, transparency.ErrForked)
}

// WithExitCode gives the error of a broken log its exit code.
func WithExitCode(err error) error {
	if IsBroken(err) {
		return &ui.ExitError{Code: ui.NotAuthentic, Err: err}
	}
	return err
}
