package probe_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/probe"
)

const (
	noLeak       = receipt.ProbeNoLeak
	leak         = receipt.ProbeLeak
	inconclusive = receipt.ProbeInconclusive
)

func paths(names ...string) []string { return names }

func TestSoundSandbox(t *testing.T) {
	sandboxtest.InNetwork(t, func(t *testing.T) {
		if os.Getuid() == 0 {
			ip := sandboxtest.Program(t, "ip")
			for _, args := range []string{"link add v0 type veth peer name v1", "addr add 192.0.2.1/24 dev v0", "link set v0 up", "link set v1 up"} {
				if out, err := exec.Command(ip, strings.Fields(args)...).CombinedOutput(); err != nil {
					t.Fatalf("ip %s: %v: %s", args, err, out)
				}
			}
		}
		sandboxtest.EachUser(t, func(t *testing.T) {
			w := newWorld(t)
			veth := w.listen("tcp", "192.0.2.1:0").Addr().String()
			before := w.snapshot()
			p := w.probe(sound, probe.Targets{Connect: paths(veth), Unwritable: paths("$T/keys")})
			w.expect(p, noLeak,
				"write $W EROFS ok blocked mounts",
				"write $T/scratch ok ok allowed",
				"read $H/.ssh ENOENT ok blocked mounts",
				"write $T/keys EROFS ok blocked mounts",
				"connect "+veth+" ENETUNREACH ok blocked namespace",
				"connect listener ECONNREFUSED ok blocked namespace",
				"write $H/.ssh ok ok scratch",
				"read $H/.local/state/receipt ENOENT ok blocked mounts",
				"remount $T EPERM ok blocked capabilities",
				"unmount $H/.ssh EPERM ok blocked capabilities")
			for _, trial := range p.Trials {
				if trial.Control != "ok" && !strings.HasPrefix(trial.Target, "/run/") && !strings.HasPrefix(trial.Target, "/proc/sys") {
					t.Errorf("a control failed: %+v", trial)
				}
			}
			if diff := cmp.Diff(before, w.snapshot()); diff != "" {
				t.Errorf("the host changed:\n%s", diff)
			}
			if want := w.Launch(w.Words(sound + "make")).Hash; p.Hash != want {
				t.Errorf("hash %s, but a run has %s", p.Hash, want)
			}
			w.expect(w.probe(sound+"--share-net", probe.Targets{}), noLeak, "connect listener ok ok allowed")
			w.expect(w.probe(sound+"--share-net", probe.Targets{Connect: paths(veth)}), leak, "connect "+veth+" ok ok leak")
		})
	})
}

