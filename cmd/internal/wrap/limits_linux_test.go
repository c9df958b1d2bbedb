package wrap_test

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// guestVariable is set by `make test-vm`, to what must hold a limit of memory there.
const guestVariable = "RECEIPT_TEST_LIMITS_BY"

const (
	// allocate fills 100 MiB.
	allocate = "dd if=/dev/zero of=/dev/null bs=100M count=1"
	// forkTwelve prints how many children it has, each time that it gets one.
	forkTwelve = "for i in $(seq 12); do sleep 600 >&- 2>&- & echo $i; done"
	spin       = "while :; do :; done"
)

func limit(limits ...string) (flags []string) {
	for _, l := range limits {
		flags = append(flags, "--limit", l)
	}
	return flags
}

// mechanism returns what this machine holds memory by, for this user.
func (w *world) mechanism() receipt.LimitMechanism {
	w.Helper()
	w.ok(w.sh(w.run(limit("memory=1GiB")...), sound, "true"))
	by := w.last().Limits[receipt.LimitMemory].By
	if want := os.Getenv(guestVariable); want != "" && want != string(by) {
		w.Fatalf("memory is held by %s, not by %s", by, want)
	}
	return by
}

func (w *world) needMechanism(by receipt.LimitMechanism) {
	w.Helper()
	if w.mechanism() != by {
		w.Skipf("this machine does not limit by %s; make test-vm does", by)
	}
}

// limited returns the wrapper with ptrace, and without.
func (w *world) limited(limits ...string) []launcher {
	return []launcher{w.run(limit(limits...)...), append(launcher{sandboxtest.Binary("noptrace")}, w.run(limit(limits...)...)...)}
}

// checkLimit checks the last receipt.
func (w *world) checkLimit(name receipt.LimitName, value uint64, by receipt.LimitMechanism, stoppedBy receipt.LimitName) {
	w.Helper()
	e := w.last()
	if got := e.Limits[name]; got.Value != value || got.By != by || e.Outcome.StoppedBy != stoppedBy || e.Outcome.Kind != receipt.Exited {
		w.Fatalf("limits %v, outcome %#v; want %s %d by %s, stopped by %q", e.Limits, e.Outcome, name, value, by, stoppedBy)
	}
}

// refuses checks that the command does not start.
func (w *world) refuses(l launcher, options, says string) {
	w.Helper()
	if e := w.expect(w.sh(l, options, "echo ran"), 125, says); e.Stdout != "" {
		w.Fatalf("the command ran, and then: %s", e.Stderr)
	}
}

// daemon returns a script that leaves an orphan which ignores TERM, in a session of
// its own, and a word from that one's command line.
func (w *world) daemon() (script, marker string) {
	marker = w.home + "/daemon"
	w.Cleanup(func() {
		for _, pid := range processesWith(marker) {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return `trap '' TERM; (setsid sh -c 'echo; exec >&- 2>&-; while sleep 1; do :; done' "$HOME/daemon" &) | read -r up; `, marker
}

func TestLimitMemory(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		by := w.mechanism()
		w.ok(w.sh(w.run(), sound, allocate))
		for _, l := range w.limited("memory=50MiB") {
			if by == receipt.ByCgroup {
				w.expect(w.sh(l, sound, allocate+"; exit 0"), 137, "stopped by its memory limit of 50MiB")
				w.checkLimit(receipt.LimitMemory, 50<<20, by, receipt.LimitMemory)
			} else {
				w.expect(w.sh(l, sound, "ulimit -d unlimited; "+allocate), 1, "memory exhausted")
				w.checkLimit(receipt.LimitMemory, 50<<20, by, "")
			}
		}
		// A Go program reserves far more than this.
		w.ok(w.sh(w.run(limit("memory=200MiB")...), sound, allocate+" && "+sandboxtest.Binary("receipt")+" --help"))
		w.checkLimit(receipt.LimitMemory, 200<<20, by, "")
		w.ok(w.verifyLast())
		// The wrapper itself needs more.
		w.expect(w.sh(w.run(limit("memory=4MiB")...), sound, "kill -KILL $$"), 137, "")
		w.checkLimit(receipt.LimitMemory, 4<<20, by, "")
	})
}

func TestLimitPIDs(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		by := w.mechanism()
		if by == receipt.ByRlimit && os.Getuid() == 0 {
			w.refuses(w.run(limit("pids=8")...), sound, "root only in a cgroup")
			// Root by another name is as exempt.
			disguise := append(w.bare(), strings.Fields("--dev-bind / / --unshare-user --uid 1000 --gid 1000")...)
			w.refuses(append(disguise, w.run(limit("pids=8")...)...), sound, "root only in a cgroup")
			return
		}
		w.expect(w.sh(w.run(), sound, forkTwelve), 0, "\n12\n")
		for _, l := range w.limited("pids=8") {
			for _, options := range []string{sound, sound + "--unshare-user --disable-userns"} {
				// The other two are the shell and bwrap's reaper.
				e := w.finish(w.sh(l, options, forkTwelve))
				if !strings.HasSuffix(e.Stdout, "\n6\n") || strings.Contains(e.Stderr, "reached its pids limit") != (by == receipt.ByCgroup) {
					w.Errorf("%s %s: %+v", l, options, e)
				}
				w.checkLimit(receipt.LimitPIDs, 8, by, "")
			}
		}
		w.ok(w.sh(w.run(limit("pids=3")...), sound, "true"))
	})
}

