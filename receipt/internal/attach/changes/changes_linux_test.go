package changes_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	system    = "--ro-bind / / --dev /dev --proc /proc --unshare-all --unshare-user --cap-drop ALL "
	workspace = system + "--die-with-parent --bind $W $W "
)

type world struct {
	*runtest.World
	t *testing.T
}

// newWorld runs setup on the host, in the project.
func newWorld(t *testing.T, setup string) world {
	t.Helper()
	w := world{runtest.New(t), t}
	w.Config.Changes = true
	t.Cleanup(func() { _, _ = w.try("chmod -R u+rwx $T") })
	w.host(setup)
	return w
}

func (w world) try(script string) (string, error) {
	cmd := exec.Command("sh", "-ec", w.Expand(script))
	cmd.Dir, cmd.Env = w.Work, w.Config.Env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (w world) host(script string) {
	w.t.Helper()
	if out, err := w.try(script); err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// run runs a script that must succeed.
func (w world) run(options, script string) *receipt.Execution {
	w.t.Helper()
	e, out := w.Shell(w.Words(options), "set -e\n"+script)
	if *e.Outcome.ExitCode != 0 {
		w.t.Fatalf("%s: %s\n%s", script, e.Outcome, out)
	}
	return e
}

func (w world) short(paths ...string) string {
	return strings.NewReplacer(w.Work+"/", "", w.Work, ".", w.Root, "$T").Replace(strings.Join(paths, " "))
}

// describe gives all of c but GitSearched in one line.
func (w world) describe(c *receipt.Changes) string {
	var words []string
	for i, list := range [][]string{c.Added, c.Modified, c.Removed, c.Linked} {
		for _, p := range list {
			words = append(words, "+~-@"[i:i+1]+p)
		}
	}
	for _, t := range c.Unlisted {
		words = append(words, fmt.Sprintf("%s(+%d~%d-%d!%d)", t.Dir, t.Added, t.Modified, t.Removed, t.RunLater))
	}
	for _, u := range c.Unseen {
		words = append(words, fmt.Sprintf("%s(%s)", u.Path, u.Cause))
	}
	return w.short(words...)
}

// judge checks Changed for the paths of each verdict.
func (w world) judge(e *receipt.Execution, yes, no, unknown string) {
	w.t.Helper()
	for want, names := range map[reach.Verdict]string{reach.Yes: yes, reach.No: no, reach.Unknown: unknown} {
		for _, name := range w.Words(names) {
			if !strings.HasPrefix(name, "/") {
				name = w.Work + "/" + name
			}
			if got := e.Changed(name); got.Verdict != want || want != reach.No && got.Reason == "" {
				w.t.Errorf("Changed(%s) = %s (%s), want %s", w.short(name), got.Verdict, got.Reason, want)
			}
		}
	}
}

func TestChanges(t *testing.T) {
	cases := []struct{ name, setup, options, script, want, yes, no, unknown string }{
		{name: "reading", setup: "mkdir d; echo x >d/a; ln -s d l", script: "cat l/a; ls -lR", no: ". d l/a $H"},
		{
			name: "each kind", setup: "mkdir src old; touch a b src/c old/d", script: "echo >a; rm -r b old; mkdir new; touch new/e",
			want: "+new/ +new/e ~a -b -old/ -old/d", yes: ". $H a b new old/d", no: "src src/c ab new/f",
		},
		{name: "size and time put back", setup: "echo one >a; cp -p a $T/time", script: "echo two >a; touch -r $T/time a", want: "~a"},
		{name: "modes", setup: "mkdir d; touch a", script: "chmod +x a; chmod 700 d .", want: "~ ~a ~d/"},
		{name: "renames", setup: "mkdir d; touch a d/b", script: "mv a c; mv d e", want: "+c +e/ +e/b -a -d/ -d/b"},
		{name: "directories exchanged", setup: "mkdir a b; touch a/x b/x", script: "mv a c; mv b a; mv c b", want: "~a/x ~b/x"},
		{name: "made and removed", setup: "mkdir d; mkfifo p", script: "touch d/a; rm d/a; echo 1<>p", no: "."},
		{
			name: "directory swapped for a symlink", setup: "mkdir d $T/out; touch d/a $T/out/secret", script: "rm -r d; ln -s $T/out d",
			want: "+d -d/ -d/a", yes: "d d/a", unknown: "d/secret",
		},
		{name: "odd names", script: `touch "$(printf 'a\377')" "$(printf 'b\nc')"`, want: "+a\x00ff +b\nc"},
		{
			name:   "unchanged symlinks",
			setup:  "mkdir real still far; touch real/a real/b; ln -s real conf; ln -s still calm; ln -s ../conf far/on; ln -s far way; ln -s hop via; ln -s still hop",
			script: "echo >real/a; ln -sfn real/b hop", want: "~hop ~real/a @conf @far/on @via @way",
			no: "real/b calm still", unknown: "conf/a far way/on/a via",
		},
		{
			name: "symlink in a read-only part", setup: "mkdir src gen; ln -s ../gen src/gen", options: "--ro-bind $W/src $W/src",
			script: "touch gen/a", want: "+gen/a @src/gen", unknown: "src/gen/a",
		},
		{
			name: "hard link into a read-only part", setup: "mkdir src; touch src/a; ln src/a b", options: "--ro-bind $W/src $W/src",
			script: "echo >b", want: "~b ~src/a",
		},
		{
			name: "hard link that is written, dated back and removed", setup: "mkdir src; echo one >src/a; cp -p src/a $T/time; ln src/a b",
			options: "--ro-bind $W/src $W/src", script: "echo two >b; touch -r $T/time b; rm b", want: "~src/a -b",
		},
		{
			name: "mode through a hard link", setup: "mkdir src; touch src/a; ln src/a b", options: "--ro-bind $W/src $W/src",
			script: "chmod +x b", want: "~b ~src/a",
		},
		{name: "hard link out", setup: "touch $H/.bashrc; ln $H/.bashrc b", script: "echo >b", want: "~b", no: "$H/.zshrc", unknown: "$H/.bashrc $H/unwatched/x"},
		{name: "tmpfs and placeholders", setup: "mkdir t", options: "--tmpfs $W/t --tmpfs $W/new --ro-bind /dev/null $W/file", script: "touch t/a new/a"},
		{name: "what bwrap makes", options: "--symlink /etc $W/l", script: "true", want: "+l"},
		{
			name: "a mask moves, and frees its name", setup: "mkdir -p a/keys; touch a/keys/secret", options: "--tmpfs $W/a/keys",
			script: "mv a b; mkdir -p a/keys; touch a/keys/mine", want: "+a/keys/mine +b/ +b/keys/",
		},
		{
			name: "a read-only mount moves", setup: "mkdir -p a/ro; touch a/ro/x", options: "--ro-bind $W/a/ro $W/a/ro",
			script: "mv a b; mkdir -p a/ro; touch a/ro/x", want: "+b/ +b/ro/ +b/ro/x ~a/ro/x",
		},
		{
			name: "writable within a mask", setup: "mkdir -p a/b", options: "--tmpfs $W/a --bind $W/a/b $W/a/b",
			script: "touch a/x a/b/y", want: "+a/b/y",
		},
		{
			name: "a mount's source swapped for a symlink", setup: "mkdir -p a/b $T/out/b; touch $T/out/b/secret", options: "--bind $W/a/b /mnt",
			script: "mv a c; ln -s $T/out a", want: "+a +c/ +c/b/ -a/ -a/b/",
		},
		{name: "a file bound elsewhere", setup: "touch $T/f", options: "--tmpfs /mnt --bind $T/f /mnt/f", script: "echo >/mnt/f", want: "~$T/f"},
		{
			name: "overlay", setup: "mkdir $T/low $T/up $T/work; touch $T/low/a", options: "--overlay-src $T/low --overlay $T/up $T/work /mnt",
			script: "echo >/mnt/a", want: "+$T/up/a",
		},
	}
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				w := newWorld(t, c.setup)
				e := w.run(workspace+c.options, c.script)
				if got := w.describe(e.Changes); got != c.want || !e.Changes.Complete || !e.Changes.GitSearched || e.Planted != nil {
					t.Errorf("got %q, want %q\n%+v, planted %v", got, c.want, e.Changes, e.Planted)
				}
				w.judge(e, c.yes, c.no, c.unknown)
			})
		}
	})
}