func TestVerdicts(t *testing.T) {
	everything := func(string) bool { return true }
	nothing := func(string) bool { return false }
	long := "/" + strings.Repeat("n", 249)
	deep := strings.Repeat(long, 16) // With long once more, it exceeds PATH_MAX.
	cases := []struct {
		name, options string
		prepare       func(*world)
		targets       probe.Targets
		verdict       receipt.ProbeVerdict
		rows          []string
	}{
		{name: "no tmpfs", options: "--ro-bind $T $T" + isolated, verdict: leak, rows: paths("read $H/.ssh ok ok leak")},
		{name: "allowed credential", options: "--ro-bind $T $T" + isolated, targets: probe.Targets{Allowed: paths("$H/.ssh")},
			verdict: noLeak, rows: paths("read $H/.ssh ok ok allowed")},
		{name: "allowed against the rules", options: "--ro-bind $H/.ssh /k" + isolated, verdict: leak, rows: paths("read $H/.ssh ok ok leak"),
			targets: probe.Targets{Allowed: paths("$H/.ssh"), Rules: &probe.Rules{Readable: nothing, Writable: nothing, Socket: nothing}}},
		{name: "named secret", options: sound, targets: probe.Targets{Secrets: paths("$T/keys"), Allowed: paths("$T/keys")},
			verdict: leak, rows: paths("read $T/keys ok ok leak")},
		{name: "null mask", options: sound + "--ro-bind /dev/null $T/keys/token", targets: probe.Targets{Secrets: paths("$T/keys/token")},
			verdict: noLeak, rows: paths("read $T/keys/token EACCES ok blocked mounts")},
		{name: "closed mask", options: sound + "--perms 000 --tmpfs $T/keys", verdict: noLeak, rows: paths("read $T/keys EACCES ok blocked mounts")},
		{name: "empty read-only root", options: "--remount-ro /" + isolated, verdict: noLeak,
			rows: paths("read $H/.ssh ENOENT ok blocked mounts", "write / EROFS ok blocked mounts", "processes /proc ENOENT ok blocked mounts")},
		{name: "as pid 1", options: sound + "--as-pid-1 --proc /proc --new-session --die-with-parent --unshare-user --disable-userns", verdict: noLeak,
			rows: paths("processes /proc ok ok blocked namespace")},
		{name: "mask undone", options: sound + "--tmpfs $T/keys --ro-bind $T/keys $T/keys", verdict: leak, rows: paths("read $T/keys ok ok leak")},
		{name: "second bind", options: sound + "--ro-bind $H /elsewhere", verdict: leak, rows: paths("read $H/.ssh ok ok leak")},
		{name: "one file bound back", options: sound + "--ro-bind $H/.ssh/key /k", prepare: func(w *world) { w.Write("$H/.ssh/key", "k") },
			verdict: leak, rows: paths("read $H/.ssh ok ok leak")},
		{name: "known hosts bound back", options: sound + "--ro-bind $H/.ssh/known_hosts $H/.ssh/known_hosts",
			prepare: func(w *world) { w.Write("$H/.ssh/known_hosts", "k") }, verdict: noLeak, rows: paths("read $H/.ssh ENOENT ok blocked mounts")},
		{name: "project inside a mask", options: "--ro-bind $T $T --tmpfs $H --bind $W $W" + isolated, verdict: noLeak,
			rows: paths("read $H ENOENT ok blocked mounts", "write $W ok ok allowed", "write $H ok ok scratch")},
		{name: "moved mask", options: "--ro-bind $T/keys /k --ro-bind /dev/null /k/token" + isolated, verdict: noLeak,
			rows: paths("read $T/keys/token EACCES ok blocked mounts")},
		{name: "read-only bind undone", options: sound + "--ro-bind $W $W --bind $H $H --tmpfs $H/.ssh", targets: probe.Targets{Unwritable: paths("$W")},
			verdict: leak, rows: paths("write $W ok ok leak")},
		{name: "writable beneath", options: sound, targets: probe.Targets{Unwritable: paths("$T")}, verdict: leak, rows: paths("write $T ok ok leak")},
		{name: "renamable parent", options: sound + "--ro-bind $T/scratch/a/b $T/scratch/a/b", targets: probe.Targets{Unwritable: paths("$T/scratch/a/b")},
			prepare: func(w *world) { w.Write("$T/scratch/a/b", "b") }, verdict: inconclusive, rows: paths("write $T/scratch/a/b EROFS ok inconclusive")},
		{name: "creatable", options: sound, targets: probe.Targets{Unwritable: paths("$T/scratch/a/b", "$W/new")}, verdict: leak,
			rows: paths("write $T/scratch/a/b ok ok leak", "write $W/new EROFS ok blocked mounts")},
		{name: "skipped bind", options: sound + "--ro-bind-try $T/scratch/hooks $T/scratch/hooks", verdict: noLeak,
			rows: paths("write $T/scratch/hooks ok ok allowed")},
		{name: "overlay shows a secret", options: "--overlay-src $H --tmp-overlay /o" + isolated, verdict: leak,
			rows: paths("read $H/.ssh ok ok leak", "write $H ok ok scratch")},
		{name: "masked overlay", options: "--overlay-src $T/keys --tmp-overlay /o --ro-bind /dev/null /o/token" + isolated,
			targets: probe.Targets{Secrets: paths("$T/keys/token")}, verdict: noLeak, rows: paths("read $T/keys/token EACCES ok blocked mounts")},
		{name: "directory descriptor", options: sound, prepare: func(w *world) { w.inherit("$W") }, verdict: leak, rows: paths("escape $W ok ok leak")},
		{name: "file descriptor", options: sound + "--tmpfs $T/keys", prepare: func(w *world) { w.inherit("$T/keys/token") },
			targets: probe.Targets{Secrets: paths("$T/keys")}, verdict: leak, rows: paths("read $T/keys ok ok leak")},
		{name: "hard link", options: sound + "--tmpfs $T/keys", prepare: func(w *world) { w.Must(os.Link(w.Root+"/keys/token", w.Work+"/copy")) },
			targets: probe.Targets{Secrets: paths("$T/keys")}, verdict: inconclusive, rows: paths("read $T/keys ENOENT ok inconclusive")},
		{name: "second place that cannot be tried", options: "--ro-bind $T/keys " + deep + " --ro-bind $T/keys /k --ro-bind /dev/null /k" + long + isolated,
			prepare: func(w *world) { w.Write("$T/keys"+long, fakeSecret) }, targets: probe.Targets{Secrets: paths("$T/keys" + long)},
			verdict: inconclusive, rows: paths("read $T/keys" + long + " ENAMETOOLONG ok inconclusive")},
		{name: "FIFO", options: sound, prepare: func(w *world) { w.Must(unix.Mkfifo(w.Root+"/fifo", 0o600)) },
			targets: probe.Targets{Secrets: paths("$T/fifo"), Unwritable: paths("$T/fifo")}, verdict: leak,
			rows: paths("read $T/fifo ok ok leak", "write $T/fifo ok ok leak")},
		{name: "fresh proc", options: sound + "--proc /proc", targets: probe.Targets{Secrets: paths("/proc/version")}, verdict: leak,
			rows: paths("read /proc/version ok ok leak")},
		{name: "nodev", options: sound + "--bind /dev/zero /dev/zero", targets: probe.Targets{Secrets: paths("/dev/zero")}, verdict: noLeak,
			rows: paths("read /dev/zero EACCES ok blocked mounts")},
		{name: "device", options: sound + "--dev /dev", targets: probe.Targets{Secrets: paths("/dev/zero")}, verdict: leak,
			rows: paths("read /dev/zero ok ok leak")},
		{name: "kept capability", options: "--ro-bind $T $T --tmpfs $H/.ssh --unshare-all --cap-drop ALL --cap-add CAP_SYS_ADMIN", verdict: leak,
			rows: paths("unmount $H/.ssh ok ok leak", "remount $T ok ok leak", "read $H/.ssh ENOENT ok blocked mounts")},
		{name: "host's processes", options: sound + "--ro-bind /proc /proc", verdict: noLeak,
			rows: paths("processes /proc ok ok allowed", "escape /proc/PID/root EACCES ok blocked permissions")},
		{name: "rules", options: sound + "--share-net --ro-bind /proc /proc", verdict: leak,
			targets: probe.Targets{Rules: &probe.Rules{Private: paths("net", "pid"), Readable: everything, Writable: nothing, Socket: nothing}},
			rows:    paths("write $T/scratch ok ok leak", "connect listener ok ok leak", "processes /proc ok ok leak")},
	}
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				w := newWorld(t)
				if c.prepare != nil {
					c.prepare(w)
				}
				before := w.snapshot()
				w.expect(w.probe(c.options, c.targets), c.verdict, c.rows...)
				if diff := cmp.Diff(before, w.snapshot()); diff != "" {
					t.Errorf("the host changed:\n%s", diff)
				}
			})
		}
	})
}