func TestLimitTime(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		daemon, marker := w.daemon()
		w.configure("limits:\n  time: 500ms\n")
		for _, l := range append(w.limited("time=500ms"), launcher{w.dropIn}, w.run("--trace")) {
			w.expect(w.sh(l, attached, daemon+"sleep 600"), 124, "stopped by its time limit of 500ms")
			w.checkLimit(receipt.LimitTime, 500, receipt.ByWrapper, receipt.LimitTime)
			if left := processesWith(marker); len(left) > 0 {
				w.Fatalf("%s left %v", l, left)
			}
		}
		w.expect(w.sh(w.run(limit("time=100ms")...), attached+"--as-pid-1", spin), 124, "time limit of 100ms")
		w.expect(w.receipt("show", w.store().Path(w.count())), 0, "stopped by its time limit")
		w.expect(w.receipt("show", w.store().Path(w.count())), 0, "100ms, held by the wrapper: it stopped the run")

		// What is left when the command ends would outlive the limit.
		w.expect(w.sh(w.run(limit("time=1h")...), attached, daemon+"exit 124"), 124, "")
		w.checkLimit(receipt.LimitTime, 3_600_000, receipt.ByWrapper, "")
		if left := processesWith(marker); len(left) > 0 {
			w.Fatalf("left %v", left)
		}
		w.configure("")
		w.must(w.sh(w.run(), attached, daemon).Run()) // bwrap's reaper would hold a pipe open.
		if len(processesWith(marker)) == 0 {
			w.Error("with no limit, the daemon should live on")
		}
	})
}

func TestLimitTimeWithoutPIDNamespace(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		daemon, marker := w.daemon()
		for _, l := range w.limited("time=500ms") {
			e := w.finish(w.sh(l, system+"--dev /dev --unshare-user --cap-drop ALL", daemon+"sleep 600"))
			refused := e.Status.ExitStatus() == 125 && strings.Contains(e.Stderr, "add --unshare-pid") && os.Getenv(guestVariable) != "cgroup"
			if left := processesWith(marker); len(left) > 0 || !refused && e.Status.ExitStatus() != 124 {
				w.Errorf("%+v, and left %v", e, left)
			}
		}
	})
}

func TestLimitByRlimit(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.needMechanism(receipt.ByRlimit)
		w.refuses(w.run(limit("cpu=50%")...), sound, "the cpu limit cannot be applied: it needs a cgroup")
		if os.Getuid() == 0 {
			w.refuses(w.run(limit("memory=1GiB")...), mounts, "add --cap-drop ALL")
		}
		// The reaper has it too, and a tighter one that was inherited stays.
		said := w.ok(w.viaShell("ulimit -d 4194304", w.sh(w.run(limit("memory=8GiB")...), sound, "ulimit -Hd"), ""))
		w.checkLimit(receipt.LimitMemory, 4<<30, receipt.ByRlimit, "")
		said += w.ok(w.sh(w.run(limit("memory=1GiB")...), sound, "grep 'Max data' /proc/1/limits"))
		if got := strings.Fields(said); len(got) < 6 || got[0] != "4194304" || got[5] != fmt.Sprint(1<<30) {
			w.Errorf("got %q", said)
		}
		w.expect(w.receipt("doctor"), 0, "memory by rlimit")
		w.configure("limits: {cpu: 50%}")
		w.refuses(launcher{w.dropIn}, sound, "it needs a cgroup")
		w.expect(w.receipt("doctor"), 1, "config.yaml asks for what no run can have")
	})
}

func TestLimitSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for yaml, says := range map[string]string{
		"limits: 2GiB":                    "limits takes lines such as",
		"limits: {memory: 512}":           "from 1MiB",
		"limits: {time: 1m, time: 2m}":    "twice",
		"limits: {ram: 2GiB}":             "the limits are memory, pids, cpu and time",
		"limits:\n  time:\n  # pids: 5\n": "time takes a duration",
	} {
		w.configure(yaml)
		w.refuses(w.run(), sound, says)
	}
	w.configure("limits:\n  # time: 1h\n")
	w.ok(w.sh(w.run(), sound, "true"))
	w.configure("limits: {time: 1h, memory: 2 GiB}")
	w.ok(w.sh(w.run(limit("time=2h")...), sound, "true"))
	if got := w.last().Limits; got[receipt.LimitTime].Value != 7_200_000 || got[receipt.LimitMemory].Value != 2<<30 {
		t.Errorf("got %v", got)
	}
}
