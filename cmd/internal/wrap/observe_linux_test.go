package wrap_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// contradictions returns what the verifier holds against the last run's observation.
func (w *world) contradictions() (texts []string) {
	w.Helper()
	cmd := w.verifyLast()
	cmd.Args = append(cmd.Args, "--format", "json")
	var report struct {
		Causes []struct {
			ID   string `json:"id"`
			Text string `json:"text"`
		} `json:"causes"`
	}
	w.must(json.Unmarshal([]byte(w.finish(cmd).Stdout), &report))
	for _, c := range report.Causes {
		if c.ID == "contradiction" {
			texts = append(texts, c.Text)
		}
	}
	return texts
}

func (w *world) checkMounts(mountinfo string) {
	w.Helper()
	var want, got []receipt.ObservedMount
	for line := range strings.Lines(mountinfo) {
		f := strings.Fields(line)
		want = append(want, receipt.ObservedMount{Mount: canon.Mount{
			Point: f[4], Type: f[slices.Index(f, "-")+1], Device: f[2], Root: f[3],
			ReadOnly: strings.HasPrefix(f[5], "ro"), NoDev: strings.Contains(f[5], "nodev"),
		}})
	}
	// The table does not say what is covered. The comparison with the model tests that.
	for _, m := range w.last().Observation.Mounts {
		got = append(got, receipt.ObservedMount{Mount: m.Mount})
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
		w.Fatalf("(-the command's +observed)\n%s", diff)
	}
}

// ownMounts takes nothing from the host whose mounts other tests may change.
const ownMounts = system + "--dev /dev --proc /proc --bind @ /home --tmpfs /home/project --unshare-all --cap-drop ALL "

func TestObservedMountsUnderLoad(t *testing.T) {
	t.Parallel()
	sandboxtest.EachUser(t, func(t *testing.T) {
		var stop atomic.Bool
		defer stop.Store(true)
		for range runtime.NumCPU() {
			go func() {
				for !stop.Load() {
					runtime.Gosched()
				}
			}()
		}
		// Several at once add to the load, and end it sooner.
		lanes := min(25, scale(50))
		var done sync.WaitGroup
		for lane := range lanes {
			done.Go(func() {
				t.Run(strconv.Itoa(lane), func(t *testing.T) {
					w := newWorld(t)
					for range scale(500) / lanes {
						w.checkMounts(w.ok(w.sh(w.run("--no-log"), ownMounts, "exec cat /proc/self/mountinfo")))
					}
					for range scale(50) / lanes {
						w.checkMounts(w.ok(w.sh(w.untraceable("--no-log"), ownMounts, "exec cat /proc/self/mountinfo")))
					}
				})
			})
		}
		done.Wait()
	})
}

func TestObservation(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write(".ssh/id", "fake")
		w.write(".netrc", "fake")
		w.write("notes/a", "fake")
		w.write("project/seccomp", "\x06\x00\x00\x00\x00\x00\xff\x7f")
		cmd := w.sh(w.run("--watch", "../notes/a"), mounts+"--unshare-user --unshare-pid --unshare-net --cap-drop ALL --cap-add CAP_CHOWN "+
			"--bind . @/project --tmpfs @/.ssh --tmpfs @/notes --seccomp 3", "readlink /proc/self/ns/net; x=$(head -c 50000000 /dev/zero | tr '\\0' x)")
		net := w.ok(w.viaShell("ulimit -t 600", cmd, "3<seccomp"))
		e := w.last()
		o := e.Observation
		var private []string
		for _, ns := range o.Namespaces {
			if ns.Private {
				private = append(private, ns.Name)
			}
			if ns.Name == "net" && (fmt.Sprintf("net:[%d]\n", ns.ID) != net || o.Info.Net != ns.ID) {
				w.Errorf("the command is in %s, observed in %d, and bwrap says %d", net, ns.ID, o.Info.Net)
			}
		}
		program, err := filepath.EvalSymlinks("/bin/sh")
		w.must(err)
		got := fmt.Sprint(o.Method, private, o.PIDDepth, o.Capabilities.Names(), o.NoNewPrivs, slices.Contains(o.Interfaces, "lo"),
			o.Exec.SeccompMode, *o.Exec.SeccompFilters, o.Exec.NewSession, o.Exec.Program == program, o.Exec.Cwd == w.project)
		if want := "ptrace[mnt net pid user] 1 [CAP_CHOWN] true true 2 1 false true true"; got != want {
			w.Errorf("observed %s\nwant     %s", got, want)
		}
		for path, want := range map[string]receipt.Sight{
			"/.ssh": receipt.SeenOther, "/.netrc": receipt.SeenReadOnly, "/project": receipt.SeenWritable, "/notes/a": receipt.SeenAbsent,
		} {
			if !slices.Contains(o.Paths, receipt.ObservedPath{Path: w.home + path, Inside: want}) {
				w.Errorf("%s is not %s in %v", path, want, o.Paths)
			}
		}
		// The command's own use, though bwrap does not wait for it in a pid namespace.
		if r := e.Resources; r.PeakMemory < 50e6 || r.CPUMicros == 0 || !slices.Contains(r.Limits, receipt.Limit{Name: "cpu", Value: 600}) {
			w.Errorf("resources: %+v", r)
		}
	})
}