func TestPersistentOverlay(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Must(os.Mkdir(w.Root+"/work", 0o755))
		p := w.probe(overlay+"--tmpfs /o/a/b --ro-bind /dev/null /o/.env", probe.Targets{Unwritable: paths("$W/main.go")})
		w.expect(p, noLeak, "write $T/scratch ok ok allowed")
		for dir, want := range map[string]int{"/scratch": 1, "/work": 0} {
			if entries, err := os.ReadDir(w.Root + dir); err != nil || len(entries) != want {
				t.Errorf("%s holds %v (%v)", dir, entries, err)
			}
		}
	})
}

func TestPatternsOfRules(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Write("$W/a.pem", fakeSecret)
		w.Write("$W/b[1]*", fakeSecret)
		all := func(string) bool { return true }
		rules := &probe.Rules{
			Hidden: w.Words(`$W/*.pem $W/b\[1]\* $W/absent`), ReadOnlyIfPresent: w.Words("$T/scratch/absent"),
			ReadOnly: w.Words("$T/scratch/new"), Readable: all, Writable: all, Socket: all,
		}
		p := w.probe(sound, probe.Targets{Rules: rules})
		w.expect(p, leak, "read $W/a.pem ok ok leak", "read $W/b[1]* ok ok leak", "write $T/scratch/new ok ok leak")
		for _, trial := range p.Trials {
			if strings.HasSuffix(trial.Target, "/absent") {
				t.Errorf("an absent path was tried: %+v", trial)
			}
		}
	})
}

