package wrap_test

import (
	"strings"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// interactive is a program that answers each line, and says which signals it gets. On
// "raw" it reads one key as a full-screen program would, and then suspends itself.
const interactive = `
trap 'echo interrupted' INT
(trap '' INT; trap 'echo size $(stty size </dev/tty)' WINCH; echo ready; while :; do sleep 0.05; done) &
while :; do
	read -r line || { [ $? -gt 128 ] && continue; exit 7; }
	if [ "$line" = raw ]; then
		stty raw; echo is raw; echo "key $(head -c 1 | od -An -tu1 | tr -d ' ')"; stty -raw
		kill -TSTP 0; echo resumed
	else
		echo "got $line"
	fi
done`

func (t *terminal) modes() unix.Termios {
	t.Helper()
	conn, err := t.master.SyscallConn()
	t.must(err)
	var modes *unix.Termios
	t.must(conn.Control(func(fd uintptr) { modes, err = unix.IoctlGetTermios(int(fd), unix.TCGETS) }))
	t.must(err)
	return *modes
}

func TestOwnTerminal(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("project/agent.sh", interactive)
		for _, l := range []launcher{w.run("--terminal"), w.run("--terminal", "--trace")} {
			term := w.terminal()
			before := term.modes()
			term.send(text.Join(l)+" "+sound+"bash agent.sh\n", "ready")
			term.send("one\n", "got one")
			w.must(pty.Setsize(term.master, &pty.Winsize{Rows: 33, Cols: 101}))
			term.send("", "size 33 101")
			term.send("\x03", "interrupted")

			term.send("\x1a", "Stopped", "prompt> ")
			term.send("echo status $?\n", "status 148", "prompt> ")
			w.must(pty.Setsize(term.master, &pty.Winsize{Rows: 40, Cols: 90}))
			term.send("fg\n", "size 40 90")

			term.send("raw\n", "is raw")
			term.send("\x03", "key 3", "Stopped", "prompt> ")
			term.send("fg\n", "resumed")
			term.send("two\n", "got two")
			term.send("\x04", "prompt> ")
			term.send("echo status $?\n", "status 7", "prompt> ")
			if after := term.modes(); after != before {
				w.Errorf("the terminal was left as %+v, want %+v", after, before)
			}
			w.ok(w.verifyLast())
		}
	})
}

func TestOwnTerminalAmongOtherJobs(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		term := w.terminal()
		inside := func(l launcher, script string) string {
			return text.Join(w.sh(l, sound+"--bind @/project @/project", script).Args)
		}
		own := w.run("--terminal")

		w.Log("Ctrl-C ends a script's loop too")
		w.write("project/loop.sh", "for i in 1 2; do "+inside(own, "echo ready; exec sleep 1000")+"; echo went on; done")
		term.send("bash loop.sh\n", "ready")
		term.send("\x03", "prompt> ")
		term.send("echo status $?\n", "status 130", "prompt> ")

		w.Log("a Ctrl-C that the command outlived does not")
		w.write("project/once.sh", inside(own, `trap "echo caught" INT; echo ready; until read x; do :; done; exit 130`)+"; echo went on")
		term.send("bash once.sh\n", "ready")
		term.send("\x03", "caught")
		term.send("exit\n", "went on", "prompt> ")

		w.Log("all that a command wrote before it stopped comes before the prompt")
		term.send(inside(own, "seq 20000; kill -TSTP 0")+"\n", "\n20000\r\n", "Stopped", "prompt> ")
		term.send("fg\n", "prompt> ")

		w.Log("a job goes on in the background, and gets its keys back in the foreground")
		// It starts no program: Ctrl-Z in the middle of dash's vfork stops only the child, on any terminal.
		w.must(unix.Mkfifo(w.project+"/go", 0o600))
		term.send(inside(own, "echo ready; read x <go; echo worked; read x; echo got $x")+"\n", "ready")
		term.send("\x1a", "Stopped", "prompt> ")
		term.send("bg; echo >go\n", "echo got", "worked\r")
		term.send("echo shell has $((1+1))\n", "shell has 2", "prompt> ")
		term.send("fg\nkeys\n", "got keys", "prompt> ")

		w.Log("what was typed ahead arrives, with its end of file")
		term.send(inside(own, "wc -c")+"\nabc\n\x04", "4\r", "prompt> ")

		w.Log("no output is lost at the end")
		term.send(inside(own, "seq 20000")+"\n", "\n19999\r\n20000\r\n", "prompt> ")

		w.Log("the command is never given the user's own terminal")
		term.send(inside(own, `[ "$(stat -L -c %t:%T /proc/self/fd/2)" != "$0" ] && echo another`)+` "$(stat -L -c %t:%T /dev/stderr)"`+"\n", "another\r", "prompt> ")

		const hasTerminal = "if (: </dev/tty) 2>/dev/null; then echo has-one; else echo has-none; fi"
		term.send(inside(own, hasTerminal)+"\n", "has-one", "prompt> ")
		lines := []string{
			inside(own, hasTerminal) + " | cat", "echo | " + inside(own, hasTerminal), inside(own, hasTerminal) + " & wait",
			inside(w.run(), hasTerminal),
		}
		if serviceDir == "" { // A service's worker traces, even if its client could not.
			lines = append(lines, inside(w.untraceable("--terminal"), hasTerminal))
		}
		for _, line := range lines {
			term.send(line+"\n", "has-none", "prompt> ")
		}

		w.Log("bwrap's own complaint is shown")
		term.send(strings.Replace(inside(own, "true"), "/bin/sh", "/no/such", 1)+"\n", "No such file", "prompt> ")
	})
}

func TestClosedWindowLeavesAFinalReceipt(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, flags := w.origin()
	term, marker := w.terminal(), w.project+"/window"
	term.send(text.Join(w.sh(w.run(append(flags, "--terminal")...), sound, "curl -s a.example.test; echo ready; sleep 1000 # "+marker).Args)+"\n", "ready")
	w.must(term.shell.Kill())
	w.eventually("the run has ended", func() bool { return len(processesWith(marker)) == 0 })
	w.wantContacts("*.example.test denied 1")
}

// A warning waits while a full-screen program has the terminal.
func TestOwnTerminalHoldsWarnings(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		term := w.terminal()
		for _, c := range []struct {
			modes string
			held  bool
		}{{"sane", false}, {"raw", true}} {
			w.write("project/.env", "TOKEN=old")
			term.send(text.Join(w.sh(w.run("--terminal"), sound+"--ro-bind /dev/null @/project/.env",
				"stty "+c.modes+"; echo ready; until grep -q new .env 2>/dev/null; do sleep 0.05; done; echo seen; head -c 1 >/dev/null; echo closing").Args)+"\n", "ready")
			w.ok(w.command("sed", "-i", "s/old/new/", ".env"))
			if c.held {
				term.send("", "seen")
				term.send("\n", "closing", ".env", "\r\n", "prompt> ")
			} else {
				term.send("", ".env", "\r\n")
				term.send("\n", "closing", "prompt> ")
			}
		}
	})
}
