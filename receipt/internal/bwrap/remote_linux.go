package bwrap

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrFiltered reports a system call that a seccomp filter answered with a signal.
var ErrFiltered = errors.New("SIGSYS")

// An Arg is an argument of a system call: a number, or else the address of Data,
// which the call may change.
type Arg struct {
	Number int
	Data   []byte
}

// A Remote is a process in a sandbox that makes system calls on request. It has
// the namespaces, capabilities, filters and descriptors of a command, and needs
// nothing of the sandbox's file system.
type Remote struct {
	setup *steppedSetup
	// first took the command's place. Its child, worker, makes the calls, so that
	// a filter that kills costs only the child. worker is 0 between children, and
	// is first if that may not have any.
	first, worker int
	err           error
}

func newRemote(l *steppedSetup, pid int) (*Remote, error) {
	// A limit of one byte stops a core dump, even one to a pipe.
	if unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}, nil) != nil {
		_ = unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) // Lowering cannot fail.
	}
	if err := resume(unix.PTRACE_CONT, pid, unix.SIGTRAP); err != nil {
		return nil, fmt.Errorf("the probe's process did not start: %w", err)
	}
	p := &Remote{setup: l, first: pid}
	_, _ = p.callIn(pid, unix.SYS_CLOSE, []Arg{{Number: l.stub}})
	return p, p.err
}

// PID returns the remote's process id, as this process sees it.
func (p *Remote) PID() int { return p.first }

// Launcher returns the process id of the bwrap that stays outside the sandbox.
func (p *Remote) Launcher() int { return p.setup.pid }

// Err says why the remote was lost, if it was. Every call since has failed, and
// not for a reason of the sandbox's.
func (p *Remote) Err() error { return p.err }

// Call makes a system call. The error is a [unix.Errno], [ErrFiltered] or that of
// [Remote.Err]. After ErrFiltered, what earlier calls opened may be closed.
func (p *Remote) Call(number uintptr, args ...Arg) (int, error) {
	if p.worker == 0 && p.err == nil {
		p.fork()
	}
	if p.err != nil {
		return -1, p.err
	}
	return p.callIn(p.worker, number, args)
}

func (p *Remote) fork() {
	if _, err := p.callIn(p.first, unix.SYS_CLONE, []Arg{{Number: int(unix.SIGCHLD)}}); err != nil {
		p.worker = p.first
		return
	}
	// Its id inside is of no use here. Of all that is traced, it alone is new.
	for p.worker == 0 && p.err == nil {
		e, err := wait(-1, waitOptions)
		if err != nil || !e.status.Stopped() {
			delete(p.setup.tasks, e.pid)
			p.lose(errors.Join(errGone, err))
		} else if !p.setup.tasks[e.pid] && creator(e.pid) == p.first {
			p.worker, p.setup.tasks[e.pid] = e.pid, true
			p.lose(resume(unix.PTRACE_CONT, e.pid, unix.SIGTRAP))
		}
	}
}

// lose makes err, unless it is nil, the end of the remote.
func (p *Remote) lose(err error) {
	if err != nil && p.err == nil {
		p.err = fmt.Errorf("the probe lost its process in the sandbox: %v", err) //nolint:errorlint // It must not pass for a call's errno.
	}
}

func (p *Remote) callIn(pid int, number uintptr, args []Arg) (int, error) {
	var r registers
	values, err := transfer(unix.PtracePokeData, pid, args)
	if err == nil {
		err = r.load(pid)
	}
	if err == nil {
		r.prepare(stubCall, number, values)
		err = r.store(pid)
	}
	if err == nil {
		err = resume(unix.PTRACE_CONT, pid, unix.SIGTRAP)
	}
	if errors.Is(err, errGone) {
		delete(p.setup.tasks, pid)
	}
	switch {
	case errors.Is(err, ErrFiltered) && !errors.Is(err, errGone):
		return -1, ErrFiltered
	case errors.Is(err, ErrFiltered) && pid != p.first:
		p.worker = 0
		return -1, ErrFiltered
	case err == nil:
		_, err = transfer(unix.PtracePeekData, pid, args)
		err = errors.Join(err, r.load(pid))
	}
	if p.lose(err); p.err != nil {
		return -1, p.err
	}
	return r.result()
}

// transfer copies the data of args to or from the stub's buffer, and returns
// their values there.
func transfer(move func(pid int, address uintptr, data []byte) (int, error), pid int, args []Arg) (values [6]uintptr, err error) {
	next := uintptr(stubBuffer)
	for i, arg := range args {
		if values[i] = uintptr(arg.Number); arg.Data == nil {
			continue
		}
		values[i] = next
		if next += uintptr(len(arg.Data)+7) &^ 7; next > stubBuffer+stubBufferSize {
			return values, errors.New("an argument is too long")
		}
		if _, err := move(pid, values[i], arg.Data); err != nil {
			return values, err
		}
	}
	return values, nil
}

var errGone = errors.New("it was killed")

// resume lets a stopped task run until it stops with the given signal. It
// delivers no signal, so that nothing but a filter or SIGKILL ends the task.
func resume(request, pid int, until syscall.Signal) error {
	for {
		tell(request, pid, 0)
		e, err := wait(pid, unix.WALL)
		signal := syscall.Signal(pendingSignal(e.status))
		switch {
		case err != nil:
			return err
		case e.status.Signaled() && e.status.Signal() == unix.SIGSYS:
			return fmt.Errorf("%w by %w", errGone, ErrFiltered)
		case !e.status.Stopped():
			return errGone
		case signal == until:
			return nil
		case signal == unix.SIGSYS:
			return ErrFiltered
		case signal == unix.SIGSEGV, signal == unix.SIGILL, signal == unix.SIGBUS:
			return fmt.Errorf("it got %s", unix.SignalName(signal))
		}
	}
}

// returned splits a system call's return value.
func returned(value uint64) (int, error) {
	const maxErrno = 4095
	if n := int64(value); n < 0 && n >= -maxErrno {
		return -1, unix.Errno(-n)
	}
	return int(value), nil
}
