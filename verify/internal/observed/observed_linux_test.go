package observed_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/observed"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const declared = "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-net --unshare-ipc --cap-drop ALL --new-session " +
	"--tmpfs $H/.ssh --ro-bind $W/.git $W/.git --bind $W $W --ro-bind $W/docs $W/docs --chdir $W "

func newWorld(t *testing.T) *runtest.World {
	w := runtest.New(t)
	for _, name := range []string{"$H/.ssh/key", "$W/.git/config", "$W/docs/index", "$W/other/index"} {
		w.Write(name, "x")
	}
	return w
}

func expect(t *testing.T, w *runtest.World, e *receipt.Execution, want string) {
	t.Helper()
	if got := fmt.Sprint(observed.Check(e, e.Reach())); want == "" && got != "[]" || !strings.Contains(got, w.Expand(want)) {
		t.Errorf("got %s\nwant %q", got, w.Expand(want))
	}
}

// TestCheatingBwrap declares one sandbox and really runs another, as a bwrap that
// changed its options would.
func TestCheatingBwrap(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		e, _ := w.Shell(w.Words(declared), "true")
		expect(t, w, e, "")
		for _, c := range []struct{ old, new, want string }{
			{"--unshare-net", "", "the net namespace: declared private, observed the host's"},
			{"--unshare-pid", "", "the pid depth"},
			{"--unshare-ipc", "--unshare-ipc --unshare-uts", "the uts namespace: declared the host's"},
			{"--cap-drop ALL", "--cap-drop ALL --cap-add CAP_NET_RAW", "declared none, observed CAP_NET_RAW"},
			{"--new-session", "", "the session"},
			{"--chdir $W", "--chdir $H", "the working directory: declared $W, observed $H"},
			{"--tmpfs $H/.ssh", "", "the mount at $H/.ssh: declared --tmpfs $H/.ssh, observed none"},
			{"--tmpfs $H/.ssh", "", "the host's $H/.ssh: declared hidden, observed read-only"},
			{"--tmpfs $H/.ssh", "--bind $H/.ssh $H/.ssh", "observed the host's $H/.ssh, writable"},
			{"--ro-bind / /", "--bind / /", "the mount at /: declared read-only (--ro-bind / /), observed writable"},
			{"--bind $W $W", "--dev-bind $W $W", "without devices"},
			{"--ro-bind $W/.git $W/.git", "", "the covered mount at $W/.git"},
			{"$W/docs $W/docs", "$W/docs $W/other", "the mount at $W/other: declared none, observed the host's $W/docs"},
			{"--chdir", "--bind $H/.ssh /dev/shm --chdir", "the mount at /dev/shm: declared none"},
			{"--chdir", "--ro-bind $H/.ssh /dev/console --chdir", "the mount at /dev/console: declared none"},
			{"--chdir", "--proc $W/other --chdir", "the mount at $W/other: declared none"},
			{declared, "--dev-bind / /", "the mount at /proc"},
		} {
			cheat, _ := w.Shell(w.Words(strings.Replace(declared, c.old, c.new, 1)), "true")
			cheat.Launch = e.Launch
			expect(t, w, cheat, c.want)
		}
	})
}

func TestWhatOptionsCannotFake(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newWorld(t)
		for want, change := range map[string]func(*receipt.Execution){
			"no_new_privs":      func(e *receipt.Execution) { e.Observation.NoNewPrivs = false },
			"observed eth0":     func(e *receipt.Execution) { e.Observation.Interfaces = []string{"lo", "eth0"} },
			"the environment":   func(e *receipt.Execution) { e.Observation.Exec.EnvDiffers = 1 },
			"declared 1 filter": func(e *receipt.Execution) { e.Sandbox.Seccomp = []canon.Digest{canon.DigestOf(nil)} },
			"by bwrap to be 1,": func(e *receipt.Execution) { e.Observation.Info.Net = 1 },
			"observed directory /": func(e *receipt.Execution) {
				e.Observation.Exec.Descriptors = []canon.Descriptor{{Kind: canon.Directory, Path: "/"}}
			},
			"declared 2 filters, observed 1": func(e *receipt.Execution) {
				e.Sandbox.Seccomp = []canon.Digest{canon.DigestOf(nil), canon.DigestOf(nil)}
				e.Observation.Exec.SeccompMode, e.Observation.Exec.SeccompFilters = 2, new(1)
			},
			"no program being executed": func(e *receipt.Execution) { e.Observation.Exec = nil },
			"the masks": func(e *receipt.Execution) {
				e.Observation = nil
				e.Masks = append(e.Masks, canon.Mask{Op: canon.Op{Kind: canon.Bind, Source: w.Home, Dest: w.Home}})
			},
		} {
			e, _ := w.Shell(w.Words(declared), "true")
			change(e)
			expect(t, w, e, want)
		}
	})
}

func TestSwapJustBeforeLaunch(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, c := range []struct{ options, link, want string }{
			{"--ro-bind $W/other /dev/shm", "../.ssh", "observed the host's $H/.ssh, read-only"},
			{"--tmpfs $W/other/sub", "docs", "the mount at $W/docs/sub: declared none"},
		} {
			w := newWorld(t)
			w.Must(os.Mkdir(w.Work+"/docs/sub", 0o755))
			e, output := w.Run(w.Words(declared+c.options+" true"), func() {
				w.Must(os.RemoveAll(w.Work + "/other"))
				w.Must(os.Symlink(c.link, w.Work+"/other"))
			})
			if e.Outcome.Kind != receipt.Exited {
				t.Fatal(output)
			}
			expect(t, w, e, c.want)
		}
	})
}

// TestHonestRuns holds what the random sandboxes of verify/internal/modeltest leave out.
func TestHonestRuns(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		for _, options := range []string{
			"--dev-bind / /",
			"--bind / / --proc /proc --dev /dev --unshare-ipc --mqueue /dev/mqueue",
			"--tmpfs /tmp --dev /dev --ro-bind / / --unshare-all --mqueue $W/other",
			"--ro-bind / / --unshare-all --unshare-user --disable-userns --as-pid-1 --proc /proc --ro-bind /proc/sys /proc/sys",
			"--ro-bind / / --unshare-all --cap-add ALL --uid 5 --gid 5 --hostname h --proc /proc --remount-ro /proc",
			"--ro-bind / / --tmpfs $H --setenv HOME $T",
			"--ro-bind / / --dev /dev --ro-bind-try /proc/self/ns/uts /dev/uts",
			"--ro-bind / / --unshare-pid --proc /proc --ro-bind /dev/null /proc/self/status --bind $W $W",
			"--ro-bind / / --ro-bind-data 5 $W/docs/index --bind-data 6 $W/other/index",
		} {
			for _, fd := range []int{5, 6} {
				f, err := os.Open(w.Work + "/.git/config")
				w.Must(err)
				defer f.Close()
				w.Config.Files[fd] = f
			}
			t.Log(options)
			e, _ := w.Shell(w.Words(options), "true")
			expect(t, w, e, "")
		}

		terminal, tty, err := pty.Open()
		w.Must(err)
		defer terminal.Close()
		defer tty.Close()
		w.Config.Files = map[int]*os.File{1: tty}
		e, _ := w.Shell(w.Words(declared), "test -c /dev/console")
		if expect(t, w, e, ""); *e.Outcome.ExitCode != 0 {
			t.Error("bwrap mounted no console")
		}
	})
}
