package wrap_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func (w *world) onPath() string { return "PATH=" + filepath.Dir(w.dropIn) + ":" + os.Getenv("PATH") }

func TestOneReceiptForEachSandbox(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("project/sandbox.sh", "exec bwrap \"$@\"")
		byPath := w.run()
		byPath[len(byPath)-1] = w.dropIn
		for i, l := range []launcher{{"sh", "sandbox.sh"}, w.run(), byPath, {"env", "-i", w.dropIn}, {sandboxtest.Binary("receipt-bwrap")}} {
			cmd := w.sh(l, sound, "echo hi")
			cmd.Env = append(cmd.Env, w.onPath())
			if got := w.finish(cmd); got != (ending{Stdout: "hi\n"}) || w.count() != uint64(i+1) || w.last().Bwrap.Version == "" {
				w.Fatalf("%s: %+v, and %d receipts", l, got, w.count())
			}
		}
		// The installation wins: a caller's environment must not move the mask off the key.
		cmd := w.sh(launcher{w.dropIn}, sound, "true")
		cmd.Env = append(cmd.Env, "RECEIPT_STATE="+w.home+"/other")
		if w.ok(cmd); w.count() != 6 {
			w.Error("the environment moved the state")
		}
	})
}

func TestDropInAnswersWithBrokenState(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.must(os.Chmod(w.state+"/receipt.key", 0o644))
		if got := w.finish(w.sh(launcher{w.dropIn}, sound, "true")); got != (ending{}) {
			w.Errorf("the drop-in warned: %+v", got)
		}
		w.expect(w.sh(w.run(), sound, "true"), 0, "other users can read the private key")

		w.must(os.Remove(w.state + "/receipt.key"))
		w.expect(w.sh(launcher{w.dropIn}, sound, "echo ran"), 125, "receipt.key is missing")
		w.expect(w.sh(w.run(), sound, "echo ran"), 125, "receipt.key is missing")
		w.configure("on_error: run")
		if got := w.finish(w.sh(launcher{w.dropIn}, sound, "echo ran")); got != (ending{Stdout: "ran\n"}) || w.count() != 2 {
			w.Errorf("with on_error: run: %+v", got)
		}

		w.configure("labls: {}")
		w.expect(w.sh(launcher{w.dropIn}, sound, "true"), 125, `config.yaml: line 1: unknown key "labls": did you mean labels?`)
		w.must(os.RemoveAll(w.state))
		w.expect(w.sh(launcher{w.dropIn}, sound, "true"), 125, "`receipt install` sets it up")
		for _, args := range [][]string{{"--version"}, {"--help"}, {"--unshare-all", "--help"}, {}} {
			want, got := w.finish(w.command(append(w.bare(), args...)...)), w.finish(w.command(append([]string{w.dropIn}, args...)...))
			got.Stdout, got.Stderr = strings.ReplaceAll(got.Stdout, w.dropIn, w.bare()[0]), strings.ReplaceAll(got.Stderr, w.dropIn, w.bare()[0])
			if diff := cmp.Diff(want, got); diff != "" {
				w.Errorf("%v: %s", args, diff)
			}
		}
		if exists(w.state)() {
			w.Error("the drop-in created state")
		}
	})
}

func TestNested(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		// Root needs a capability to map itself in a further user namespace.
		const outer = sound + "--unshare-user --uid 1000 --gid 1000"
		inner := w.dropIn + " --ro-bind / / echo inner"
		if got := w.finish(w.sh(launcher{w.dropIn}, outer, inner)); got != (ending{Stdout: "inner\n"}) || w.count() != 1 {
			w.Errorf("%+v, and %d receipts", got, w.count())
		}
		w.expect(w.sh(w.run(), outer, strings.Join(w.run(), " ")+" --ro-bind / / true"), 125, "inside a sandbox that has its own receipt")
		w.expect(w.sh(w.run(), outer+" --tmpfs /tmp", strings.Join(w.run("--state", "/tmp/s"), " ")+" --ro-bind / / echo inner"), 0, "inner")
		w.configure("nested: refuse")
		w.expect(w.sh(launcher{w.dropIn}, outer, inner), 125, "nested: refuse")
		w.ok(w.verifyLast())
	})
}

