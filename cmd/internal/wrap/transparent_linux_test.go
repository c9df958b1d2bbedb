package wrap_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/signals"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

// viaShell returns cmd as a shell would start it after setup, with redirections.
func (w *world) viaShell(setup string, cmd *exec.Cmd, redirections string) *exec.Cmd {
	return w.command(append([]string{"bash", "-c", setup + "\nexec \"$@\" " + redirections, "bash"}, cmd.Args...)...)
}

func TestSameAsBare(t *testing.T) {
	signals.Of(32, 34).Ignore() // The C libraries' own, which no shell can ignore.
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("project/input", "one\ntwo\n")
		// A program that allows every system call.
		w.write("project/seccomp", "\x06\x00\x00\x00\x00\x00\xff\x7f")
		const descriptors = "ls /proc/$$/fd; "
		for _, c := range []struct{ name, setup, options, script, redirections string }{
			{name: "streams", options: sound, script: "cat; echo out; echo err >&2; exit 3", redirections: "<input"},
			{name: "exit 1", options: sound, script: "exit 1"},
			{name: "exit 125", options: mounts, script: "exit 125"},
			{name: "killed", options: sound, script: "kill -KILL $$"},
			{name: "descriptors", options: sound, script: descriptors + "cat <&3; echo four >&4; cat /dev/fd/200", redirections: "3<input 4>&1 200<input"},
			{name: "offset", setup: "exec 5<input; read -r _ <&5", options: sound + "--tmpfs /tmp --file 5 /tmp/f", script: descriptors + "cat /tmp/f"},
			{name: "piped data", options: sound + "--tmpfs /tmp --ro-bind-data 0 /tmp/f", script: descriptors + "cat /tmp/f", redirections: "< <(echo piped)"},
			{name: "args", options: "--args 9 --setenv B 2", script: descriptors + "echo $A $B", redirections: `9< <(printf '%s\0' ` + sound + `--setenv A 1)`},
			{name: "bind-fd", options: sound + "--ro-bind-fd 6 /mnt", script: descriptors + "cat /mnt/input", redirections: "6<."},
			{name: "source in /dev/fd", options: sound + "--ro-bind /dev/fd/6 /mnt", script: "cat /mnt/input", redirections: "6<."},
			{name: "seccomp", options: sound + "--seccomp 7 --seccomp 8", script: descriptors + "grep Seccomp: /proc/$$/status", redirections: "7<seccomp 8<seccomp"},
			{name: "repeats", options: sound + "--chdir /usr --chdir /etc/", script: "tr '\\0' '\\n' </proc/$$/environ | grep PWD"},
			{name: "environment", setup: "export Z=1 A=$'\\xff\\n' M=", options: sound + "--setenv Z 2 --setenv N 3", script: "tr '\\0' '\\n' </proc/$$/environ"},
			{name: "logical directory", setup: "ln -sfn project ../link; cd ../link", options: sound, script: "echo $PWD"},
			{name: "argv0", options: sound + "--argv0 other", script: "echo $0"},
			{name: "nohup", setup: "trap '' HUP INT TSTP", options: sound, script: "grep -E '^Sig(Ign|Blk)' /proc/self/status"},
			{name: "blocked", setup: `set -- env --block-signal=WINCH,RTMIN+3 "$@"`, options: sound, script: "exec grep -E '^Sig(Ign|Blk)' /proc/self/status"},
			{name: "limits", setup: "ulimit -Sn 100; umask 027", options: sound, script: "ulimit -a; umask"},
			{name: "pid 1", options: sound + "--as-pid-1", script: "echo $$; exit 4"},
			{name: "lock", options: mounts + "--lock-file /etc/passwd", script: "exit 5"},
		} {
			start := func(l launcher) ending {
				return w.finish(w.viaShell(c.setup, w.sh(l, c.options, c.script), c.redirections))
			}
			want := start(w.bare())
			if strings.Contains(want.Stderr, "bwrap: Can't") {
				w.Fatalf("%s: %s", c.name, want.Stderr)
			}
			wrappers := w.wrappers()
			wrappers["untraceable"] = w.untraceable()
			for name, l := range wrappers {
				before := w.count()
				if diff := cmp.Diff(want, start(l)); diff != "" {
					w.Errorf("%s through %s (-bare +wrapped):\n%s", c.name, name, diff)
				}
				if e := w.last(); w.count() != before+1 || e.Outcome.Kind != receipt.Exited || *e.Outcome.ExitCode != want.Status.ExitStatus() {
					w.Errorf("%s through %s: %d receipts, the last %s", c.name, name, w.count()-before, e.Outcome)
				}
				if got := w.contradictions(); len(got) > 0 {
					w.Errorf("%s through %s: an honest run is contradicted: %q", c.name, name, got)
				}
			}
		}
	})
}

