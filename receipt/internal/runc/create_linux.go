package runc

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/internal/smallfile"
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
	written, _ := smallfile.Read(pidFile, 64)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(written)))
	if stat, ok := procfs.StatOf(pid); ok {
		_ = os.Symlink(fmt.Sprint(pid, " ", stat.Started), c.Bundle+waitingLink) // Else the runtime is asked.
	}
	return 0, nil
}

// Become executes the runtime in this process's place.
func (r Runtime) Become(call *Call) error {
	err := syscall.Exec(r.Path, append([]string{r.Path}, call.Args()...), os.Environ())
	return fmt.Errorf("cannot start %s: %w", r.Path, err)
}

// takeWaiting returns, once, the process that `create` left in that bundle. It returns 0 if
// that has ended or is frozen. While it lives, the runtime gives its id to no other container.
func takeWaiting(bundle string) int {
	target, _ := os.Readlink(bundle + waitingLink)
	number, started, _ := strings.Cut(target, " ")
	pid, _ := strconv.Atoi(number)
	stat, ok := procfs.StatOf(pid)
	if !ok || stat.Started != started || stat.State != "S" && stat.State != "R" || os.Remove(bundle+waitingLink) != nil {
		return 0
	}
	return pid
}
