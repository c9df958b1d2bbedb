package wrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

// fatalSignals are those that callers send and that would end bwrap. Stop
// signals need no forwarding: the command runs on under a stopped bwrap too.
var fatalSignals = []os.Signal{
	unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM,
}

// CollectLate puts off the first collection of garbage from 4 MB to 16, which few launches
// reach. It would cost one several milliseconds.
func CollectLate() { debug.SetGCPercent(400) }

// Run runs the job in place of bwrap. The caller reports on the result, and then
// calls [Job.Exit].
func (j *Job) Run() (*run.Result, error) {
	launching := make(chan struct{})
	signals := catchSignals(launching)
	c, err := j.config()
	if err != nil {
		return nil, err
	}
	c.Signals = signals
	// bwrap closes these too, so that a reader sees the end when the command does.
	c.Spawned = func() {
		for fd, f := range c.Files {
			if fd > 2 {
				f.Close()
			}
		}
	}
	plan, err := run.Prepare(*c)
	if err != nil {
		return nil, err
	}
	if j.plan = plan; slices.Contains(plan.Launch().Sandbox.Flags, canon.DieWithParent) {
		if err := dieWith(j.parent, c.Terminal); err != nil {
			return nil, err
		}
	}
	launching <- struct{}{}
	return plan.Run(context.Background())
}

// grace is how long the wrapper may outlive a fatal signal, to finish its receipt.
const grace = 5 * time.Second

// catchSignals returns the signals to pass on to bwrap. Until launching is sent to,
// one ends the wrapper at once: Go's runtime would ignore some, and answer others
// with a dump and status 2. Later it does so if the wrapper is stuck, as on an
// endless subject.
func catchSignals(launching <-chan struct{}) <-chan os.Signal {
	caught, onward := make(chan os.Signal, len(fatalSignals)), make(chan os.Signal, len(fatalSignals))
	// What the caller ignores, as under nohup, stays ignored in the command.
	signal.Notify(caught, slices.DeleteFunc(slices.Clone(fatalSignals), signal.Ignored)...)
	go func() {
		select {
		case s := <-caught:
			sig, _ := s.(syscall.Signal)
			die(sig)
		case <-launching:
		}
		for s := range caught {
			sig, _ := s.(syscall.Signal)
			time.AfterFunc(grace, func() { die(sig) })
			select {
			case onward <- s:
			default:
			}
		}
	}()
	return onward
}

// dieWith makes the wrapper, which is now bwrap's parent, die with its own. An
// interactive run often ends so, as its window closes. It gets a signal that ends bwrap as
// surely, and leaves time to sign what the command did.
func dieWith(parent int, interactive bool) error {
	sig := unix.SIGKILL
	if interactive {
		sig = unix.SIGTERM
	}
	// The setting belongs to a thread, so this one must last.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(sig), 0, 0, 0); err != nil {
		return fmt.Errorf("cannot honour --die-with-parent: %w", err)
	}
	if os.Getppid() != parent {
		die(unix.SIGKILL)
	}
	return nil
}

// Exit ends this process as bwrap ended, unless the receipt is not as asked.
func (j *Job) Exit(r *run.Result) {
	status := r.Status
	j.tellDenials(r)
	j.tellStopped(r.Execution)
	j.tellPlanted(r.Execution)
	if r.LogError != nil {
		j.warn(fmt.Sprintf("the receipt is not in the log yet: %v\n`receipt log submit` catches it up", r.LogError))
	}
	if r.AmendError != nil && status != 0 {
		j.warn(r.AmendError.Error())
	}
	switch {
	case r.RecordError != nil && j.RunOnError:
		j.warn(fmt.Sprintf("the command ran without a final receipt: %v", r.RecordError))
	case r.RecordError != nil:
		fail(fmt.Errorf("the run is over (%s), but its final receipt could not be written: %w", r.Execution.Outcome, r.RecordError))
	case r.RunError != nil:
		fail(r.RunError)
	case status == 0 && (r.AmendError != nil || r.SubjectError != nil):
		fail(errors.Join(r.AmendError, r.SubjectError))
	case r.SubjectError != nil:
		// A build that failed is expected to lack its artifact.
		j.warn(r.SubjectError.Error())
	}
	if r.Interrupted {
		// A script or a loop that started this process ends too, as on its own terminal.
		signal.Ignore(unix.SIGINT)
		_ = unix.Kill(0, unix.SIGINT)
		die(unix.SIGINT)
	}
	if status.Signaled() {
		die(status.Signal())
	}
	os.Exit(status.ExitStatus())
}

func fail(err error) { os.Exit(ui.Report(err, ui.Refused)) }

// die ends this process by sig. Go's runtime would catch most signals, and has
// no call that restores the default.
func die(sig syscall.Signal) {
	// A core dump would hold the key.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	var defaultAction [8]uint64
	const sigsetSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, sigsetSize, 0, 0)
	runtime.LockOSThread()
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig)
	// The first process of a pid namespace cannot signal itself to death.
	os.Exit(128 + int(sig))
}