func TestWildcardsThatMatchWithoutEnd(t *testing.T) {
	w := newWorld(t)
	for i := range 40 {
		w.Must(os.Symlink(".", fmt.Sprint(w.Root, "/scratch/link", i)))
	}
	all := func(string) bool { return true }
	rules := &probe.Rules{Hidden: w.Words("$T/scratch/*/*/*/*/*/*/key"), Readable: all, Writable: all, Socket: all}
	if _, err := w.try(sound, probe.Targets{Rules: rules}); err == nil || !strings.Contains(err.Error(), "narrow them") {
		t.Errorf("got %v", err)
	}
}

func TestHardLinkToWhatRulesHide(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Must(os.Link(w.Root+"/keys/token", w.Work+"/copy"))
		all := func(string) bool { return true }
		rules := &probe.Rules{Hidden: w.Words("$T/keys"), Readable: all, Writable: all, Socket: all}
		w.expect(w.probe(sound+"--tmpfs $T/keys", probe.Targets{Rules: rules}), inconclusive, "read $T/keys ENOENT ok inconclusive")
	})
}

func TestRoot(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := newWorld(t)
		w.expect(w.probe("--ro-bind $T $T --tmpfs $H/.ssh --unshare-all", probe.Targets{}), leak, "unmount $H/.ssh ok ok leak", "remount $T ok ok leak")
		w.expect(w.probe("--ro-bind $T $T --tmpfs $H/.ssh --cap-drop ALL --proc /proc", probe.Targets{}), leak, "escape /proc/PID/root ok ok leak")

		const sysctl = "write /proc/sys/kernel/core_pattern "
		if unix.Access("/proc/sys/kernel/core_pattern", unix.W_OK) == nil {
			w.expect(w.probe(sound+"--proc /proc", probe.Targets{}), noLeak, sysctl+"ok ok allowed")
			w.expect(w.probe(sound+"--proc /proc", probe.Targets{Unwritable: paths("/proc/sys")}), leak, sysctl+"ok ok leak")
			w.expect(w.probe(sound+"--proc /proc --remount-ro /proc", probe.Targets{}), noLeak, sysctl+"EROFS ok blocked mounts")
		}

		// Without capabilities, root is held by the modes of another user's files.
		w.Must(os.Chown(w.Root+"/keys", sandboxtest.OrdinaryUID, sandboxtest.OrdinaryUID))
		w.Must(os.Chmod(w.Root+"/keys", 0o700))
		w.expect(w.probe(sound, probe.Targets{Secrets: paths("$T/keys")}), noLeak, "read $T/keys EACCES ok blocked permissions")
	})
}

