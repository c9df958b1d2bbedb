package wrap_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		rng, ran, notRan := rand.New(rand.NewPCG(2026, 2)), 0, 0
		// The delay follows the machine's speed, so that kills fall on both sides of the command's start.
		delay := 5 * time.Millisecond
		for i := range scale(300) {
			marker := fmt.Sprintf("%s/ran-%d", w.project, i)
			options := []string{sound, attached, mounts}[i%3] + "--bind @/project @/project"
			cmd := w.sh(w.run("--label", "marker="+marker), options, ": >"+marker)
			w.must(cmd.Start())
			time.Sleep(time.Duration(rng.Float64() * 2 * float64(delay)))
			w.must(cmd.Process.Kill())
			w.wait(cmd)
			w.eventually("no process is left", func() bool { return len(processesWith(marker)) == 0 })
			if !exists(marker)() {
				if notRan, delay = notRan+1, delay*11/10; ran == 0 {
					delay *= 2 // A busy machine can take a hundred times as long.
				}
				continue
			}
			ran, delay = ran+1, delay*8/10
			if w.count() == 0 || w.last().Labels["marker"] != marker {
				w.Fatalf("run %d has no receipt", i)
			}
		}
		w.Logf("%d ran, and %d were killed before that", ran, notRan)
		if ran == 0 || notRan == 0 {
			w.Error("the kills all fell on one side")
		}
		// The sequence has no gap.
		for n := range w.count() {
			w.open(n + 1)
		}
	})
}

func TestFirstUsesAtOnce(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.must(os.RemoveAll(w.state))
		cmds, outputs := make([]*exec.Cmd, 32), make([]strings.Builder, 32)
		for i := range cmds {
			cmds[i] = w.sh(w.run(), sound, "true")
			cmds[i].Stderr = &outputs[i]
			w.must(cmds[i].Start())
		}
		for i, cmd := range cmds {
			if status := w.wait(cmd); status != 0 || outputs[i].Len() > 0 {
				w.Errorf("status %#x: %s", status, &outputs[i])
			}
		}
		if keys, err := w.store().Signers(); err != nil || len(keys) != 1 || w.count() != 32 {
			w.Fatalf("%d keys and %d receipts: %v", len(keys), w.count(), err)
		}
		w.ok(w.receipt("verify", "--no-profile", "--key", w.state+"/receipt.pub", w.state+"/receipts"))
		w.expect(w.receipt("log", "check"), 0, "32 with a valid proof")
	})
}

// withSmallState returns a launcher that keeps its state in a small file system of
// its own, after running setup there.
func (w *world) withSmallState(setup string) launcher {
	script := `set -e; cp -a "$0" "$0.seed"; mount -t tmpfs -o size=256k none "$0"; cp -a "$0.seed/." "$0"; rm -r "$0.seed"; ` + setup + `; exec "$@"`
	return append(launcher{"unshare", "-m", "sh", "-c", script, w.state}, w.run()...)
}

func TestNoReceiptNoCommand(t *testing.T) {
	t.Parallel()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := newWorld(t)
		w.ok(w.sh(w.run(), sound, "true"))
		for setup, says := range map[string]string{
			`cat /dev/zero >"$0/filler" 2>&- || true`: "no space left on device",
			`mount -o remount,ro "$0"`:                "read-only file system",
		} {
			const options = sound + "--bind @/project @/project"
			w.configure("")
			w.expect(w.sh(w.withSmallState(setup), options, ": >ran"), 125, says)
			if exists(w.project + "/ran")() {
				t.Fatalf("%s: the command ran", says)
			}
			w.configure("on_error: run")
			if got := w.expect(w.sh(w.withSmallState(setup), options, "ls -A $HOME/.local/state/receipt; exit 9"), 9, "without a final receipt"); got.Stdout != "" {
				t.Errorf("%s: the state is not masked: %s", says, got.Stdout)
			}
		}
	})
}

func TestDiskFillsDuringTheRun(t *testing.T) {
	t.Parallel()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := newWorld(t)
		l := w.withSmallState(`mkdir "$0/receipts/x"; mount --bind "$0/receipts/x" /mnt`)
		l = append(l[:len(l)-2:len(l)-2], "-o", "run.json", "--", "bwrap")
		// A directory descriptor goes around the mask.
		cmd := w.sh(append(launcher{l[0], l[1], l[2], l[3], l[4] + " 3</mnt"}, l[5:]...), sound, "cat /dev/zero >/dev/fd/3/filler; exit 4")
		w.expect(cmd, 125, "the run is over (exited 4), but its final receipt could not be written")
		w.expect(w.receipt("show", "run.json"), 0, "exited 4")
	})
}

