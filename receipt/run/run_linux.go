package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach/hostwatch"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach/streams"
	"github.com/sandbox-receipt/receipt/receipt/internal/launch"
)

// A Result is a run that has ended.
type Result struct {
	// Status is bwrap's, and so the command's if that started.
	Status syscall.WaitStatus
	// Execution is what was signed, and Path is the receipt in the store.
	Execution *receipt.Execution
	Bundle    *receipt.Bundle
	Path      string
	// RecordError says why the final receipt is not in the store or in the output.
	// An unfinished one may stand in its place.
	RecordError error
	// SetupError explains why the command did not start, if setup failed.
	SetupError error
	// SubjectError names the subjects that could not be hashed, which the receipt lacks.
	SubjectError error
	// OutputError says why some of what the command wrote to a file was lost.
	OutputError error
	// LogError says why the receipt is not in the embedded log yet.
	LogError error
}

// Run launches the sandbox, waits for it, and signs the receipt. It can be
// called once. After an error, the command has not started.
//
// If ctx ends meanwhile, Run kills bwrap and the sandbox's first process, and with
// it all of a private pid namespace. That is no error: the receipt records it.
func (p *Plan) Run(ctx context.Context) (*Result, error) {
	if p.used.Swap(true) {
		return nil, errors.New("run: a Plan runs once, since the host may have changed: call Prepare again")
	}
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	shields := streams.Raise(p.config.Bwrap.Path(), p.launch.Spelling.Stdio, p.launch.Shielded, p.files)
	defer shields.Lower() //nolint:errcheck // Only a command that started has written anything.
	p.launch.Shielded = shields.Shielded
	e := p.unfinished()
	subjects, err := p.admit(e)
	if err != nil {
		return nil, err
	}
	rec, err := newRecord(p)
	if err != nil {
		return nil, err
	}
	defer rec.close()

	// Signing and syncing take about as long as bwrap's setup, so they overlap.
	begun := sync.OnceValue(func() error { return rec.begin(e) })
	go begun() //nolint:errcheck // Later calls get the same error.
	ready := func() error {
		if err := begun(); err != nil && !p.config.BestEffort {
			return fmt.Errorf("no receipt could be written, so the command was not started: %w\n`receipt doctor` checks the state directory", err)
		}
		return nil
	}
	o := newObserver(p)
	spec := p.spec(ready, o)
	spec.Cancel = ctx.Done()
	watcher := hostwatch.Start(&p.launch, p.host, p.warnOfLostMask)
	spec.Held = func(pid int, untraced error) {
		watcher.Bind(pid)
		o.held(pid, untraced)
	}
	ended, err := launch.Run(spec)
	lost, appeared := watcher.Stop()
	if err = cmp.Or(ready(), err); err != nil {
		ended = &launch.Result{NeverStarted: true, Status: failedStatus}
	}
	r := p.conclude(e, ended, o)
	if e.Outcome.Kind != receipt.NotStarted {
		if e.LostMasks, e.Appeared = lost, appeared; lost != nil {
			e.Critical = append(e.Critical, "lost_masks")
		}
	}
	r.OutputError = shields.Lower()
	var files []receipt.Subject
	files, r.SubjectError = hashSubjects(subjects, ended)
	if r.RecordError = begun(); rec.run != nil {
		r.RecordError = rec.finish(r, files)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (p *Plan) warnOfLostMask(hostPath string) {
	if p.config.Warn != nil {
		p.config.Warn("the host changed " + text.Quote(hostPath) + ", and the sandbox no longer protects it: " +
			"this run's receipt will fail, so start the command again")
	}
}

// admit makes the last checks before anything is written or started.
func (p *Plan) admit(e *receipt.Execution) ([]subject, error) {
	if len(p.inv.Command) == 0 {
		return nil, errors.New("there is no command after bwrap's options")
	}
	if p.config.Gate != nil {
		// The receipt names the program only once it has executed.
		ahead := *e
		ahead.Command.Program = canon.Escape(p.inv.Command[0])
		if err := p.config.Gate(&ahead); err != nil {
			return nil, err
		}
	}
	return planSubjects(p.config.Subjects)
}

// failedStatus is bwrap's own for a failure in setup: exit 1.
const failedStatus syscall.WaitStatus = 1 << 8

func (p *Plan) unfinished() *receipt.Execution {
	id := make([]byte, 16)
	rand.Read(id)
	e := &receipt.Execution{
		Launch:  p.launch,
		RunID:   hex.EncodeToString(id),
		StoreID: p.config.Store.ID(),
		Started: now(),
		Outcome: receipt.Outcome{Kind: receipt.Unfinished},
		Command: receipt.Command{Sealed: p.seal.SealCommand(p.inv.Command), SealKey: p.seal.ID()},
		Labels:  p.config.Labels,
	}
	if p.config.RevealCommand {
		e.Command.Args = escapeAll(p.inv.Command)
		if argv0 := p.inv.Argv0(); argv0 != nil {
			e.Command.Argv0 = new(canon.Escape(*argv0))
		}
	}
	return e
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }

func escapeAll(raw []string) []string {
	escaped := make([]string, len(raw))
	for i, s := range raw {
		escaped[i] = canon.Escape(s)
	}
	return escaped
}

func (p *Plan) spec(ready func() error, o *observer) *launch.Spec {
	descriptor := func(option string) int {
		if fd, given := p.inv.Descriptor(option); given {
			return fd
		}
		return -1
	}
	spec := &launch.Spec{
		Path: p.config.Bwrap.Path(), Options: p.request.Options(p.launch.Masks), Command: p.inv.Command,
		Dir: p.config.Dir, Files: p.files, Content: p.inv.Content,
		StatusFD: descriptor("json-status-fd"), BlockFD: descriptor("block-fd"),
		Signals: p.config.Signals, Spawned: p.config.Spawned, Ready: ready,
	}
	if p.config.Trace {
		spec.Exec = o.trace.add
	}
	if spec.Spawned == nil {
		spec.Spawned = func() {}
	}
	return spec
}

// conclude fills in what only the end of the run can tell.
func (p *Plan) conclude(e *receipt.Execution, ended *launch.Result, o *observer) *Result {
	r := &Result{Status: ended.Status, Execution: e}
	// A clock that steps back must not make the run end before it began.
	e.Finished = e.Started.Add(time.Since(o.began)).Truncate(time.Millisecond)
	e.Outcome = outcomeOf(ended)
	if ended.NeverStarted {
		if ended.Status.Exited() {
			r.SetupError = p.explainSetup(ended)
		}
		return r
	}
	if ended.Started {
		e.Command.Program = canon.Escape(p.inv.Command[0])
	}
	e.Observation, e.Trace = o.finish(ended)
	if u := ended.Usage; u != nil {
		e.Resources.CPUMicros = uint64(u.Utime.Nano()+u.Stime.Nano()) / 1000
		e.Resources.PeakMemory = uint64(u.Maxrss) << 10
	}
	return r
}

func outcomeOf(ended *launch.Result) receipt.Outcome {
	o := receipt.Outcome{Kind: receipt.Unfinished}
	if ended.Status.Signaled() {
		if o.Signal = unix.SignalName(ended.Status.Signal()); o.Signal == "" {
			o.Signal = fmt.Sprintf("SIG%d", ended.Status.Signal())
		}
	} else {
		o.Kind, o.ExitCode = receipt.Exited, new(ended.Status.ExitStatus())
	}
	if ended.NeverStarted {
		o.Kind = receipt.NotStarted
	}
	return o
}
