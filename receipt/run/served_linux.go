package run

import (
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/internal/signals"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach/limits"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/nsenter"
	"github.com/sandbox-receipt/receipt/receipt/internal/wire"
)

// This file holds what a worker does that a user's own wrapper need not.

// checkNoNUL refuses what no program can be given. bwrap reads its options with a NUL
// after each, so one word would be hashed, and several obeyed.
func checkNoNUL(r *wire.Request) error {
	words := slices.Concat(r.Args, r.Env, r.KeyFiles, r.Hide, r.Watch, r.SkipChanges, r.Subjects, []string{r.Cwd, r.Dir, r.Workspace, r.Output})
	if slices.ContainsFunc(words, func(word string) bool { return strings.ContainsRune(word, 0) }) {
		return errors.New("an argument, a variable or a path holds a NUL byte")
	}
	return nil
}

func checkEscaped(paths []string) error {
	for _, p := range paths {
		if raw := hostpath.Escaped(p).Raw(); !path.IsAbs(p) || string(raw.Escape()) != p || strings.ContainsRune(string(raw), 0) {
			return fmt.Errorf("cannot watch %.200q: it is not an absolute path in escaped form", p)
		}
	}
	return nil
}

// ownSignals are those without which a worker could not wait for bwrap, trace it, or preempt
// itself. Go's runtime takes them over in the client too.
var ownSignals = signals.Of(unix.SIGCHLD, unix.SIGTRAP, unix.SIGURG)

// takeOn gives this process what a child of the caller would have inherited. The
// resource limits are kept for bwrap: under them, the worker could overlook things.
func (w *worker) takeOn(r *wire.Request, c *Config) (err error) {
	if err = hostpath.Raw(r.Cwd).Check(); err == nil {
		// By its name, since a descriptor could lead into mounts that the caller has made.
		err = unix.Chdir(r.Cwd)
	}
	// So could /proc/self/fd, here. An honest client sends the kernel's own name.
	if entered, _ := unix.Getwd(); err == nil && entered != r.Cwd {
		err = errors.New("that name leads through a link")
	}
	if err != nil {
		return fmt.Errorf("the service cannot enter the working directory %s with your rights: %w", r.Cwd, err)
	}
	mask, maskErr := strconv.ParseUint(procfs.Field(w.Status, "Umask"), 8, 9)
	ignored, ignoredErr := strconv.ParseUint(procfs.Field(w.Status, "SigIgn"), 16, 64)
	if w.rlimits, err = limits.ParseRlimits(w.Limits); errors.Join(err, maskErr, ignoredErr) != nil {
		return errors.New("the service cannot read the caller's umask, signals and limits in /proc")
	}
	unix.Umask(int(mask))
	(signals.Set(ignored) &^ ownSignals).Ignore()
	w.blocked = r.Blocked &^ ownSignals
	w.rlimits.Cap(c.Limits)
	return nil
}

// checkOwnMounts refuses a file that was opened among other mounts than the host's. The
// caller could have given it any name there, and the receipt would repeat that.
func checkOwnMounts(own map[int]int) error {
	for fd, n := range own {
		file, err := hostfs.Describe("/proc/self", n)
		if err != nil {
			return fmt.Errorf("cannot tell what descriptor %d is: %w", fd, err)
		}
		if file.Path != "" && !isOnHost(n, file) {
			return fmt.Errorf("descriptor %d was opened in another mount namespace, so the service cannot tell which file it is: open it anew, or use a pipe", fd)
		}
	}
	return nil
}

func isOnHost(fd int, file canon.OpenFile) bool {
	var held unix.Stat_t
	// Beneath a directory there may be other mounts, although it is the same.
	if named, err := hostpath.Escaped(file.Path).Raw().Lstat(); err == nil && file.Kind != canon.Directory && unix.Fstat(fd, &held) == nil &&
		named.Dev == held.Dev && named.Ino == held.Ino {
		return true
	}
	info, _ := procfs.Read("/proc/self/fdinfo/" + strconv.Itoa(fd))
	mounts, _ := procfs.Read("/proc/self/mountinfo")
	return strings.Contains("\n"+mounts, "\n"+procfs.Field(info, "mnt_id")+" ")
}

// served is the attachment that keeps a sandbox within the service's user namespace, and
// ends all of it if its end was not seen. It finishes first.
type served struct{ attach.Base }

// Plan implements [attach.Attachment].
func (served) Plan(r *attach.Run) error {
	if s := r.Launch.Sandbox; s.UserNS+s.UserNS2+s.PIDNS != "" || slices.Contains(s.Flags, canon.UsernsBlock) {
		return errors.New("the service gives no user a hold on a sandbox's namespaces: leave out --userns, --userns2, --pidns and --userns-block-fd")
	}
	return checkOwnMounts(r.Files)
}

// Finish implements [attach.Attachment].
func (served) Finish(e *receipt.Execution) error {
	if e.Outcome.Kind != receipt.Unfinished {
		return nil
	}
	// If this fails, the service still does the same.
	if users, err := unix.Open("/proc/self/ns/user", unix.O_RDONLY|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(users)
		nsenter.KillAll(users)
	}
	return nil
}

// A lentTerminal is the attachment for a pseudo-terminal that the client relays.
type lentTerminal struct {
	attach.Base
	worker *worker
	// file is nil if there is none.
	file    *os.File
	device  int
	streams []int
}

// take accepts only a terminal in place of terminals, since the streams are on record already.
func (t *lentTerminal) take(m wire.Message, files map[int]int) error {
	var start wire.Start
	if err := m.Expect(wire.Run, &start); err != nil || len(m.Files) == 0 {
		return err
	}
	own, err := numbers(map[int]*os.File{0: m.Files[0]})
	if err != nil {
		return err
	}
	t.file, t.device, t.streams = m.Files[0], own[0], start.Streams
	isTerminal := func(fd int) bool {
		var st unix.Stat_t
		_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		return err == nil && unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFCHR
	}
	if !isTerminal(t.device) || slices.ContainsFunc(t.streams, func(fd int) bool { return fd < 0 || fd > 2 || !isTerminal(files[fd]) }) {
		return errors.New("only a terminal can take the place of a terminal")
	}
	return nil
}

// Start implements [attach.Attachment].
func (t *lentTerminal) Start(r *attach.Run, _ *receipt.Execution) error {
	if t.file == nil {
		return nil
	}
	s := r.Launch.Sandbox
	r.Terminal = &attach.Terminal{
		Device: t.device, Streams: t.streams, InSession: !slices.Contains(s.Flags, canon.NewSession),
		Started: func(pid int) { t.worker.tellAndWait(wire.Started, pid) }, Stopped: func() { go t.worker.tell(wire.Stopped, nil) },
	}
	if !r.Terminal.InSession {
		if s.Namespaces.PID != canon.Private || slices.Contains(s.Flags, canon.AsPID1) {
			return errors.New("a terminal of its own needs a pid namespace with bwrap's reaper")
		}
	} else if err := unix.IoctlSetInt(t.device, unix.TIOCSCTTY, 0); err != nil {
		return attach.NoTerminal(err)
	}
	return nil
}