func TestDamagedLogOnlyWarns(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.must(os.RemoveAll(w.state + "/log"))
		w.expect(w.sh(w.run(), sound, "exit 6"), 6, "warning: the receipt is not in the log yet")
		if e := w.expect(w.sh(launcher{w.dropIn}, sound, "exit 6"), 6, ""); e.Stderr != "" || w.count() != 2 {
			w.Errorf("the drop-in said %q, and there are %d receipts", e.Stderr, w.count())
		}
	})
}

func TestRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("project/sandbox.sh", "#!/bin/sh\nexec bwrap \"$@\"\n")
		w.must(os.Chmod(w.project+"/sandbox.sh", 0o755))
		w.write("project/junk.key", "junk")
		w.must(unix.Mkfifo(w.project+"/fifo", 0o600))
		const rest = " " + sound + "--bind @/project @/project"
		for args, says := range map[string]string{
			"-- bwrap --unshare-nett":    "did you mean --unshare-net?",
			"-- ./sandbox.sh":            "is a script",
			"-- sh":                      "sh is not bwrap",
			"-- /bin/true":               "is not bwrap",
			"-- /no/such/bwrap":          "install bubblewrap",
			"--":                         "give bwrap and its options",
			"-- bwrap --version":         "builds no sandbox",
			"--bogus -- bwrap":           "unknown flag",
			"--key missing.key -- bwrap": "cannot read the key",
			"--key junk.key -- bwrap":    "junk.key: not a private key",
			"--key @/.local/state/receipt/receipt.pub -- bwrap": "public key",
			"-o no/such/run.json -- bwrap":                      "its directory does not exist",
			"-o /proc/run.json -- bwrap":                        "cannot write the receipt to /proc/run.json",
			"-o fifo -- bwrap":                                  "not a regular file",
			"-o /dev/stdout -- bwrap":                           "not a regular file",
			"-o @/.local/state/receipt/receipt.key -- bwrap":    "is a private key",
			"-o @/.local/state/receipt/id -- bwrap":             "is a key or lies in the state directory",
			"--subject . -- bwrap":                              "is a directory",
			"--workspace junk.key -- bwrap":                     "is not a directory",
			"--reveal-env [ -- bwrap":                           "not a pattern",
			"--rw /etc -- bwrap":                                "add --preset",
			"--state junk.key -- bwrap":                         "cannot use the state directory",
			"--state . -- bwrap":                                "holds the workspace",
		} {
			w.expect(w.sh(launcher{sandboxtest.Binary("receipt"), "run"}, args+rest, ": >ran"), 125, says)
			if exists(w.project + "/ran")() {
				w.Fatalf("%s: the command ran", args)
			}
		}
		cmd := w.sh(w.run(), sound, "true")
		cmd.Env = append(cmd.Env, "PATH=/no/such")
		w.expect(cmd, 125, "bwrap is not installed")
		w.expect(w.sh(w.run(), sound+strings.Repeat("--new-session ", 8975), "true"), 125, "bwrap takes 9000")
	})
}

func TestUserNamespacesBlocked(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		// The limit belongs to the test's own user namespace.
		l := append(launcher{"unshare", "-Ur", "sh", "-c", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh"}, w.run()...)
		w.expect(w.sh(l, sound+"--unshare-user", "true"), 1, "user namespaces are switched off")
		w.expect(w.verifyLast(), 1, "the command never ran")
		w.expect(w.command(append(l[:7:7], "doctor")...), 1, "sysctl user.max_user_namespaces")
	})
}

// An agent that passes over the drop-in leaves no receipt, and that is no pass.
func TestNeverCalledIsNoPass(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		// The same agent each time: only the bwrap that it calls differs.
		agent := func(bwrap string) {
			cmd := w.sh(launcher{"sh", "-c", `"$@"`, "agent", bwrap}, sound, "true")
			cmd.Env = append(cmd.Env, w.onPath())
			w.ok(cmd)
		}
		byFullPath := w.bare()[0]
		verify := []string{"verify", "--no-profile", "--key", w.state + "/receipt.pub", w.state + "/receipts"}
		agent(byFullPath)
		w.expect(w.receipt(verify...), 2, "no receipts")
		agent("bwrap")
		agent(byFullPath)
		w.ok(w.receipt(append(verify, "--expect", "1")...))
		w.expect(w.receipt(append(verify, "--expect", "2")...), 1, "is not the one expected")
		agent("bwrap")
		w.ok(w.receipt(append(verify, "--expect", "2")...))
	})
}