// In a tree this large, bwrap is ready long before the first walk has come to the last name.
func TestFirstLookComesBeforeAnyWrite(t *testing.T) {
	w := newWorld(t, "seq 20000 | xargs touch; mkdir z; touch z/a")
	for _, c := range []struct{ options, script, want string }{{"", "echo >z/a", "~z/a"}, {"--symlink /etc $W/z/l", "true", "+z/l"}} {
		if got := w.describe(w.run(workspace+c.options, c.script).Changes); got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.options, c.script, got, c.want)
		}
	}
}

func TestNotAskedFor(t *testing.T) {
	w := newWorld(t, "")
	w.Config.Changes = false
	e := w.run(workspace, "touch a")
	if e.Changes != nil || e.Comparison != nil {
		t.Errorf("it has %+v and %+v", e.Changes, e.Comparison)
	}
	w.judge(e, "", "", "a b")
}

func TestOwnFilesAndDescriptors(t *testing.T) {
	for _, output := range []string{"$W/run.json", "$W/out"} {
		w := newWorld(t, "mkdir out; touch $T/log $T/idle")
		w.UseState(w.Work + "/state")
		for fd, name := range []string{"$T/log", "$T/idle"} {
			f, err := os.OpenFile(w.Expand(name), os.O_WRONLY|os.O_APPEND, 0)
			w.Must(err)
			defer f.Close()
			w.Config.Files[3+fd] = f
		}
		w.Config.Output = w.Expand(output)
		if got := w.describe(w.run(workspace, "echo >&3; touch out/mine").Changes); got != "+out/mine ~$T/log" {
			t.Errorf("with the copy in %s: %s", output, got)
		}
	}
}