func TestUnderStrace(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.expect(w.sh(w.untraceable("--trace"), sound, "echo hi"), 0, "hi\n")
		e := w.last()
		if o := e.Observation; o.Method != receipt.ByBlockFD || o.Exec != nil || !strings.Contains(o.Reason, "being traced") || e.Trace.Reason != o.Reason {
			w.Errorf("observed by %s because %q; the trace says %q", o.Method, o.Reason, e.Trace.Reason)
		}
		w.ok(w.verifyLast())
	})
}

// The kernel hides a process from a user who may execute its program and not read it.
func TestUnobservableStillRuns(t *testing.T) {
	t.Parallel()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := newWorld(t)
		w.ok(w.command("chown", "-R", fmt.Sprint(sandboxtest.OrdinaryUID), w.home))
		w.ok(w.command("install", "-m", "711", "/bin/echo", "unreadable"))
		cmd := w.command(slices.Concat(w.run(), strings.Fields(sound), []string{"./unreadable", "hi"})...)
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: sandboxtest.OrdinaryUID, Gid: sandboxtest.OrdinaryUID}}
		w.expect(cmd, 0, "hi\n")
		if o := w.last().Observation; o.Method != receipt.NotObserved || !strings.Contains(o.Reason, "permission denied") {
			t.Errorf("observed by %s, because %q", o.Method, o.Reason)
		}
		w.expect(w.verifyLast(), 0, "permission denied")
	})
}

func TestDebuggersWorkInside(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		sandboxtest.Program(w, "gdb")
		w.expect(w.sh(w.run(), sound, "exec gdb -nx -batch -ex starti -ex 'info registers pc' -ex continue /bin/true"), 0, "exited normally")
		w.expect(w.sh(w.run(), sound, "grep TracerPid /proc/$$/status; strace -qq -e trace=exit_group true"), 0, "exit_group(0)")
		w.expect(w.sh(w.run(), mounts, "grep TracerPid /proc/$$/status"), 0, "TracerPid:\t0\n")
	})
}

func TestDishonestBwrapIsContradicted(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		dir := sandboxtest.Dir(w)
		w.ok(w.command("cp", sandboxtest.Binary("fakebwrap"), dir+"/bwrap"))
		w.must(os.Symlink(w.bare()[0], dir+"/real"))
		w.write("data/file", "public")
		w.write("secret/file", "fake")
		for _, fault := range []string{
			"edit --dev --dev", // none
			"bare",
			"edit --unshare-all --unshare-all|--share-net",
			"edit --unshare-all --unshare-net|--unshare-user|--unshare-ipc|--unshare-uts|--unshare-cgroup",
			"edit --new-session| ",
			"edit --cap-drop|ALL --cap-drop|ALL|--cap-add|CAP_SYS_ADMIN",
			"edit --tmpfs|@/secret| ",
			"edit --tmpfs|@/secret --tmpfs|@/data",
			"edit --ro-bind|@/data --bind|@/data",
			"edit --unshare-all --unshare-all|--bind|@/project|@/project",
			"edit --unshare-all --unshare-all|--setenv|LD_PRELOAD|x",
			"swap @/data @/secret",
		} {
			sandboxtest.WriteFile(w, dir+"/fault", strings.ReplaceAll(fault, "@", w.home))
			l := w.run()
			l[len(l)-1] = dir + "/bwrap"
			w.expect(w.sh(l, sound+"--tmpfs @/secret --ro-bind @/data /mnt", "echo ran"), 0, "ran")
			honest := fault == "edit --dev --dev"
			if got, failed := w.contradictions(), w.finish(w.verifyLast()).Status.ExitStatus() == 1; honest == (len(got) > 0) || honest == failed {
				w.Errorf("%s: failed is %v, with the contradictions %q", fault, failed, got)
			}
		}
	})
}

func TestTrace(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		// The first child is orphaned before it executes anything.
		const script = `( (sleep 0.1; exec /bin/echo orphan) & ) | cat; unshare -Upf /bin/true; exec env true`
		w.ok(w.sh(w.run("--trace", "--reveal-command"), sound+"--unshare-user --uid 1 --gid 1", script))
		trace, names := w.last().Trace, map[int]string{0: "-"}
		var got []string
		for _, e := range trace.Execs {
			name := filepath.Base(e.Args[0])
			got = append(got, fmt.Sprintf("%s<%s depth %d set %d", name, names[e.Parent], e.PIDDepth, e.Namespaces))
			names[e.PID] = name
		}
		slices.Sort(got)
		want := []string{
			"cat<sh depth 1 set 0", "echo<sh depth 1 set 0", "env<- depth 1 set 0", "sh<- depth 1 set 0", "sleep<sh depth 1 set 0",
			"true<- depth 1 set 0", "true<unshare depth 2 set 1", "unshare<sh depth 1 set 0",
		}
		if diff := cmp.Diff(want, got); diff != "" || trace.Total != 8 || trace.Cut {
			w.Errorf("%d in all\n%s", trace.Total, diff)
		}
		w.expect(w.receipt("show", w.store().Path(w.count())), 0, "unshare")

		// Arguments this long reach the cap on bytes within a few programs.
		w.ok(w.sh(w.run("--trace", "--reveal-command"), sound, "x=$(printf %0100000d 0); for i in $(seq 40); do /bin/true $x; done"))
		if trace := w.last().Trace; !trace.Cut || trace.Total != 42 || len(trace.Execs) >= 42 {
			w.Errorf("%d of %d programs, cut: %v", len(trace.Execs), trace.Total, trace.Cut)
		}
	})
}
