package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// stopAt starts cmd, and returns once it has been stopped on leaving its first
// system call of that name on the file. A function resumes it, and waits for it.
func (u logUser) stopAt(cmd *exec.Cmd, call, file string) (pid int, finish func() *os.ProcessState) {
	u.Helper()
	trace := filepath.Join(u.TempDir(), "trace")
	// With -D the tracer is no parent, and can leave. With -b it leaves bwrap alone.
	cmd.Path = sandboxtest.Program(u.T, "strace")
	cmd.Args = append([]string{"strace", "-D", "-f", "-b", "execve", "-I", "1", "-o", trace, "-P", file, "-e", "inject=" + call + ":signal=STOP:when=1"}, cmd.Args...)
	u.ok(cmd.Start())
	u.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	pid = cmd.Process.Pid
	status := func(field string) string {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, rest, _ := strings.Cut(string(data), "\n"+field+":\t")
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	u.await("it stops at "+call, func() bool {
		data, _ := os.ReadFile(trace)
		return bytes.Contains(data, []byte("stopped by SIGSTOP"))
	})
	tracer, err := strconv.Atoi(status("TracerPid"))
	if err != nil || tracer == 0 {
		u.Fatalf("there is no tracer: %v", err)
	}
	u.ok(syscall.Kill(tracer, syscall.SIGKILL))
	u.await("it is left stopped", func() bool { return status("State") == "T (stopped)" })
	return pid, func() *os.ProcessState {
		_ = cmd.Process.Signal(syscall.SIGCONT)
		_ = cmd.Wait()
		return cmd.ProcessState
	}
}

func (u logUser) await(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatal("waited in vain until " + what)
		}
	}
}

// sound returns a run that verifies.
func (u logUser) sound(flags string) *exec.Cmd {
	return u.wrap("--close-fds "+flags, "--unshare-user --proc /proc true")
}

// expectWhole checks that there are so many runs, each logged once, with no gap.
func (u logUser) expectWhole(runs int) {
	u.Helper()
	u.expect(u.command("receipt log check"), 0, fmt.Sprintf("at size %d,", runs), fmt.Sprintf("%d with a valid proof\n", runs))
	u.expect(u.command("receipt export -o all.zip"), 0)
	u.expect(u.command(fmt.Sprint("receipt verify all.zip --no-profile --key state/receipt.pub --expect ", runs)), 0)
}

func TestStoppedWrapperHoldsUpNobody(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		call, file string
		holdsLog   bool
	}{
		"choosing a number": {"newfstatat", "state/log/entries", false},
		"with a number":     {"pwrite64", "state/sequence", false},
		"with the log":      {"flock", "state/log/head", true},
		"within an append":  {"pwrite64", "state/log/entries", true},
	} {
		t.Run(name, func(t *testing.T) {
			u := newLogUser(t)
			u.expect(u.sound(""), 0)
			pid, finish := u.stopAt(u.sound(""), c.call, u.path(c.file))
			if c.holdsLog {
				u.expect(u.sound(""), 0, fmt.Sprintf("process %d holds its lock, and is stopped", pid))
				u.expect(u.command("receipt log submit"), 1, "is stopped", "nothing is lost")
			} else if out := u.expect(u.sound(""), 0); len(out) > 0 {
				t.Errorf("the other run said %s", out)
			}
			u.expect(u.command("receipt log check"), 0)
			if state := finish(); !state.Success() {
				t.Errorf("once resumed: %v", state)
			}
			u.expect(u.sound(""), 0)
			u.expectWhole(4)
		})
	}
}

func TestStoppedCommandHoldsUpNoRun(t *testing.T) {
	t.Parallel()
	for _, line := range []string{"export -o audit.zip", "log check", "log submit"} {
		t.Run(line, func(t *testing.T) {
			u := newLogUser(t)
			u.expect(u.sound(""), 0)
			_, finish := u.stopAt(u.command("receipt "+line), "pread64", u.path("state/log/head"))
			u.expect(u.sound(""), 0)
			if state := finish(); !state.Success() {
				t.Errorf("once resumed: %v", state)
			}
			u.expectWhole(2)
		})
	}
}

func TestStoppedWrapperHoldsUpNoExport(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.sound(""), 0)
	// Its final receipt is stored, and is not in the log.
	_, finish := u.stopAt(u.sound("--no-log"), "fsync", u.path("state/receipts/.receipt-final-2"))
	u.expect(u.command("receipt export -o audit.zip"), 0, "wrote 2 receipts")
	u.expect(u.command("receipt verify audit.zip --no-profile --key state/receipt.pub"), 0)
	finish()
	u.do("receipt log submit")
	u.expectWhole(2)
}

func TestRunOutlastsAStoppedSubmit(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.sound(""), 0)
	u.expect(u.sound("--no-log"), 0)
	_, finish := u.stopAt(u.command("receipt log submit"), "pwrite64", u.path("state/log/entries"))
	u.expect(u.sound(""), 0, "is stopped")
	finish()
	u.expect(u.sound(""), 0)
	u.expectWhole(4)
}

func TestStoppedReleaseHoldsUpNobody(t *testing.T) {
	buildReleased(t)
	u := newLogUser(t)
	released := func() *exec.Cmd {
		cmd := u.sound("")
		cmd.Path = sandboxtest.Binary(releasedProgram)
		cmd.Args[0] = cmd.Path
		return cmd
	}
	var crowd []*exec.Cmd
	for range 6 {
		crowd = append(crowd, released(), u.sound(""))
	}
	for _, cmd := range crowd {
		cmd.Stderr = os.Stderr
		u.ok(cmd.Start())
	}
	for _, cmd := range crowd {
		u.ok(cmd.Wait())
	}
	_, finish := u.stopAt(released(), "read", u.path("state/sequence"))
	u.expect(u.sound(""), 0)
	if state := finish(); !state.Success() {
		t.Errorf("once resumed: %v", state)
	}
	u.expectWhole(14)
}

func TestInterruptedExportLeavesNothing(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.sound(""), 0)
	u.ok(os.Mkdir(u.path("out"), 0o700))
	unnamed, err := os.OpenFile(u.path("out"), os.O_WRONLY|unix.O_TMPFILE, 0o600)
	sandboxtest.Need(t, err == nil, "a file system with O_TMPFILE")
	u.ok(unnamed.Close())
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		// It waits for its input, with the archive open.
		cmd := u.command("receipt export -o out/audit.zip --with-store -")
		_, err := cmd.StdinPipe()
		u.ok(err)
		u.ok(cmd.Start())
		u.await("the archive is open", func() bool {
			open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", cmd.Process.Pid))
			return slices.ContainsFunc(open, func(fd string) bool {
				target, _ := os.Readlink(fd)
				return strings.HasPrefix(target, u.path("out")+"/")
			})
		})
		u.ok(cmd.Process.Signal(signal))
		_ = cmd.Wait()
		if left, err := os.ReadDir(u.path("out")); err != nil || len(left) > 0 || cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != signal {
			t.Errorf("%v: %v, and left %v: %v", signal, cmd.ProcessState, left, err)
		}
	}
}
