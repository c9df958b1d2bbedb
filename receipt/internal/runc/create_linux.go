package runc

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
)

// waitingLink, in a bundle, names the container's first process from `create` until `start`.
// Asking the runtime for it would take as long as `start` itself.
const waitingLink = "/waiting"

// Create has the runtime make c, which [Runtime.Keep] has kept. It may execute the runtime in
// this process's place.
func (r Runtime) Create(c *Container, call *Call) (syscall.WaitStatus, error) {
	if c.activated {
		return 0, r.Become(call) // LISTEN_PID names this process.
	}
	pidFile := cmp.Or(call.value("pid-file"), c.Bundle+"/pid")
	call.set("pid-file", pidFile)
	ended, err := r.Run(call, nil, nil)
	if err != nil || ended.Status != 0 {
		_ = os.RemoveAll(c.Bundle)
		return ended.Status, err
	}
	if note := noteOn(readPID(pidFile)); note != "" {
		_ = os.Symlink(note, c.Bundle+waitingLink) // Else the runtime is asked.
	}
	return 0, nil
}

// readPID returns 0 for a pipe or a terminal, which is the caller's to read.
func readPID(name string) int {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(fd)
	var written [32]byte
	n, _ := unix.Pread(fd, written[:], 0)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(written[:max(n, 0)])))
	return pid
}

// noteOn describes a process, unless it has ended. Its name changes when it executes
// the command. The variable may choose which of the runtime's containers an id stands for.
func noteOn(pid int) string {
	stat, ok := procfs.StatOf(pid)
	if !ok || stat.State == "Z" || stat.State == "X" {
		return ""
	}
	return fmt.Sprintf("%d %s %q %q", pid, stat.Started, stat.Name, os.Getenv("XDG_RUNTIME_DIR"))
}

// Become executes the runtime in this process's place.
func (r Runtime) Become(call *Call) error {
	err := syscall.Exec(r.Path, append([]string{r.Path}, call.Args()...), os.Environ())
	return fmt.Errorf("cannot start %s: %w", r.Path, err)
}

// takeWaiting returns, once, the process that `create` left in that bundle, or 0 if that no
// longer waits. While it lives, the runtime gives its id to no other container.
func takeWaiting(bundle string) int {
	note, _ := os.Readlink(bundle + waitingLink)
	number, _, _ := strings.Cut(note, " ")
	pid, _ := strconv.Atoi(number)
	if os.Remove(bundle+waitingLink) != nil || note != noteOn(pid) {
		return 0
	}
	return pid
}

// Forget leaves it to the runtime to say whether the container that a `pause` names can
// start. In /proc, a frozen process may look like one that waits.
func (r Runtime) Forget(call *Call) {
	for _, bundle := range r.Kept(call) {
		_ = os.Remove(bundle + waitingLink)
	}
}
