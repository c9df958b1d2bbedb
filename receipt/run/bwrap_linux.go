package run

import (
	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/bwrap"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// ErrNoBwrap reports that bubblewrap is not installed.
var ErrNoBwrap = bwrap.ErrNotInstalled

// Bwrap is a bubblewrap program, identified.
type Bwrap struct{ identity receipt.Bwrap }

// Path returns the program's absolute path.
func (b *Bwrap) Path() string { return string(b.program()) }

func (b *Bwrap) program() hostpath.Raw { return hostpath.Escaped(b.identity.Path).Raw() }

// Version returns the version that the program names itself by, or "".
func (b *Bwrap) Version() string { return b.identity.Version }

// FindBwrap finds the real bubblewrap, given a name as for a shell and the value
// of PATH. It passes over the drop-in, so that a run leaves one receipt. It
// refuses a script or any other program, whose options it could not vouch for.
func FindBwrap(name, searchPath string) (*Bwrap, error) {
	identity, err := bwrap.Find(name, searchPath)
	if err != nil {
		return nil, err
	}
	return &Bwrap{*identity}, nil
}

// UserNamespaceBlock reports a setting of this machine that keeps b from making
// a user namespace for this user, with its fix.
func UserNamespaceBlock(b *Bwrap) error { return bwrap.UserNamespaceBlock(b.program()) }

// Setuid reports whether b would run as another user. It cannot be traced then, and
// makes no user namespace unless an option asks for one.
func (b *Bwrap) Setuid() bool { return bwrap.IsSetuid(b.program()) }

// Rejection returns what b itself prints in rejecting the options that e is about, or
// "" if it takes them. It starts b, with no command to run.
func (b *Bwrap) Rejection(e *canon.OptionError) string {
	if b.Version() == "" {
		return "" // It may be a shim, which could add a command of its own.
	}
	return bwrap.Rejection(b.program(), e.Words, e.Args)
}
