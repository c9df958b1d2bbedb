package lint_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// A report is one run of a sandbox that did not isolate, as seen in public bug reports.
type report struct {
	*runtest.World
	t      *testing.T
	e      *receipt.Execution
	output string
}

func (r *report) run(options, script string) {
	r.t.Helper()
	r.e, r.output = r.Shell(r.Words(usual+options), script)
}

func (r *report) leaks(want bool) {
	r.t.Helper()
	if strings.Contains(r.output, secret) != want {
		r.t.Errorf("want a leak: %t; output: %q", want, r.output)
	}
}

func (r *report) path(p string) reach.Access { return r.e.Reach().Beneath(r.Expand(p)) }

func (r *report) says(a reach.Answer, verdict reach.Verdict, why string) {
	r.t.Helper()
	if a.Verdict != verdict || a.Why() != r.Expand(why) {
		r.t.Errorf("got %s: %s\nwant %s: %s", a.Verdict, a.Why(), verdict, r.Expand(why))
	}
}

func (r *report) finds(id lint.ID, want bool) {
	r.t.Helper()
	if f, found := find(lint.Check(&r.e.Launch), id); found != want {
		r.t.Errorf("want %s: %t; got %+v", id, want, f)
	}
}

var reports = map[string]func(*report){
	"mask then bind": func(r *report) {
		r.run("--tmpfs $T/secrets --ro-bind $T/secrets $T/secrets", readKey)
		r.leaks(true)
		r.says(r.path("$T/secrets").Read, reach.Yes, "--ro-bind $T/secrets $T/secrets, which undoes --tmpfs $T/secrets")
		r.finds(lint.MaskUndone, true)
	},
	"mask then parent": func(r *report) {
		r.Write("$W/.env", secret)
		r.run("--bind $W $W --ro-bind /dev/null $W/.env", "cat $W/.env")
		r.leaks(false)
		r.finds(lint.MaskUndone, false)
		right := r.e.Hash
		r.run("--ro-bind /dev/null $W/.env --bind $W $W", "cat $W/.env")
		r.leaks(true)
		r.says(r.path("$W/.env").Read, reach.Yes, "--bind $W $W, which undoes --ro-bind /dev/null $W/.env")
		r.finds(lint.MaskUndone, true)
		if r.e.Hash == right {
			r.t.Error("both orders have one hash")
		}
	},
	"workspace then parent": func(r *report) {
		meant := r.Launch(r.Words(usual + "--bind $W $W"))
		r.run("--bind $W $W --ro-bind $H $H", "touch $W/x && echo "+secret)
		r.leaks(false)
		r.says(r.path("$W").Write, reach.No, "--ro-bind $H $H, which undoes --bind $W $W")
		if got := canon.Overall(canon.Diff(meant.Sandbox.Sandbox, r.e.Sandbox.Sandbox, &r.e.Watched)); got != canon.Narrower {
			r.t.Errorf("the difference is reported as %v", got)
		}
	},
	"symlink out of a mask": func(r *report) {
		r.Write("$T/dotfiles/key", secret)
		r.Must(os.Symlink("../dotfiles/key", r.Root+"/secrets/link"))
		r.Config.Watch = []string{r.Root + "/secrets/link"}
		r.run("--tmpfs $T/secrets", "cat $T/dotfiles/key")
		r.leaks(true)
		r.says(r.path("$T/secrets/link").Read, reach.Yes, "--ro-bind / /")
		r.says(r.path("$T/secrets").Read, reach.Yes, "--ro-bind / /: for $T/secrets/link")
	},
	"skipped try": func(r *report) {
		r.run("--bind $W $W --ro-bind-try $W/.githooks $W/.githooks", "mkdir $W/.githooks && echo "+secret)
		r.leaks(true)
		r.says(r.path("$W/.githooks").Change(), reach.Yes, "--bind $W $W")
		r.finds(lint.MountSkipped, true)
	},
	"git hooks": func(r *report) {
		r.run("--bind $W $W", "touch $W/.git/hooks/pre-commit && echo "+secret)
		r.leaks(true)
		r.finds(lint.StartupFileWritable, true)
	},
	"clearenv": func(r *report) {
		r.Config.Env = append(r.Config.Env, "NOTE="+secret)
		r.run("--clearenv", "cat /proc/1/environ /proc/1/cmdline /proc/self/environ")
		r.leaks(false)
		r.finds(lint.EnvInherited, false)
	},
	"token in the options": func(r *report) {
		r.run("--setenv GH_TOKEN "+secret, "echo --token "+secret)
		r.leaks(true)
		r.finds(lint.SecretInEnv, true)
		for _, value := range []any{r.e, lint.CheckRun(r.e)} {
			data, err := json.Marshal(value)
			r.Must(err)
			r.output = string(data)
			r.leaks(false)
		}
	},
	"write to a mask": func(r *report) {
		r.run("--tmpfs $T/secrets", "echo x > $T/secrets/key && echo "+secret)
		r.leaks(true)
		r.output = r.Read("$T/secrets/key")
		r.leaks(true)
		r.says(r.path("$T/secrets").Write, reach.No, "--tmpfs $T/secrets")
		if s := lint.Summarize(&r.e.Launch); len(s.Write) > 0 || !slices.Equal(s.Hidden, []string{r.Root + "/secrets"}) {
			r.t.Errorf("summary: %+v", s)
		}
	},
	"share after unshare": func(r *report) {
		r.run("--unshare-net --share-net", "true")
		r.finds(lint.NetworkShared, true)
		r.run("--share-net --unshare-net", "true")
		r.finds(lint.NetworkShared, false)
	},
}