func TestConfiguration(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.configure("labels: {team: red, n: 1}\nreveal_env: [GO*]\nwatch: ['~/notes', '${workspace}/x']\nlog: false\ntrace: true\n")
		cmd := w.sh(launcher{w.dropIn}, sound+"--setenv GOOS plan9", "true")
		cmd.Env = append(cmd.Env, "GITLAB_CI=true", "CI_COMMIT_SHA=abc", "CI_JOB_ID=7")
		w.ok(cmd)
		e := w.last()
		if diff := cmp.Diff(map[string]string{"team": "red", "n": "1", "commit": "abc", "attempt": "7"}, e.Labels); diff != "" {
			w.Error(diff)
		}
		watched := slices.Contains(e.Watch, w.home+"/notes") && slices.Contains(e.Watch, w.project+"/x")
		b, err := w.store().Read(1)
		w.must(err)
		if e.Sandbox.Env["GOOS"] != "plan9" || !watched || e.Trace == nil || len(b.LogEntries) > 0 {
			w.Errorf("env %v, watch %v, trace %v, %d proofs", e.Sandbox.Env, e.Watch, e.Trace, len(b.LogEntries))
		}
		w.ok(w.sh(w.run("--label", "team=blue,green"), sound, "true"))
		if got := w.last().Labels; got["team"] != "blue,green" || got["n"] != "1" {
			w.Errorf("with a flag, the labels are %v", got)
		}

		// on_error is about receipts, and never overrides a profile.
		w.configure("")
		w.ok(w.sh(w.run("-o", "run.json"), sound, "true"))
		w.ok(w.receipt("profile", "learn", "run.json", "-o", w.state+"/good.yaml"))
		w.configure("profile: good.yaml\non_error: run\n")
		w.ok(w.sh(launcher{w.dropIn}, sound, "true"))
		if got := w.expect(w.sh(launcher{w.dropIn}, sound+"--share-net", "echo ran"), 125, "network"); got.Stdout != "" || w.last().Outcome.Kind != receipt.Exited {
			w.Errorf("the refused run printed %q", got.Stdout)
		}
	})
}

func TestInstall(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		dir := filepath.Dir(w.dropIn)
		again := w.receipt("install", dir)
		again.Env = append(again.Env, w.onPath())
		if got := w.ok(again); got != "export PATH="+dir+":\"$PATH\"\n" {
			w.Errorf("install printed %q", got)
		}
		w.ok(w.sh(launcher{w.dropIn}, sound, "true"))
		w.ok(w.receipt("install", "--undo", dir))
		if exists(w.dropIn)() || w.count() != 1 {
			w.Error("undoing left the drop-in, or took the receipts")
		}
		w.expect(w.receipt("install", "--undo", dir), 2, "no drop-in")

		for _, place := range []string{"cp", "ln -s"} {
			w.ok(w.command("sh", "-c", "rm -f $1; "+place+" $0 $1", w.bare()[0], w.dropIn))
			w.expect(w.receipt("install", dir), 2, "was not put there by `receipt install`")
			w.expect(w.receipt("install", "--undo", dir), 2, "so it stays")
			w.ok(w.command("cmp", w.dropIn, w.bare()[0]))
		}
	})
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.expect(w.receipt("doctor"), 0, "full, by ptrace")
		w.expect(w.command(append(w.untraceable()[:8:8], "doctor")...), 0, "partial, by --block-fd")
		w.must(os.Chmod(w.state+"/receipt.key", 0o640))
		w.expect(w.receipt("doctor"), 0, "chmod 600")

		examine := func(dir, caller string, status int, says string) {
			w.Helper()
			cmd := w.receipt("doctor", "--", "sh", "-c", caller)
			cmd.Dir, cmd.Env = dir, append(cmd.Env, w.onPath())
			w.expect(cmd, status, says)
		}
		w.expect(w.receipt("doctor", "--", "sh", "-c", "bwrap "+sound+"true"), 1, "which is not the drop-in")
		examine(w.project, "bwrap "+sound+"true", 0, "1 receipt appeared")
		examine(w.project, "bwrap "+sound+"/no/such || true", 1, "its command did not start")
		examine(w.project, w.bare()[0]+" "+sound+"true", 1, "did not call the bwrap on PATH")
		examine(w.project, "false", 1, "the caller failed")
		examine("/", "true", 1, "beneath the working directory")
		w.configure("nested: maybe")
		examine(w.project, "bwrap "+sound+"true", 1, "nested takes run or refuse")
	})
}

func TestConfiguredKeyIsTheUsualOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.ok(w.receipt("keygen", "-o", "team.key"))
	w.configure("key: " + w.project + "/team.key")
	w.expect(w.receipt("key"), 0, w.ok(w.receipt("key", "--key", "team.pub")))
	w.ok(w.sh(w.run("-o", "run.json"), sound, "true"))
	w.ok(w.receipt("profile", "learn", "run.json", "-o", "good.yaml"))
	w.ok(w.receipt("verify", "run.json", "--profile", "good.yaml"))
}

func TestDoctorFailsWhereARunWould(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		both := func(around []string, says string) {
			w.Helper()
			w.expect(w.sh(slices.Concat(around, w.run()), sound, "true"), 125, says)
			w.expect(w.command(slices.Concat(around, w.receipt("doctor").Args)...), 1, says)
		}
		host := append(w.bare(), "--dev-bind", "/", "/")
		both(slices.Concat(host, []string{"--ro-bind", w.state, w.state}), "read-only file system")
		both(slices.Concat(host, []string{"--size", "4096", "--tmpfs", w.state + "/receipts",
			"sh", "-c", `head -c 4096 /dev/zero >"$0/receipts/filler" && exec "$@"`, w.state}), "no space left")
		w.configure("profile: gone.yaml")
		both(nil, "cannot read the profile")
		w.configure("seal_key: gone.key")
		both(nil, "cannot read the key")
	})
}
