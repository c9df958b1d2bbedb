package lint_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// beforeAndAfter checks that weak holds of options, and no longer once the finding is fixed.
func beforeAndAfter(t *testing.T, id lint.ID, options string, weak func(*runtest.World, []string) bool) {
	w := newWorld(t)
	words := w.Words(options)
	f, found := find(lint.Check(w.Launch(words)), id)
	if !found || !weak(w, words) {
		t.Fatalf("before the fix: found %t, or nothing happened", found)
	}
	words = edit(t, words, f.Edits)
	if _, found := find(lint.Check(w.Launch(words)), id); found || weak(w, words) {
		t.Fatalf("after the fix: found %t, or it still happened", found)
	}
}

func TestTerminalInjection(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		beforeAndAfter(t, lint.TerminalInjection, without(sound, "--new-session"), func(w *runtest.World, options []string) bool {
			// TIOCSTI works only on the controlling terminal, which is what /dev/tty opens.
			cmd := exec.Command("bwrap", append(options, "sh", "-c", "true < /dev/tty")...)
			terminal, err := pty.Start(cmd)
			w.Must(err)
			defer terminal.Close()
			return cmd.Wait() == nil
		})
	})
}

func TestOutlivesParent(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		beforeAndAfter(t, lint.OutlivesParent, without(sound, "--die-with-parent"), func(w *runtest.World, options []string) bool {
			cmd := exec.Command("bwrap", append(options, "sh", "-c", "echo ready; read line; echo alive")...)
			inR, inW, err := os.Pipe()
			w.Must(err)
			outR, outW, err := os.Pipe()
			w.Must(err)
			defer outR.Close()
			cmd.Stdin, cmd.Stdout = inR, outW
			w.Must(cmd.Start())
			inR.Close()
			outW.Close()
			out := bufio.NewReader(outR)
			_, err = out.ReadString('\n')
			w.Must(err)
			w.Must(cmd.Process.Kill())
			_ = cmd.Wait()
			// A command that is dying closes its output. Only one that lives needs its input closed.
			if slices.Contains(options, "--die-with-parent") {
				defer inW.Close()
				w.Must(outR.SetReadDeadline(time.Now().Add(time.Minute)))
			} else {
				inW.Close()
			}
			rest, err := io.ReadAll(out)
			w.Must(err)
			return strings.Contains(string(rest), "alive")
		})
	})
}

func TestNotASecurityBoundary(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		help, _ := exec.Command("bwrap", "--help").Output()
		sandboxtest.Need(t, strings.Contains(string(help), "--not-a-security-boundary"), "bwrap 0.12")
		beforeAndAfter(t, lint.NotASecurityBoundary, usual+"--not-a-security-boundary", func(w *runtest.World, options []string) bool {
			e, _ := w.Shell(options, "true")
			if _, exposed := find(lint.Check(&e.Launch), lint.SigningKeyExposed); exposed {
				t.Error("the key's mask does not rely on a remount that may fail")
			}
			return e.Reach().Path(w.Home+"/.bashrc").Write.Verdict == reach.Unknown
		})
	})
}

func TestMountPointMovable(t *testing.T) {
	const (
		// The inner bwrap builds its root on /tmp.
		options = system + confined + "--proc /proc --dir /tmp --bind $W $W --ro-bind $W/.git $W/.git"
		nested  = "exec 7<$W; bwrap " + system + "--bind /proc /proc mv /proc/self/fd/7/.git /proc/self/fd/7/moved"
	)
	sandboxtest.AsUser(t, func(t *testing.T) {
		try := func(edits []lint.Edit) (moved bool, f *lint.Finding) {
			w := newWorld(t)
			e, output := w.Shell(edit(t, w.Words(options), edits), nested)
			t.Log(output)
			for _, found := range lint.Check(&e.Launch) {
				if found.ID == lint.MountPointMovable {
					f = &found
				}
			}
			return w.Read("$W/moved/config") != "", f
		}
		moved, f := try(nil)
		if f == nil {
			t.Fatal("no finding")
		}
		sandboxtest.Need(t, moved, "nested user namespaces")
		if moved, f = try(f.Edits); moved || f != nil {
			t.Errorf("after the fix, moved: %t; finding: %+v", moved, f)
		}
	})
}

func TestInformation(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		e, _ := w.Shell(w.Words(sound+"--disable-userns --bind $W $W --ro-bind $W/.git $W/.git"), "true")
		ids := func() (ids []lint.ID) {
			for _, f := range lint.CheckRun(e) {
				if ids = append(ids, f.ID); f.Severity != lint.Info {
					t.Errorf("a sound sandbox gets %+v", f)
				}
			}
			return ids
		}
		e.Resources.Limits = []receipt.Limit{{Name: "nofile", Value: 1024}}
		if got, want := ids(), []lint.ID{lint.StartupFileWritable, lint.NoSeccomp, lint.NoLimits}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		e.Resources.Limits = []receipt.Limit{{Name: "memory.max", Value: 1 << 30}}
		if slices.Contains(ids(), lint.NoLimits) {
			t.Error("a limit on memory is not seen")
		}
	})
}
