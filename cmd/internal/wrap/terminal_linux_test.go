package wrap_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A terminal is an interactive shell with job control, on a pseudo-terminal.
type terminal struct {
	*world
	master *os.File
	shell  *os.Process
	mu     sync.Mutex
	screen string
}

func (w *world) terminal() *terminal {
	w.Helper()
	shell := w.command("bash", "--norc", "--noprofile", "--noediting", "-i")
	shell.Env = append(shell.Env, "PS1=prompt> ", "TERM=dumb")
	master, err := pty.StartWithSize(shell, &pty.Winsize{Rows: 24, Cols: 80})
	w.must(err)
	t := &terminal{world: w, master: master, shell: shell.Process}
	go func() {
		for buf := make([]byte, 4096); ; {
			n, err := master.Read(buf)
			if err != nil {
				return
			}
			t.mu.Lock()
			t.screen += string(buf[:n])
			t.mu.Unlock()
		}
	}()
	w.Cleanup(func() {
		if w.Failed() {
			t.mu.Lock()
			defer t.mu.Unlock()
			w.Logf("left on the screen: %q", t.screen)
		}
		_ = shell.Process.Kill()
		_ = shell.Wait()
		master.Close()
	})
	t.send("stty -echo; echo is$((1))set\n", "is1set", "prompt> ")
	return t
}

// send types keys, and then waits for each reply in turn.
func (t *terminal) send(keys string, replies ...string) {
	t.Helper()
	_, err := t.master.WriteString(keys)
	t.must(err)
	for _, reply := range replies {
		t.eventually("the terminal shows "+reply, func() (found bool) {
			t.mu.Lock()
			defer t.mu.Unlock()
			if _, after, found := strings.Cut(t.screen, reply); found {
				t.screen = after
				return true
			}
			return false
		})
	}
}

// shellRuns reports whether a bash with marker among its arguments is alive and not stopped.
func shellRuns(marker string) bool {
	return slices.ContainsFunc(processesWith(marker), func(pid int) bool {
		status, _ := procfs.Read(fmt.Sprintf("/proc/%d/status", pid))
		return procfs.Field(status, "Name") == "bash" && !strings.Contains(procfs.Field(status, "State"), "stop")
	})
}

// The same keys get the same replies from bare bwrap and from each wrapper.
func TestTerminal(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("project/echo.sh", `test -t 0 && test -t 1 && test -c /dev/console || exit
			(trap 'echo size $(stty size </dev/tty)' WINCH; echo on a terminal; while :; do sleep 0.05; done) &
			while read -r line; do echo "got $line"; done`)
		launchers := w.wrappers()
		launchers["bare"] = w.bare()
		for name, l := range launchers {
			w.Log(name)
			term, marker := w.terminal(), w.project+"/"+name
			term.send(text.Join(l)+" "+attached+"--die-with-parent bash echo.sh "+marker+"\n", "on a terminal")
			term.send("one\n", "got one")
			w.must(pty.Setsize(term.master, &pty.Winsize{Rows: 33, Cols: 101}))
			term.send("", "size 33 101")
			term.send("\x1a", "Stopped", "prompt> ")
			// The shell waits for bwrap alone, and the command could still take the next line.
			w.eventually("the command has stopped", func() bool { return !shellRuns(marker) })
			term.send("echo status $?\n", "status 148", "prompt> ")
			term.send("fg\n", "echo.sh")
			term.send("two\n", "got two")
			term.send("\x03", "prompt> ")
			w.eventually("the command has ended", func() bool { return !shellRuns(marker) })
			term.send("echo status $?\n", "status 130", "prompt> ")

			// In a session of its own the command gets no Ctrl-C, and dies with bwrap.
			term.send(text.Join(w.sh(l, sound, strings.Replace(waitForInput, "read x", "sleep 1000", 1)+" # "+marker).Args)+"\n", "ready")
			term.send("\x03", "prompt> ")
			term.send("echo status $?\n", "status 130")
			w.eventually("the sandbox is gone", func() bool { return len(processesWith(marker)) == 0 })
		}
	})
}
