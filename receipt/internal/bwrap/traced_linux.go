package bwrap

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	followOptions = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC |
		unix.PTRACE_O_TRACESYSGOOD
	setupOptions = followOptions | unix.PTRACE_O_EXITKILL
	// Of this thread's children, only traced ones match __WCLONE. So a program
	// that embeds the wrapper keeps the statuses of its others.
	waitOptions = -unix.WCLONE | unix.WNOTHREAD // It is the sign bit of a C int.
)

// A tracer follows bwrap through its setup. It lets go of the command at its
// exec, unless asked to follow that too, so that debuggers work inside.
type tracer struct {
	*process
	spec  *Spec
	tasks map[int]*task
	// session is nil unless the command gets a terminal.
	session *session
	// refusal is the error of Ready or Held.
	refusal error
	result  Result
}

// A task is a traced thread.
type task struct {
	// program is the pid of the nearest process, from the task's own upwards,
	// that has executed a program in the sandbox, and parent is the next one
	// above that. Both are 0 for bwrap's own processes.
	program, parent int
	// forked marks a process of bwrap's that has a child, and so runs no command.
	forked bool
}

func runTraced(spec *Spec) (*Result, error) {
	if HasSetuidBit(spec.Path) {
		return nil, &untraceableError{"bwrap is setuid, and would lose its privileges if traced"}
	}
	table, err := newTable(spec)
	if err != nil {
		return nil, err
	}
	var held *leash
	if spec.OnlyTraced {
		if held, err = newLeash(table); err != nil {
			table.close()
			return nil, err
		}
		defer held.close()
	}
	session := newSession(spec, table)
	p, err := spawnSeized(spec, table)
	if err != nil {
		return nil, err
	}
	held.slip()
	p.commit(spec)
	t := &tracer{process: p, spec: spec, tasks: map[int]*task{p.pid: {}}, session: session}
	t.result.Unseen = t.follow()
	t.finish()
	t.result.Info, t.result.NeverStarted = p.status.info, !t.result.Started
	if t.result.NeverStarted {
		return &t.result, errors.Join(t.refusal, t.result.Unseen)
	}
	return &t.result, nil
}

// HasSetuidBit is unlike [IsSetuid] true for the program's owner too.
func HasSetuidBit(program hostpath.Raw) bool {
	info, err := program.Info()
	return err == nil && info.Mode()&os.ModeSetuid != 0
}

// spawnSeized starts bwrap under this thread's trace, or else says why not in an [untraceableError].
func spawnSeized(spec *Spec, t *table) (*process, error) {
	p, err := spawn(spec, t, true)
	if errors.Is(err, unix.EPERM) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENOSYS) {
		return nil, &untraceableError{whyNoPtrace()}
	}
	if err != nil {
		return nil, err
	}
	if err := Seize(p.pid); err != nil {
		p.kill()
		return nil, &untraceableError{"ptrace failed: " + err.Error()}
	}
	return p, nil
}

func whyNoPtrace() string {
	if procfs.OwnStatus().Number("TracerPid") != 0 {
		return "the wrapper is itself being traced"
	}
	return "ptrace is not permitted"
}

// Seize trades PTRACE_TRACEME, which is all that can be asked for before an exec,
// for PTRACE_SEIZE, without which job control does not work. bwrap runs no
// instruction in between, unless somebody continues it: see [leash].
func Seize(pid int) error {
	e, err := wait(pid, unix.WALL)
	if err != nil {
		return err
	}
	if !e.status.Stopped() {
		return errors.New("bwrap died at its start")
	}
	if err := ptrace(unix.PTRACE_DETACH, pid, int(unix.SIGSTOP)); err != nil {
		return err
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, setupOptions); err != nil {
		return err
	}
	return unix.Kill(pid, unix.SIGCONT)
}