func TestSetupFailureIsNotAnExit(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for options, says := range map[string]string{
			"--tmpfs /no/such":         "cannot be created under the read-only `--ro-bind / /`",
			"--ro-bind /no/such /mnt":  "cannot be found on the host",
			"--chdir /no/such":         "see its message above",
			"-- TOKEN=hunter2":         "the program is not there",
			"--as-pid-1 --lock-file /": "refused its options",
		} {
			want := w.finish(w.sh(w.bare(), sound+options, "true"))
			if diff := cmp.Diff(want, w.finish(w.sh(launcher{w.dropIn}, sound+options, "true"))); diff != "" {
				w.Errorf("%s (-bare +drop-in):\n%s", options, diff)
			}
			for _, l := range []launcher{w.run(), w.untraceable()} {
				got := w.expect(w.sh(l, sound+options, "true"), 1, says)
				if !strings.HasPrefix(got.Stderr, want.Stderr+"receipt: the command did not start: ") {
					w.Errorf("%s: %s", options, got.Stderr)
				}
				if e := w.last(); e.Outcome.Kind != receipt.NotStarted || e.Command.Program != "" || e.Observation != nil {
					w.Errorf("%s: recorded as %s of %q", options, e.Outcome, e.Command.Program)
				}
			}
			w.expect(w.verifyLast(), 1, "FAIL")
		}
	})
}

// background starts a sandbox, and returns once its script has printed a line.
// Closing the returned pipe gives the script the end of its input.
func (w *world) background(cmd *exec.Cmd) (stdin io.Closer, stdout *bufio.Reader) {
	w.Helper()
	stdin, stdout = sandboxtest.Background(w, cmd)
	if line, err := stdout.ReadString('\n'); line != "ready\n" {
		w.Fatalf("%s: got %q, %v", cmd, line, err)
	}
	return stdin, stdout
}

func rest(r io.Reader) string {
	data, _ := io.ReadAll(r)
	return string(data)
}

// waitForInput first lets bwrap's reaper arm --die-with-parent, which it does only
// after its fork.
const waitForInput = `while ! grep -q sleeping /proc/$PPID/status; do :; done; echo ready; read x; echo lived on`

// bwrap dies of a signal and forwards none. The command dies too only under
// --die-with-parent.
func TestSignals(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		launchers := w.wrappers()
		launchers["bare"] = w.bare()
		for name, l := range launchers {
			for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGKILL} {
				for options, want := range map[string]string{sound: "", attached: "lived on\n", mounts: "lived on\n"} {
					if serviceDir != "" && name != "bare" {
						want = "" // The service ends a sandbox whose end it did not see.
					}
					cmd := w.sh(l, options, waitForInput)
					stdin, stdout := w.background(cmd)
					w.must(cmd.Process.Signal(sig))
					if status := w.wait(cmd); status.Signal() != sig {
						w.Errorf("%s, %v: the status is %#x", name, sig, status)
					}
					if want != "" {
						stdin.Close()
					}
					if got := rest(stdout); got != want {
						w.Errorf("%s, %v, %s: the command printed %q", name, sig, options, got)
					}
					if name == "bare" {
						continue
					}
					// The service outlives its client, and finishes the receipt.
					w.eventually("the run is on record", func() bool { return serviceDir == "" || w.last().Supersedes != "" })
					e := w.last()
					if caught := sig != syscall.SIGKILL || serviceDir != ""; e.Outcome.Kind != receipt.Unfinished || (e.Outcome.Signal != "") != caught || (e.Supersedes != "") != caught {
						w.Errorf("%s, %v: recorded as %s", name, sig, e.Outcome)
					}
				}
			}
		}
	})
}

func TestDiesWithTheCaller(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for name, l := range w.wrappers() {
			for options, want := range map[string]string{sound: "", attached: "lived on\n"} {
				inner := w.sh(l, options, waitForInput)
				caller := w.command("sh", "-c", text.Join(inner.Args)+"; true")
				stdin, stdout := w.background(caller)
				w.must(caller.Process.Kill())
				w.wait(caller)
				if want != "" {
					stdin.Close()
				}
				if got := rest(stdout); got != want {
					w.Errorf("%s, %s: the command printed %q", name, options, got)
				}
			}
		}
	})
}

func TestBackgroundProcessesSurvive(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for name, l := range w.wrappers() {
			cmd := w.sh(l, attached, "exec 3<&0; (read x <&3; /bin/echo lived on) & echo ready")
			stdin, stdout := w.background(cmd)
			status := w.wait(cmd)
			stdin.Close()
			if got := rest(stdout); status != 0 || got != "lived on\n" {
				w.Errorf("%s: status %#x, then %q", name, status, got)
			}
		}
	})
}