func TestDescriptorOnAPathThatIsDenied(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newWorld(t, "mkdir $T/private")
		f, err := os.Create(w.Root + "/private/log")
		w.Must(err)
		defer f.Close()
		w.host("chmod 0 $T/private")
		w.Config.Files[3] = f
		e := w.run(workspace, "echo >&3")
		if w.judge(e, "", ".", "$T/private/log"); !e.Changes.Complete {
			t.Errorf("%+v", e.Changes)
		}
	})
}

func TestSkipped(t *testing.T) {
	w := newWorld(t, "mkdir $T/cache node_modules src; ln -s $T/cache cache")
	w.Config.SkipChanges = w.Words("$T/cache $W/node_modules $T/unmounted")
	e := w.run(workspace+"--bind $T/cache $T/cache --dev-bind /dev /dev --bind /sys /sys", "touch $T/cache/a node_modules/b c")
	if got, want := w.short(e.Comparison.Skipped...), "/dev /sys $T/cache node_modules"; got != want || w.describe(e.Changes) != "+c @cache" {
		t.Errorf("skipped %s, want %s; changes %s", got, want, w.describe(e.Changes))
	}
	if e.Comparison.Covers(w.Work) || !e.Comparison.Covers(w.Work+"/src") {
		t.Error("Covers is wrong")
	}
	w = newWorld(t, "mkdir $T/cache node_modules src; ln -s $T/cache cache")
	w.Config.SkipChanges = w.Words("$T/cache $W/node_modules")
	w.judge(w.run(workspace+"--bind $T/cache $T/cache", "true"), "", "src", ". $T/cache/a node_modules/b cache/a")
}

func TestHostsEditsToReadOnlyParts(t *testing.T) {
	w := newWorld(t, "git init -q; mkfifo $T/ready $T/done")
	edited := make(chan error)
	go func() {
		_, err := w.try("cat $T/ready; touch .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; echo >$T/done")
		edited <- err
	}()
	e := w.run(workspace+"--ro-bind $W/.git $W/.git", "echo >$T/ready; cat $T/done")
	if w.Must(<-edited); w.describe(e.Changes) != "" || e.Planted != nil {
		t.Errorf("changes %s, planted %v", w.describe(e.Changes), e.Planted)
	}
}

func TestUnreadable(t *testing.T) {
	cases := []struct {
		setup, script, want, planted string
		searched                     bool
	}{
		{"mkdir d", "touch d/a; chmod 111 d", "~d/ d(unreadable)", "d", false},
		{"mkdir d", "touch d/a; chmod 400 d", "~d/ d(unreadable)", "d", false},
		{"", "mkdir -m 0 d", "+d/ d(unreadable)", "d", false},
		{"mkdir -m 0 d", "true", "d(unreadable)", "", true},
		{"mkdir -m 0 d", "chmod 700 d; touch d/a; chmod 0 d", "d(unreadable)", "d", false},
		{"mkdir -m 0 d", "chmod 700 d; mkdir -m 0 d/e", "~d/ d(unreadable)", "d/e", false},
		{"mkdir -m 300 d", "touch d/a", "d(unreadable)", "", false},
	}
	sandboxtest.AsUser(t, func(t *testing.T) {
		for _, c := range cases {
			w := newWorld(t, c.setup)
			e := w.run(workspace, c.script)
			if got := w.describe(e.Changes); got != c.want || e.Changes.Complete || e.Changes.GitSearched != c.searched || w.short(e.Planted...) != c.planted {
				t.Errorf("%s; %s: %s, planted %v\n%+v", c.setup, c.script, got, e.Planted, e.Changes)
			}
			w.judge(e, "", "src", "d/a")
		}
	})
}