func ptrace(request, pid, data int) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(pid), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// tell makes a request of a stopped task. That fails only if the task has been
// killed meanwhile, which wait then reports.
func tell(request, pid, data int) { _ = ptrace(request, pid, data) }

// follow serves the traced tasks until bwrap has ended.
func (t *tracer) follow() error {
	for t.tasks[t.pid] != nil {
		e, err := wait(-1, waitOptions)
		if err != nil {
			return fmt.Errorf("waiting for bwrap: %w", err)
		}
		t.handle(e)
	}
	if t.result.Started {
		t.releaseReapers()
	} else {
		t.killAndDrain()
	}
	return nil
}

// releaseReapers lets go of bwrap's other processes. One of them may be the reaper
// of a pid namespace, which bwrap does not wait for, and which alone knows what the
// command used. Every task is served meanwhile: a dying reaper waits until the
// others in its namespace have been waited for.
func (t *tracer) releaseReapers() {
	reapers := map[int]bool{}
	for pid, task := range t.tasks {
		if task.forked {
			reapers[pid] = true
			tell(unix.PTRACE_INTERRUPT, pid, 0)
		}
	}
	for len(reapers) > 0 {
		e, err := wait(-1, waitOptions)
		switch {
		case err != nil:
			return
		case reapers[e.pid]:
			t.noteUsage(e)
			tell(unix.PTRACE_DETACH, e.pid, pendingSignal(e.status))
			delete(reapers, e.pid)
		default:
			t.handle(e)
		}
	}
}

// killAndDrain ends what is left of a sandbox whose command never started.
func (t *tracer) killAndDrain() {
	t.killAll()
	// A child whose first stop has not been seen yet is not among the tasks.
	for {
		e, err := wait(-1, waitOptions)
		if err != nil {
			return
		}
		if e.status.Stopped() {
			_ = unix.Kill(e.pid, unix.SIGKILL)
			tell(unix.PTRACE_CONT, e.pid, 0)
		}
	}
}