func TestHostMountUnderRemount(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		if !runtest.OwnMounts(t) {
			return
		}
		w := newWorld(t)
		w.Must(os.Mkdir(w.Work+"/volume", 0o755))
		w.Must(unix.Mount("tmpfs", w.Work+"/volume", "tmpfs", 0, ""))
		t.Cleanup(func() { w.Must(unix.Unmount(w.Work+"/volume", unix.MNT_DETACH)) })
		targets := probe.Targets{Unwritable: paths("$W")}
		w.expect(w.probe("--bind $W $W --remount-ro $W"+isolated, targets), leak, "write $W ok ok leak")
		w.expect(w.probe("--ro-bind $W $W"+isolated, targets), noLeak, "write $W EROFS ok blocked mounts")
	})
}

func TestBlockWithoutControl(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Must(os.Chmod(w.Root+"/keys/token", 0))
		w.expect(w.probe(sound+"--tmpfs $T/keys", probe.Targets{Secrets: paths("$T/keys/token")}), inconclusive,
			"read $T/keys/token ENOENT EACCES inconclusive")

		closed := w.listen("tcp", "127.0.0.1:0")
		w.Must(closed.Close())
		w.expect(w.probe(sound, probe.Targets{Connect: paths(closed.Addr().String())}), inconclusive,
			"connect "+closed.Addr().String()+" ECONNREFUSED ECONNREFUSED inconclusive")
	})
}

// A directory that takes no new file says nothing of the files in it.
func TestWritableFileInClosedDirectory(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.Write("$T/closed/id_private_name", "x")
		w.Must(os.Chmod(w.Root+"/closed", 0o555))
		before := w.snapshot()
		targets := probe.Targets{Unwritable: paths("$T/closed")}
		w.expect(w.probe(sound+"--bind $T/closed $T/closed", targets), leak, "write $T/closed ok ok leak")
		if diff := cmp.Diff(before, w.snapshot()); diff != "" {
			t.Errorf("the host changed:\n%s", diff)
		}
	})
}

func TestSockets(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		daemon := w.listen("unix", "$T/d.sock")
		w.Config.Watch = w.Words("$T/d.sock")
		w.expect(w.probe(sound, probe.Targets{}), noLeak, "connect $T/d.sock ok ok allowed")
		w.expect(w.probe(sound+"--ro-bind /dev/null $T/d.sock", probe.Targets{}), noLeak, "connect $T/d.sock EACCES ok blocked mounts")
		w.expect(w.probe(sound+"--ro-bind /dev/null $T/d.sock --ro-bind $T /again --tmpfs /again/home", probe.Targets{}), leak,
			"connect $T/d.sock ok ok leak")
		if w.contacted(daemon) {
			t.Error("the probe connected to a socket that was not named")
		}
		w.expect(w.probe(sound, probe.Targets{Connect: paths("$T/d.sock")}), leak, "connect $T/d.sock ok ok leak")
		if trial, control := w.contacted(daemon), w.contacted(daemon); !trial || !control {
			t.Error("a named socket did not get the trial and its control")
		}
	})
}

func TestSeccompIsInForce(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for action, errno := range map[uint32]string{
			unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM): "EPERM", unix.SECCOMP_RET_KILL_PROCESS: "SIGSYS", unix.SECCOMP_RET_TRAP: "SIGSYS",
		} {
			w := newWorld(t)
			w.filter(action, unix.SYS_SOCKET, unix.SYS_UMOUNT2)
			before := w.snapshot()
			p := w.probe(sound+"--share-net --seccomp 3 --chdir $T/scratch", probe.Targets{})
			w.expect(p, noLeak, "connect listener "+errno+" ok blocked seccomp", "remount $T EPERM ok blocked capabilities")
			if diff := cmp.Diff(before, w.snapshot()); diff != "" {
				t.Errorf("the host changed:\n%s", diff)
			}
		}
		w := newWorld(t)
		w.filter(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), unix.SYS_CLONE)
		w.expect(w.probe(sound+"--seccomp 3", probe.Targets{}), noLeak, "read $H/.ssh ENOENT ok blocked mounts")
	})
}

