package runc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/bwrap"
)

// A Result is how the runtime ended.
type Result struct {
	Status syscall.WaitStatus
	// NeverStarted says that the command was watched for throughout, and did not execute.
	NeverStarted bool
}

// A holder runs the runtime, and stops the container's command at its execve.
type holder struct {
	verb string
	held func(attach.Sandbox) error
	// pid and pidfd are the runtime's, and tasks are the traced threads.
	pid, pidfd int
	tasks      map[int]bool
	// atStop, once set, is what becomes of each task at its next stop.
	atStop  func(pid int, pending syscall.Signal)
	refusal error
	result  Result
}

// Run runs the runtime with this process's descriptors, and passes signals on to it. It
// calls held at most once, before the command's first instruction: at its execve or, if
// it cannot be stopped there, before the runtime starts. After an error of held, the
// command never runs. With no container, it only runs the runtime.
func (r Runtime) Run(call *Call, c *Container, held func(attach.Sandbox) error) (result Result, err error) {
	// Only the thread that attached may ask anything of a task.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	// A runtime that is traced has tasks that only wait tells of, so this thread waits until it has
	// none. The main thread may have children that the caller left it, as with `> >(tee log)`.
	followed := c != nil && call.Verb != "start"
	if followed && unix.Gettid() == unix.Getpid() {
		var other sync.WaitGroup
		other.Go(func() { result, err = r.Run(call, c, held) })
		other.Wait()
		return result, err
	}
	h := &holder{verb: call.Verb, held: held, tasks: map[int]bool{}}
	if err := h.start(r.Path, call.Args(), c); err != nil {
		return Result{NeverStarted: true}, err
	}
	go passSignals(h.pidfd)
	for followed || h.pid != 0 || len(h.tasks) > 0 {
		var status unix.WaitStatus
		switch pid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil); {
		case errors.Is(err, unix.ECHILD):
			return h.result, h.refusal
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Result{}, fmt.Errorf("waiting for the runtime: %w", err)
		default:
			h.handle(pid, status)
		}
	}
	return h.result, h.refusal
}

// passSignals lasts as long as this process. Until it has begun, a signal ends that, and with it the runtime.
func passSignals(pidfd int) {
	caught := make(chan os.Signal, len(passedOn))
	signal.Notify(caught, slices.DeleteFunc(slices.Clone(passedOn), signal.Ignored)...)
	for s := range caught {
		if sig, _ := s.(syscall.Signal); !sentByTerminal(sig) {
			_ = unix.PidfdSendSignal(pidfd, sig, nil, 0) // It may have ended.
		}
	}
}

// passedOn are the signals that callers send. In the foreground, a runtime hands them to the command.
var passedOn = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM, unix.SIGWINCH, unix.SIGPWR,
}

// sentByTerminal reports whether the runtime, which is in the same job, has had sig already.
func sentByTerminal(sig syscall.Signal) bool {
	if sig != unix.SIGINT && sig != unix.SIGQUIT {
		return false
	}
	tty, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(tty)
	job, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP)
	return err == nil && int(job) == unix.Getpgrp()
}

func (h *holder) start(program string, args []string, c *Container) error {
	spawn := func(traced bool) (err error) {
		h.pid, err = syscall.ForkExec(program, append([]string{program}, args...), &syscall.ProcAttr{
			Env: os.Environ(), Files: []uintptr{0, 1, 2}, Sys: &syscall.SysProcAttr{Ptrace: traced, Pdeathsig: unix.SIGKILL, PidFD: &h.pidfd},
		})
		if err != nil {
			return fmt.Errorf("cannot start %s: %w", program, err)
		}
		return nil
	}
	if c == nil {
		return spawn(false)
	}
	untraced := c.whyUntraceable(h.verb)
	switch {
	case untraced != nil:
	case h.verb == "start":
		if untraced = ptrace(unix.PTRACE_SEIZE, c.Init, unix.PTRACE_O_TRACEEXEC|unix.PTRACE_O_EXITKILL); untraced == nil {
			h.tasks[c.Init], h.result.NeverStarted = true, true
			return spawn(false)
		}
		untraced = fmt.Errorf("ptrace failed: %w", untraced)
	case spawn(true) == nil:
		h.tasks[h.pid], h.result.NeverStarted = true, true
		return bwrap.Seize(h.pid)
	default:
		untraced = errors.New("ptrace is not permitted")
	}
	if err := h.held(attach.Sandbox{Untraced: untraced}); err != nil {
		return err
	}
	return spawn(false)
}

func (c *Container) whyUntraceable(verb string) error {
	switch {
	case verb == "restore" || verb == "update":
		return fmt.Errorf("`%s` executes no command", verb)
	case c.config.handled():
		return errors.New("the runtime may run the command without executing it")
	case verb != "start" && !c.config.makes("mount"):
		return errors.New("without a mount namespace, the command cannot be told from the runtime")
	case verb == "run" && os.Geteuid() != 0:
		return errors.New("newuidmap would lose its privileges if traced")
	}
	return nil
}

func ptrace(request, pid, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(pid), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// tell makes a request that fails only if the task has died, which wait then reports.
func tell(request, pid int, sig syscall.Signal) { _ = ptrace(request, pid, int(sig)) }

func (h *holder) handle(pid int, status unix.WaitStatus) {
	if !status.Stopped() {
		if delete(h.tasks, pid); pid != h.pid {
			return
		}
		// The engine takes it that nothing has started, so nothing may.
		if h.pid, h.result.Status = 0, syscall.WaitStatus(status); status != 0 && h.atStop == nil {
			h.atNextStop(kill)
		}
		return
	}
	h.tasks[pid] = true
	event, pending := int(status>>16), status.StopSignal()
	if event != 0 {
		pending = 0
	}
	if event == unix.PTRACE_EVENT_EXEC && h.atStop == nil && h.isCommand(pid) {
		if h.refusal = h.held(attach.Sandbox{PID: pid}); h.refusal != nil {
			kill(pid, 0)
		}
		h.atNextStop(h.release)
	}
	switch {
	case h.atStop != nil:
		h.atStop(pid, pending)
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		tell(unix.PTRACE_LISTEN, pid, 0) // Job control stopped it.
	default:
		tell(unix.PTRACE_CONT, pid, pending)
	}
}

func (h *holder) release(pid int, pending syscall.Signal) {
	if ptrace(unix.PTRACE_DETACH, pid, int(pending)) == nil {
		delete(h.tasks, pid)
	}
}

func kill(pid int, _ syscall.Signal) { _ = unix.Kill(pid, unix.SIGKILL) }

func (h *holder) atNextStop(do func(pid int, pending syscall.Signal)) {
	h.atStop = do
	for pid := range h.tasks {
		tell(unix.PTRACE_INTERRUPT, pid, 0)
	}
}

// isCommand tells the command's exec from those of the runtime, which stay in this mount
// namespace, and from those of hooks, whose parent is in the container already.
func (h *holder) isCommand(pid int) bool {
	mounts := func(process string) string {
		name, _ := os.Readlink("/proc/" + process + "/ns/mnt")
		return name
	}
	inside := mounts(strconv.Itoa(pid))
	if h.verb != "start" && inside == mounts("self") {
		return false
	}
	h.result.NeverStarted = false
	return h.verb != "run" || inside != mounts(procfs.StatusOf(pid).Field("PPid"))
}