func TestOutputAndSubjectsFollowNoNewSymlink(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const options = sound + "--bind @/project @/project"
		w.write("victim/run.json", "precious")
		for _, script := range []string{
			"ln -sf ../../victim/run.json out/run.json",
			"mv out out.old; ln -s ../victim out",
			"rm -r out; ln -s ../victim out",
		} {
			w.ok(w.command("sh", "-c", "rm -rf out out.old; mkdir out"))
			w.finish(w.sh(w.run("-o", "out/run.json"), options, script))
			if data, err := os.ReadFile(w.home + "/victim/run.json"); string(data) != "precious" {
				w.Fatalf("%s: the victim holds %.40q, %v", script, data, err)
			}
		}
		w.ok(w.command("sh", "-c", "rm -rf out out.old; mkdir out"))
		w.ok(w.sh(w.run("-o", "out", "--subject", "dist/app"), options, "rm -r out; mkdir out dist; echo built >dist/app"))
		copied := w.project + "/out/" + filepath.Base(w.store().Path(w.count()))
		w.ok(w.receipt("verify", "--no-profile", "--key", w.state+"/receipt.pub", "--subject", "dist/app", copied))

		for script, says := range map[string]string{
			"ln -s ../../victim/run.json dist/run.json": "symlink",
			"rm -r dist; ln -s ../victim dist":          "symlink",
			"mkfifo dist/run.json":                      "not a regular file",
			"true":                                      "no such file",
		} {
			w.ok(w.command("sh", "-c", "rm -rf dist; mkdir dist"))
			w.expect(w.sh(w.run("--subject", "dist/run.json"), options, script), 125, says)
			if kind := w.last().Outcome.Kind; kind != receipt.Exited {
				w.Errorf("%s: the run is recorded as %s", script, kind)
			}
		}
		w.expect(w.sh(w.run("--subject", "nothing"), options, "exit 2"), 2, "warning: the receipt lacks the subject")
	})
}

// A killed wrapper must not leave an earlier run's receipt in the output.
func TestOutputIsUnfinishedFirst(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.ok(w.sh(w.run("-o", "run.json"), sound, "true"))
		cmd := w.sh(w.run("-o", "run.json"), sound, waitForInput)
		w.background(cmd)
		w.must(cmd.Process.Signal(syscall.SIGKILL))
		w.wait(cmd)
		w.expect(w.receipt("verify", "--no-profile", "--key", w.state+"/receipt.pub", "run.json"), 1, "unfinished")
	})
}

// After status 0, the file at the output's path is this run's receipt.
func TestOutputGoesByItsPath(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for script, status := range map[string]int{
			"mv out/a out/old; mkdir out/a; echo planted >out/a/run.json":                0,
			"mv out old; mkdir -p out/a; echo planted >out/a/run.json":                   0,
			"mv out/a out/old; mkdir out/b; ln -s b out/a; echo planted >out/a/run.json": 125,
			"mv out old": 125,
		} {
			w.ok(w.command("sh", "-c", "rm -rf out old; mkdir -p out/a"))
			w.expect(w.sh(w.run("-o", "out/a/run.json"), sound+"--bind @/project @/project", script), status, "")
			if status == 0 {
				w.ok(w.command("cmp", "out/a/run.json", w.store().Path(w.count())))
			}
		}
	})
}

func TestSignalEndsAStuckWrapper(t *testing.T) {
	t.Parallel()
	for name, obstruct := range map[string]func(*world) (script, event string){
		"an endless subject": func(*world) (string, string) { return "truncate -s 1T app; : >ran", "ran" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			script, event := obstruct(w)
			cmd := w.sh(w.run("--subject", "app"), sound+"--bind @/project @/project --dir @/project/made", script)
			w.must(cmd.Start())
			defer time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
			w.eventually("the sandbox is built", exists(w.project+"/"+event))
			w.must(cmd.Process.Signal(unix.SIGTERM))
			if status := w.wait(cmd); status.Signal() != unix.SIGTERM {
				t.Errorf("the status is %#x", status)
			}
		})
	}
}

func TestReceiptsDirectoryRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ok(w.sh(launcher{w.dropIn}, sound, "true"))
	w.must(os.RemoveAll(w.state + "/receipts"))
	w.expect(w.receipt("list"), 0, "0 receipts")
	w.ok(w.sh(launcher{w.dropIn}, sound, "true"))
	if n := w.last().Sequence; n != 2 {
		t.Errorf("the run took number %d, which hides the deletion", n)
	}
}

func TestRunWithoutReceiptLeavesNoEarlierOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ok(w.sh(w.run("-o", "run.json"), sound, "true"))
	w.must(os.Remove(w.state + "/receipt.key"))
	w.expect(w.sh(w.run("-o", "run.json"), sound, "true"), 125, "is missing")
	w.ok(w.receipt("show", "run.json"))
	w.configure("on_error: run")
	w.expect(w.sh(w.run("-o", "run.json"), sound, "true"), 0, "without a final receipt")
	if exists(w.project + "/run.json")() {
		t.Error("the earlier receipt is still in the output")
	}
}