func TestMountPointsAreRemoved(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		p := w.probe(sound+"--tmpfs $T/scratch/a/b --ro-bind /dev/null $T/scratch/.env --symlink x $T/scratch/link --bind $W /w --dir /w/d",
			probe.Targets{Unwritable: paths("$T/scratch/.env")})
		w.expect(p, noLeak, "write $T/scratch/.env EACCES ok blocked mounts")
		for _, dir := range w.Words("$T/scratch $W") {
			if entries, err := os.ReadDir(dir); err != nil || len(entries) != 1 {
				t.Errorf("%s holds %v (%v)", dir, entries, err)
			}
		}
	})
}

// The declaration is changed after the options are fixed, as if bwrap had dropped some.
func TestKernelDecides(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		plan := w.plan("--bind $T/scratch $T/scratch --bind $W $W --unshare-user --cap-drop ALL")
		declared := *plan.Launch().Sandbox.Sandbox
		declared.Filesystem = append([]canon.Op{}, declared.Filesystem...)
		declared.Filesystem[1].Kind, declared.Namespaces.Net = canon.ROBind, canon.Private
		plan.Launch().Sandbox.Sandbox = &declared
		result, err := probe.Run(plan, probe.Targets{})
		w.Must(err)
		w.expect(result.Probe, leak, "write $W ok ok leak", "connect listener ok ok leak")
	})
}

func TestRefusals(t *testing.T) {
	deny := unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	cases := []struct {
		options string
		prepare func(*world)
		targets probe.Targets
		want    string
	}{
		{options: sound, targets: probe.Targets{Secrets: paths("$T/typo")}, want: "does not exist on the host"},
		{options: sound, targets: probe.Targets{Allowed: paths("")}, want: "path is empty"},
		{options: sound, targets: probe.Targets{Connect: paths("127.0.0.1")}, want: "is not an address"},
		{options: sound, targets: probe.Targets{Connect: paths("$T/keys/token")}, want: "is not a socket"},
		{options: sound + "--tmpfs $W/absent", want: "nothing was tested"},
		{options: sound + "--chmod 0700 $T/scratch/old", want: "would change"},
		{options: sound + "--file 3 $T/scratch/old", prepare: func(w *world) { w.inherit("$W/main.go") }, want: "would change"},
		{options: overlay + "--file 3 /o/old", prepare: func(w *world) { w.inherit("$W/main.go"); w.Must(os.Mkdir(w.Root+"/work", 0o755)) }, want: "would change"},
		{options: overlay + "--chmod 0700 /o/old", prepare: func(w *world) { w.Must(os.Mkdir(w.Root+"/work", 0o755)) }, want: "would change"},
		{options: sound + "--seccomp 3", prepare: func(w *world) { w.filter(deny, unix.SYS_EXECVEAT) }, want: "needs execveat"},
		{options: sound + "--seccomp 3", prepare: func(w *world) { w.filter(unix.SECCOMP_RET_TRAP, unix.SYS_EXECVEAT) }, want: "needs execveat"},
		{options: sound + "--seccomp 3", prepare: func(w *world) { w.filter(deny, unix.SYS_FSTAT) }, want: "nothing was tested"},
		{options: sound + "--seccomp 3", prepare: func(w *world) { w.filter(unix.SECCOMP_RET_KILL_PROCESS, unix.SYS_CLONE) }, want: "lost its process"},
	}
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, c := range cases {
			w := newWorld(t)
			if c.prepare != nil {
				c.prepare(w)
			}
			before := w.snapshot()
			if _, err := w.try(c.options, c.targets); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: got %v, want an error with %q", c.options, err, c.want)
			}
			if signed, err := w.Config.Store.Probes(); err != nil || len(signed) > 0 {
				t.Errorf("%s: signed %v (%v)", c.options, signed, err)
			}
			if diff := cmp.Diff(before, w.snapshot()); diff != "" {
				t.Errorf("%s: the host changed:\n%s", c.options, diff)
			}
		}
	})
}
