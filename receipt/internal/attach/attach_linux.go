// Package attach defines what a run may have beside its mounts. Each attachment
// has a folder beneath this one. The launcher and the recorder know none of them.
package attach

import (
	"errors"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
)

// An Attachment takes part in one run. Its methods are called in this order.
type Attachment interface {
	// Plan adds to what the receipt says of the launch. It starts and writes
	// nothing, since a plan may never run.
	Plan(*Run) error
	// Start is called before bwrap starts, and before e is first signed. An error
	// refuses the run.
	Start(r *Run, e *receipt.Execution) error
	// Bind is called once the sandbox is built, before the command may start. An error
	// keeps it from starting.
	Bind(Sandbox) error
	// Finish is called after every Start that succeeded, once e has its outcome. It
	// adds the attachment's part, and releases all that it holds.
	Finish(e *receipt.Execution) error
}

// A Run is what attachments share.
type Run struct {
	// Launch does not change once all have planned.
	Launch *receipt.Launch
	// Host records each lookup for the receipt, until all have planned.
	Host *hostfs.Recorder
	// Files maps each descriptor that bwrap inherits to one of this process.
	Files map[int]int
	// FollowsHost says that a file system which the host mounts during the run may
	// arrive beneath a read-only mount.
	FollowsHost bool
	// OnSpawn, if set, is called with bwrap before that has done anything. An error
	// refuses the run.
	OnSpawn func(pid int) error
	// OnClone, if set, is called with bwrap's child once that has its namespaces, and
	// before it has mounted anything. It is not called if bwrap cannot be traced.
	OnClone func(pid int)
	// Await, if set, returns once what [Attachment.Start] left running beside bwrap's setup is done.
	// Nothing is bound before that.
	Await func()
	// OnExec, if set, is called for each program that the command and its descendants
	// execute. parent is the nearest ancestor that has executed one itself.
	OnExec func(pid, parent int)
	// Terminal, if set, is the command's own.
	Terminal *Terminal
	// Warn tells the user something at once.
	Warn func(message string)
	// Aside calls say, which may print, as soon as that spoils no full-screen program.
	Aside func(say func())
}

// A Sandbox is a sandbox that is held after setup.
type Sandbox struct {
	// PID is the process that will become the command, or 0 if it cannot be held.
	PID int
	// Unheld is that process if PID is 0 and it exists. It may still be setting up, and
	// does not start the command before all are bound.
	Unheld int
	// Untraced is nil if the process is stopped at the command's exec. Otherwise it
	// says why that, or holding it at all, was not possible.
	Untraced error
}

// Base does nothing. An attachment embeds it for the steps that it has no part in.
type Base struct{}

// Plan implements [Attachment].
func (Base) Plan(*Run) error { return nil }

// Start implements [Attachment].
func (Base) Start(*Run, *receipt.Execution) error { return nil }

// Bind implements [Attachment].
func (Base) Bind(Sandbox) error { return nil }

// Finish implements [Attachment].
func (Base) Finish(*receipt.Execution) error { return nil }

// A List is attachments that take each step in turn.
type List []Attachment

// Plan implements [Attachment].
func (list List) Plan(r *Run) error {
	for _, a := range list {
		if err := a.Plan(r); err != nil {
			return err
		}
	}
	return nil
}

// Start implements [Attachment]. After an error, those that had started are finished.
func (list List) Start(r *Run, e *receipt.Execution) error {
	for i, a := range list {
		if err := a.Start(r, e); err != nil {
			list[:i].Abandon()
			return err
		}
	}
	return nil
}

// Bind implements [Attachment].
func (list List) Bind(s Sandbox) error {
	for _, a := range list {
		if err := a.Bind(s); err != nil {
			return err
		}
	}
	return nil
}

// Finish implements [Attachment].
func (list List) Finish(e *receipt.Execution) (err error) {
	for _, a := range list {
		err = errors.Join(err, a.Finish(e))
	}
	return err
}

// Abandon finishes a run that gets no receipt, and so has nothing to lose.
func (list List) Abandon() {
	_ = list.Finish(&receipt.Execution{Outcome: receipt.Outcome{Kind: receipt.NotStarted}})
}