func (t *tracer) killAll() {
	for pid := range t.tasks {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

func (t *tracer) noteUsage(e event) {
	if u := t.result.Usage; u == nil || cpuTime(&e.usage) > cpuTime(u) {
		t.result.Usage = &e.usage
	}
}

func cpuTime(u *syscall.Rusage) int64 { return u.Utime.Nano() + u.Stime.Nano() }

func ptraceEvent(status syscall.WaitStatus) int { return int(status >> 16) }

// pendingSignal returns the signal that a task stopped to receive, or 0.
func pendingSignal(status syscall.WaitStatus) int {
	if !status.Stopped() || ptraceEvent(status) != 0 {
		return 0
	}
	return int(status.StopSignal())
}

func (t *tracer) handle(e event) {
	if !e.status.Stopped() {
		t.ended(e)
		return
	}
	if t.tasks[e.pid] == nil {
		// A new task's first stop can overtake its parent's report of the fork.
		t.adopt(e.pid, creator(e.pid))
	}
	switch ptraceEvent(e.status) {
	case unix.PTRACE_EVENT_FORK, unix.PTRACE_EVENT_VFORK, unix.PTRACE_EVENT_CLONE:
		t.forked(e)
	case unix.PTRACE_EVENT_EXEC:
		if !t.executed(e.pid) {
			return
		}
	case unix.PTRACE_EVENT_EXIT:
		t.noteUsage(e)
	case unix.PTRACE_EVENT_STOP:
		if e.status>>8&0xff != syscall.WaitStatus(unix.SIGTRAP) {
			tell(unix.PTRACE_LISTEN, e.pid, 0) // Job control stopped it.
			t.session.stopped(e.pid)
			return
		}
	}
	switch signal := pendingSignal(e.status); {
	case syscall.Signal(signal) == syscallStop:
		t.step(e.pid)
	case t.session.pending() && e.pid != t.pid && !t.result.Started:
		tell(unix.PTRACE_SYSCALL, e.pid, signal)
	default:
		t.session.signalled(e.pid, syscall.Signal(signal))
		tell(unix.PTRACE_CONT, e.pid, signal)
	}
}

func (t *tracer) ended(e event) {
	if e.pid == t.pid {
		t.result.Status = e.status
		t.noteUsage(e)
	}
	delete(t.tasks, e.pid)
}

func (t *tracer) forked(e event) {
	// The message is the child's pid, which may have come and gone by now.
	child, err := unix.PtraceGetEventMsg(e.pid)
	if err == nil && t.tasks[int(child)] == nil && creator(int(child)) != 0 {
		t.adopt(int(child), e.pid)
	}
	// The child waits for bwrap, which is stopped here.
	if err == nil && e.pid == t.pid && !t.result.Started && t.spec.Cloned != nil && !sharesMounts(int(child)) {
		t.spec.Cloned(int(child))
	}
	if ptraceEvent(e.status) == unix.PTRACE_EVENT_FORK && t.tasks[e.pid].program == 0 && e.pid != t.pid {
		t.becameReaper(e.pid)
	}
}

// becameReaper is called once the child of pid has inherited EXITKILL. The reaper must
// outlive the wrapper, as it would outlive bwrap.
func (t *tracer) becameReaper(pid int) {
	t.tasks[pid].forked = true
	tell(unix.PTRACE_SETOPTIONS, pid, followOptions|unix.PTRACE_O_TRACEEXIT)
}

func (t *tracer) adopt(pid, creator int) {
	t.tasks[pid] = &task{}
	if from := t.tasks[creator]; from != nil {
		t.tasks[pid].program, t.tasks[pid].parent = from.program, from.parent
	}
}

// creator returns the process that made task pid, or 0 if the task is gone.
func creator(pid int) int {
	status := procfs.StatusOf(pid)
	if status.InState("ZX") {
		return 0
	}
	if process := status.Number("Tgid"); process != pid {
		return process
	}
	return status.Number("PPid")
}

// executed deals with an exec, and reports whether the task is still traced.
func (t *tracer) executed(pid int) bool {
	if former, err := unix.PtraceGetEventMsg(pid); err == nil && int(former) != pid {
		delete(t.tasks, int(former)) // A thread has taken its leader's place.
	}
	task := t.tasks[pid]
	if !t.result.Started {
		if t.refusal = cmp.Or(t.refusal, t.spec.Ready()); t.refusal == nil {
			if t.isLauncher(pid) {
				return true
			}
			t.refusal = t.spec.Held(attach.Sandbox{PID: pid})
		}
		if t.refusal != nil {
			t.killAll()
			return true
		}
		t.result.Started = true
		t.session.start(pid, t.pid)
	}
	if t.spec.Exec == nil && pid != t.pid {
		delete(t.tasks, pid)
		tell(unix.PTRACE_DETACH, pid, 0)
		return false
	}
	if task.program == 0 && pid != t.pid {
		tell(unix.PTRACE_SETOPTIONS, pid, followOptions)
	}
	if task.program != pid {
		task.program, task.parent = pid, task.program
	}
	if t.spec.Exec != nil {
		t.spec.Exec(pid, task.parent)
	}
	return true
}

// isLauncher reports whether pid has only become another bwrap, as when the
// program started was a shim. Anything else counts as the command, sandboxed or
// not, so that the observation shows what it really got.
func (t *tracer) isLauncher(pid int) bool {
	if !sharesMounts(pid) {
		return false
	}
	argv, _ := procfs.ReadList(fmt.Sprintf("/proc/%d/cmdline", pid))
	return len(argv) > max(1, len(t.spec.Command)) && strings.HasPrefix(argv[1], "--")
}

// sharesMounts reports whether pid is in the wrapper's own mount namespace.
func sharesMounts(pid int) bool {
	theirs, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/mnt", pid))
	ours, _ := os.Readlink("/proc/self/ns/mnt")
	return theirs == ours
}
