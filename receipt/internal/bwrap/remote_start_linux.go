package bwrap

import (
	"errors"
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrSetup reports a bwrap that ended before it had built the sandbox.
var ErrSetup = errors.New("bwrap did not build the sandbox")

// noProgram is the command of a sandbox that holds a [Remote]. Being a directory, it is in every
// root and can never be executed.
const noProgram = "/"

// syscallStop is the signal that PTRACE_O_TRACESYSGOOD gives a system call's stops.
const syscallStop = unix.SIGTRAP | 0x80

// WithRemote builds the sandbox of spec with a [Remote] in place of the command, calls
// use, and kills the sandbox. Of spec's functions it calls only Spawned. The
// remote works only on the goroutine that use is called on.
//
// With [ErrSetup] comes what bwrap had reported by then.
func WithRemote(spec Spec, use func(*Remote) error) (info Info, err error) {
	onOwnThread(func() {
		var l *steppedSetup
		if l, err = startSetup(spec); err != nil {
			return
		}
		var remote *Remote
		if remote, err = l.awaitRemote(); err == nil {
			err = use(remote)
		}
		l.end()
		info = l.status.info
	})
	return info, err
}

// A steppedSetup follows bwrap, call by call, up to the exec of its command.
type steppedSetup struct {
	*process
	// stub is the remote's program, as a descriptor of bwrap's.
	stub  int
	tasks map[int]bool
}

func startSetup(spec Spec) (*steppedSetup, error) {
	if elfMachine == 0 {
		return nil, errors.New("the probe works only on amd64 and arm64")
	}
	if HasSetuidBit(spec.Path) {
		return nil, needsPtrace("bwrap is setuid")
	}
	spec.Command = []string{noProgram}
	table, err := newTable(&spec)
	if err != nil {
		return nil, err
	}
	stub, err := stubFile()
	if err != nil {
		table.close()
		return nil, err
	}
	l := &steppedSetup{stub: table.add(stub)}
	l.process, err = spawnSeized(&spec, table)
	if untraceable, ok := errors.AsType[*untraceableError](err); ok {
		return nil, needsPtrace(untraceable.reason)
	} else if err != nil {
		return nil, err
	}
	l.commit(&spec)
	l.tasks = map[int]bool{l.pid: true}
	return l, nil
}

func needsPtrace(obstacle string) error {
	return fmt.Errorf("the probe has to trace the sandbox, but %s: see `receipt doctor`", obstacle)
}

// awaitRemote lets bwrap run until it is about to execute the command.
func (l *steppedSetup) awaitRemote() (*Remote, error) {
	for l.tasks[l.pid] {
		e, err := wait(-1, waitOptions)
		if err != nil {
			return nil, fmt.Errorf("waiting for bwrap: %w", err)
		}
		if !e.status.Stopped() {
			delete(l.tasks, e.pid)
			continue
		}
		l.tasks[e.pid] = true
		signal := pendingSignal(e.status)
		if syscall.Signal(signal) != syscallStop {
			tell(unix.PTRACE_SYSCALL, e.pid, signal)
			continue
		}
		if args, ok := executesCommand(e.pid); ok {
			return l.becomeRemote(e.pid, args)
		}
		tell(unix.PTRACE_SYSCALL, e.pid, 0)
	}
	return nil, ErrSetup
}

// executesCommand reports whether pid is entering the execve of [noProgram], and
// with which arguments.
func executesCommand(pid int) ([3]uintptr, bool) {
	var r registers
	if r.load(pid) != nil {
		return [3]uintptr{}, false
	}
	number, args := r.entering()
	name := make([]byte, len(noProgram)+1)
	if number != unix.SYS_EXECVE {
		return args, false
	}
	_, err := unix.PtracePeekData(pid, args[0], name)
	return args, err == nil && string(name) == noProgram+"\x00"
}

// becomeRemote lets the execve fail, and has pid execute the stub instead. A real
// exec gives it the very capabilities and descriptors that a command would get.
func (l *steppedSetup) becomeRemote(pid int, execve [3]uintptr) (*Remote, error) {
	var r registers
	if err := errors.Join(resume(unix.PTRACE_SYSCALL, pid, syscallStop), r.load(pid)); err != nil {
		return nil, fmt.Errorf("the sandbox lets no program start: %w", err)
	}
	empty := execve[0] + uintptr(len(noProgram))
	r.prepare(r.pc()-uintptr(len(syscallCode)), unix.SYS_EXECVEAT, [6]uintptr{uintptr(l.stub), empty, execve[1], execve[2], unix.AT_EMPTY_PATH})
	err := r.store(pid)
	for range 2 { // Its entry and its exit.
		if err == nil {
			err = resume(unix.PTRACE_SYSCALL, pid, syscallStop)
		}
	}
	if err == nil {
		err = r.load(pid)
	}
	if err == nil {
		_, err = r.result()
	}
	if err == nil && r.pc() != stubEntry {
		err = ErrFiltered
	}
	if err != nil {
		return nil, fmt.Errorf("the probe cannot execute a memfd in the sandbox (%w): "+
			"it needs execveat, which a seccomp filter, vm.memfd_noexec or a security module may deny", err)
	}
	return newRemote(l, pid)
}

// end kills every process of the sandbox, and waits for them.
func (l *steppedSetup) end() {
	for pid := range l.tasks {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	for {
		e, err := wait(-1, waitOptions)
		if err != nil {
			break
		}
		if e.status.Stopped() {
			_ = unix.Kill(e.pid, unix.SIGKILL)
		}
	}
	l.finish()
}