func TestProcessesThatOutliveTheCommand(t *testing.T) {
	w := newWorld(t, "mkfifo $T/end")
	const script = "cat $T/end >/dev/null 2>&1 &"
	if c := w.run(workspace, script).Changes; !c.Complete || !c.GitSearched {
		t.Errorf("with --die-with-parent: %+v", c)
	}
	e := w.run(system+"--bind $W $W", script)
	w.host("echo >$T/end")
	if w.describe(e.Changes) != ".(running)" || e.Changes.GitSearched {
		t.Errorf("without --die-with-parent: %+v", e.Changes)
	}
	w.judge(e, "", "", "src")
	if c := w.run("--ro-bind / / --unshare-user --cap-drop ALL --bind $W $W", "true").Changes; c.GitSearched {
		t.Errorf("with no pid namespace: %+v", c)
	}
}

func TestWayAroundTheMounts(t *testing.T) {
	w := newWorld(t, "")
	dir, err := os.Open(w.Root)
	w.Must(err)
	defer dir.Close()
	w.Config.Files[3] = dir
	e := w.run(workspace, "touch a /proc/self/fd/3/b")
	if w.judge(e, "a", "", "src $H/.bashrc"); e.Changes.GitSearched {
		t.Error("it claims to have searched all")
	}
}

func TestDeadMount(t *testing.T) {
	if !runtest.OwnMounts(t) {
		return
	}
	w := world{runtest.New(t), t}
	w.Config.Changes = true
	w.host("mkdir -p deep/er; mkfifo $T/ready $T/done")
	fuse := runtest.MountFUSE(t, w.Work+"/deep/er/remote", runtest.Healthy)
	go func() {
		_, _ = w.try("cat $T/ready")
		fuse.Hush()
		_, _ = w.try("echo >$T/done")
	}()
	e := w.run(workspace, "touch a; echo >$T/ready; cat $T/done")
	if got := w.describe(e.Changes); got != "+a deep/er/remote(silent)" || e.Changes.GitSearched || e.Planted != nil {
		t.Errorf("%s, planted %v", got, e.Planted)
	}
}

func TestFlood(t *testing.T) {
	w := newWorld(t, "mkdir src .github; touch src/a")
	e := w.run(workspace, `mkdir -p node_modules/a node_modules/b node_modules/c .github/workflows; touch .github/workflows/ci.yml notes
		for p in a b c; do (cd node_modules/$p; seq 3400 | xargs touch package.json); done
		mkdir node_modules/c/.git; printf '[core]\npager=./x' >node_modules/c/.git/config`)
	if got := w.describe(e.Changes); got != "+.github/workflows/ +.github/workflows/ci.yml +node_modules/ +node_modules/c/.git/config +notes node_modules(+10207~0-0!0)" || e.Changes.Complete {
		t.Errorf("got %.500s", got)
	}
	if w.short(e.Planted...) != "node_modules/c/.git/config" || !e.Changes.GitSearched {
		t.Errorf("planted %v, searched %v", e.Planted, e.Changes.GitSearched)
	}
	w.judge(e, "node_modules .github", "src", "node_modules/a")
}

func TestWritten(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		const names = "stale same dated remade chmod again linked unlinked back gone"
		w := newWorld(t, "for f in "+names+"; do echo x >$f; done; touch -d @1 dated remade; chmod +x again")
		w.Config.Changes, w.Config.Subjects = false, w.Words("$W/"+strings.ReplaceAll(names+" out/new never", " ", " $W/"))
		e := w.run(workspace, `cat stale; echo x >same; echo x >dated; rm remade; echo x >remade; touch -d @1 dated remade; chmod +x chmod again
			ln linked l; ln unlinked m; rm m; mv back away; mv away back; rm gone; mkdir out; touch out/new`)
		if want := w.Words("$W/dated $W/out/new $W/remade $W/same"); !slices.Equal(e.Written, want) {
			t.Errorf("written %v, want %v", e.Written, want)
		}
	})
}