func TestSandboxesThatDidNotIsolate(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for name, test := range reports {
			t.Run(name, func(t *testing.T) { test(&report{World: newWorld(t), t: t}) })
		}
	})
}

func TestDaemonUnderRun(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		sandboxtest.Program(t, "socat")
		if !runtest.OwnMounts(t) {
			return
		}
		// The test's own /run hides any real daemon.
		r := &report{World: newWorld(t), t: t}
		r.Must(unix.Mount("tmpfs", "/run", "tmpfs", 0, ""))
		for _, c := range []struct {
			socket   string
			severity lint.Severity
		}{{"/run/unheard-of.sock", lint.Low}, {"/run/docker.sock", lint.High}} {
			connect := "socat -u UNIX-CONNECT:" + serve(t, "unix", c.socket) + " -"
			r.run("", connect)
			r.leaks(true)
			f, _ := find(lint.Check(&r.e.Launch), lint.SocketReachable)
			if f.Severity != c.severity {
				t.Fatalf("%s: %+v", c.socket, f)
			}
			r.run(strings.Join(edit(t, nil, f.Edits), " "), connect)
			r.leaks(false)
		}
	})
}

func TestAgentScript(t *testing.T) {
	const script = "--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --unshare-pid --unshare-ipc --unshare-uts "
	sandboxtest.EachUser(t, func(t *testing.T) {
		r := &report{World: newWorld(t), t: t}
		from := func(dir, more string) {
			r.Config.Dir = r.Expand(dir)
			r.e, _ = r.Shell(r.Words(script+"--bind "+dir+" "+dir+" --chdir "+dir+more), "true")
		}
		bashrc := func() bool {
			f, _ := find(lint.Check(&r.e.Launch), lint.StartupFileWritable)
			return slices.Contains(f.Paths, r.Home+"/.bashrc") && strings.Contains(f.Message, ".bashrc")
		}
		from("$W", "")
		r.finds(lint.SecretReadable, true)
		r.finds(lint.NetworkShared, true)
		r.finds(lint.HomeWritable, false)
		fromProject := bashrc()

		from("$H", "")
		r.finds(lint.SecretReadable, true)
		r.finds(lint.NetworkShared, true)
		r.finds(lint.HomeWritable, true)
		if fromProject || !bashrc() {
			t.Errorf(".bashrc is writable from a project: %t; from the home: %t", fromProject, bashrc())
		}

		from("$W", " --unshare-net")
		r.finds(lint.SecretReadable, true)
		r.finds(lint.NetworkShared, false)
	})
}