func (w *world) pipe() (r, wr *os.File) {
	w.Helper()
	r, wr, err := os.Pipe()
	w.must(err)
	w.Cleanup(func() { r.Close(); wr.Close() })
	return r, wr
}

func TestRelaysTheCallersDescriptors(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for name, l := range map[string]launcher{"bare": w.bare(), "drop-in": {w.dropIn}, "run": w.run("--close-fds"), "untraceable": {sandboxtest.Binary("noptrace"), w.dropIn}} {
			if name == "untraceable" && serviceDir != "" {
				continue // Its filter is a sandbox, from which the service takes no request.
			}
			info, infoEnd := w.pipe()
			status, statusEnd := w.pipe()
			blockEnd, block := w.pipe()
			sync, syncEnd := w.pipe()
			stray, strayEnd := w.pipe()
			in, feed := w.pipe()
			marker := w.project + "/ran-" + name
			cmd := w.sh(l, attached+"--bind @/project @/project --info-fd 3 --json-status-fd 4 --block-fd 5 --sync-fd 6", "touch "+marker+"; exec 7>&-; read x; exit 7")
			cmd.Stdin, cmd.ExtraFiles = in, []*os.File{infoEnd, statusEnd, blockEnd, syncEnd, strayEnd}
			w.must(cmd.Start())
			for _, f := range cmd.ExtraFiles {
				f.Close()
			}
			// Each of these would hang if the wrapper kept a copy.
			pid := regexp.MustCompile(`"child-pid": \d+`).FindString(rest(info))
			lines := bufio.NewReader(status)
			if first, _ := lines.ReadString('\n'); pid == "" || !strings.Contains(first, pid) {
				w.Errorf("%s: --info-fd has %q, and --json-status-fd %q", name, pid, first)
			}
			if exists(marker)() {
				w.Errorf("%s: the command did not wait for --block-fd", name)
			}
			_, err := block.WriteString("x")
			w.must(err)
			rest(stray)
			w.eventually("the command runs", exists(marker))
			feed.Close()
			if got := rest(lines) + rest(sync); got != "{ \"exit-code\": 7 }\n" || w.wait(cmd).ExitStatus() != 7 {
				w.Errorf("%s: the end is %q", name, got)
			}
		}
	})
}

func TestUsernsBlock(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const mapIDs = `mkfifo info go; { pid=$(sed -n 's/.*"child-pid": \([0-9]*\).*/\1/p' info)
			echo deny >/proc/$pid/setgroups; echo "42 $(id -u) 1" >/proc/$pid/uid_map; echo "42 $(id -g) 1" >/proc/$pid/gid_map
			echo >go; rm info go; } &`
		cmd := w.sh(launcher{w.dropIn}, "--ro-bind / / --unshare-user --cap-drop ALL --info-fd 3 --userns-block-fd 4", "id -u")
		if got := w.ok(w.viaShell(mapIDs, cmd, "3>info 4<>go")); got != "42\n" {
			w.Errorf("the uid inside is %q", got)
		}
	})
}

func TestHighDescriptor(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	cmd := w.sh(w.run(), sound, "test -e /proc/self/fd/899 && ulimit -n")
	w.expect(w.viaShell("ulimit -n 1000; ulimit -Sn 900", cmd, "899</dev/null"), 0, "900\n")
	w.expect(w.viaShell("ulimit -n 900", cmd, "899</dev/null"), 125, "descriptor 899 is too near the limit")
}

func TestDeniedSourceIsExplained(t *testing.T) {
	t.Parallel()
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.write("closed/file", "")
		w.must(os.Chmod(w.home+"/closed", 0))
		w.expect(w.sh(w.run(), sound+"--ro-bind-try @/closed/file /mnt", "true"), 1, "may not enter")
		w.must(os.Chmod(w.home+"/closed", 0o700))
	})
}

func TestSignalWhileOptionsAreRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, l := range []launcher{w.bare(), w.run(), {w.dropIn}} {
		for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGALRM} {
			cmd := w.sh(l, "--args 0", "true")
			options, err := cmd.StdinPipe()
			w.must(err)
			w.must(cmd.Start())
			stop := time.AfterFunc(time.Minute, func() { options.Close() })
			// This is more than a pipe holds, so it returns only once they are being read.
			_, err = options.Write(make([]byte, 2<<20))
			w.must(err)
			w.must(cmd.Process.Signal(sig))
			if status := w.wait(cmd); status.Signal() != sig {
				t.Errorf("%s, %v: the status is %#x", l, sig, status)
			}
			stop.Stop()
		}
	}
}