func TestSoundSandboxesGetNoWarning(t *testing.T) {
	const project = "--bind $W $W --ro-bind $W/.git $W/.git "
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Write("$H/.ssh/known_hosts", "public")
		for _, options := range []string{
			"--ro-bind $W $W",
			"--tmpfs /tmp " + project,
			"--bind $W /src --ro-bind $W/.git /src/.git --chdir /src",
			"--ro-bind $T $T --tmpfs $H " + project,
			"--overlay-src $W --tmp-overlay $W",
			"--ro-bind $H $H --tmpfs $H/.ssh --ro-bind $H/.ssh/known_hosts $H/.ssh/known_hosts " + project,
		} {
			if f := lint.Check(w.Launch(w.Words(sound + options)))[0]; f.Severity > lint.Info {
				t.Errorf("%s: %+v", options, f)
			}
		}
		r := &report{World: w, t: t}
		r.run("--tmpfs $H/.ssh --ro-bind $H/.ssh/known_hosts $H/.ssh/known_hosts --ro-bind $H/.ssh/id_ed25519 $H/.ssh/id.pub", "cat $H/.ssh/id.pub")
		r.leaks(true)
		r.finds(lint.SecretReadable, true)
	})
}

func TestFixKeepsTheWorkspace(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		options := w.Words(sound + "--tmpfs $H --ro-bind $T $T --bind $W $W --chdir $W")
		f, _ := find(lint.Check(w.Launch(options)), lint.MaskUndone)
		if _, output := w.Shell(edit(t, options, f.Edits), "cat main.c $H/.ssh/id_ed25519 2>&-"); output != "original\n" {
			t.Errorf("after %q, the command reads %q", f.Fix, output)
		}
	})
}

func TestStateBehindASymlink(t *testing.T) {
	sandboxtest.Program(t, "bwrap")
	w := newWorld(t)
	w.Must(os.Symlink("home", w.Root+"/link"))
	options := w.Words(sound + "--bind $T $T")
	w.UseState(w.Root + "/link/state")
	if f, _ := find(lint.Check(w.Launch(options)), lint.SigningKeyExposed); !strings.HasSuffix(f.Fix, "the real path, "+w.Home+"/state") {
		t.Errorf("got %+v", f)
	}
	direct, err := store.Open(w.Home + "/state")
	w.Must(err)
	w.Config.Store = direct
	if f, found := find(lint.Check(w.Launch(options)), lint.SigningKeyExposed); found {
		t.Errorf("after the fix: %+v", f)
	}
}

func TestSummaryExceptsOnlyWhatHolds(t *testing.T) {
	sandboxtest.Program(t, "bwrap")
	w := newWorld(t)
	const hooks = "--ro-bind $W/.git/hooks $W/.git/hooks"
	for options, want := range map[string]string{hooks: "", "--bind $W/.git $W/.git " + hooks: "$W/.git/hooks"} {
		if got := lint.Summarize(w.Launch(w.Words(sound + "--bind $W $W " + options))).ReadOnly; !slices.Equal(got, w.Words(want)) {
			t.Errorf("%s: read-only are %q, want %q", options, got, want)
		}
	}
}

// BenchmarkCheck is what an audit spends on each distinct launch.
func BenchmarkCheck(b *testing.B) {
	sandboxtest.Program(b, "bwrap")
	w := runtest.New(b)
	w.Write("$W/.git/config", "x")
	l := w.Launch(w.Words(usual + "--tmpfs /tmp --bind $W $W --ro-bind $W/.git $W/.git"))
	for b.Loop() {
		lint.Check(l)
	}
}
