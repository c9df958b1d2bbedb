//go:build interop

package main

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/enginetest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A byHand is a runtime that is called with no engine, on the bundle in $DIR.
type byHand struct {
	*world
	bare, dropIn string
}

// bundle writes the runtime's own example, with a script for its command and a change in jq's words.
func (r byHand) bundle(t *testing.T, script, change string) {
	t.Helper()
	sandboxtest.WriteFile(t, r.Dir+"/script", script)
	sandboxtest.WriteFile(t, r.Dir+"/change", `.process.terminal = false | .process.args = ["sh", "-c", $script] | .linux.cgroupsPath = $cgroup |
		.process.capabilities = {} | .linux.namespaces -= [{type: "cgroup"}] | `+change)
	r.Must(t, fmt.Sprintf(`rm -f config.json; %s spec; jq --rawfile script script --arg cgroup %s/c -f change config.json >new; mv new config.json`, r.bare, r.Cgroup()))
}

// bind is the change that adds a bind mount.
func bind(source, dest, mode string) string {
	return fmt.Sprintf(`.mounts += [{destination: %q, type: "bind", source: %q, options: ["rbind", %q]}]`, dest, source, mode)
}

func TestInteropRuntimes(t *testing.T) {
	w := newWorld(t, "state")
	for _, name := range []string{"runc", "crun"} {
		r := byHand{w, name, w.root.bin + "/" + name}
		for title, test := range map[string]func(*testing.T){
			"transparent": r.testTransparent, "signal": r.testSignal, "recorded first": r.testRecordedFirst, "changed bundle": r.testChangedBundle,
			"foreign": r.testForeign, "hooks": r.testHooks, "settings": r.testSettings, "restore": r.testRestore, "store lost": r.testStoreLost,
			"copied key": r.testCopiedKey, "start unrecorded": r.testStartUnrecorded, "stray key": r.testStrayKey,
			"changed source": r.testChangedSource, "shared root": r.testSharedRoot, "stale sockets": r.testStaleSockets,
			"passed sockets": r.testPassedSockets, "ended early": r.testEndedEarly, "not created": r.testNotCreated,
			"noted": r.testNoted, "namesake": r.testNamesake, "started already": r.testStartedAlready, "paused": r.testPaused,
			"other children": r.testOtherChildren, "piped pid": r.testPipedPID,
		} {
			t.Run(name+"/"+title, test)
		}
	}
	if left := w.Must(t, "ls /run/receipt-oci"); left != "" {
		t.Errorf("bundles outlast their containers:\n%s", left)
	}
	t.Run("install", func(t *testing.T) {
		// With the drop-ins first on PATH, it must still find the real ones.
		said := w.Must(t, `PATH=$DIR/root-bin:$PATH receipt install --oci second --state state 2>&1; second/crun --version; receipt install --oci --undo second; rmdir second`)
		if strings.Contains(said, "root-bin") || !strings.Contains(said, `runtime = "`+w.Dir+`/second/crun"`) || !strings.Contains(said, "crun version") {
			t.Errorf("install said:\n%s", said)
		}
		w.mustRefuse(t, `mkdir third; cp "$(command -v crun)" third/runc; receipt install --oci third --state state`, "so it stays")
		w.mustRefuse(t, w.user.bin+"/runc run c", "another user's")
	})
}

func (r byHand) testTransparent(t *testing.T) {
	r.bundle(t, `cat; cat <&3; echo err >&2; ls /proc/self/fd; env | sort; grep -E '^(Sig[BI]|Tracer)' /proc/$$/status; exit 7`, ".")
	for _, call := range []string{"--version", "run --help", "list", "run --preserve-fds 1 c 3<script 4<script"} {
		if got, want := r.Try("echo in | "+r.dropIn+" "+call), r.Try("echo in | "+r.bare+" "+call); got != want {
			t.Errorf("%s: got %+v, and from the bare runtime %+v", call, got, want)
		}
	}
	e := r.root.last(t)
	if e.Outcome.Kind != receipt.Started || len(e.Sandbox.Descriptors) != 1 || len(e.Observation.Exec.Descriptors) != 1 || e.Observation.Exec.EnvDiffers != 0 {
		t.Errorf("%s, with the descriptors %v, and observed as %+v", e.Outcome, e.Sandbox.Descriptors, e.Observation.Exec)
	}
	if want := strings.Fields(r.Must(t, `sha256sum "$(command -v `+r.bare+`)"`))[0]; e.Bwrap.Digest.Hex() != want {
		t.Errorf("the runtime's digest is %s, want %s", e.Bwrap.Digest, want)
	}
	r.bundle(t, "", `.process.args = ["/missing"]`)
	if got, want := r.Try(r.dropIn+" run c"), r.Try(r.bare+" run c"); got.Status != want.Status || r.root.last(t).Outcome.Kind != receipt.NotStarted {
		t.Errorf("a missing program: got %+v and %s, and from the bare runtime %+v", got, r.root.last(t).Outcome, want)
	}
}

func (r byHand) testSignal(t *testing.T) {
	r.bundle(t, `trap 'echo caught; exit 3' TERM; touch /scratch/ready; while :; do sleep 0.05; done`, bind("scratch", "/scratch", "rw"))
	got := r.Try(`rm -f scratch/*; ` + r.dropIn + ` run c & until [ -e scratch/ready ]; do kill -0 $!; sleep 0.05; done; kill $!; wait $!`)
	if want := (enginetest.Ending{Stdout: "caught\n", Status: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// A hook stands outside the container, and runs before its command.
func (r byHand) testRecordedFirst(t *testing.T) {
	r.bundle(t, "true", `.hooks.prestart = [{path: "/bin/sh", args: ["sh", "-c", "cat >/dev/null; ls \(env.DIR)/state/receipts >\(env.DIR)/listed"]}]`)
	r.Must(t, r.dropIn+" run c")
	if name := r.root.open(t).Path(r.root.count(t)); !strings.Contains(r.Must(t, "cat listed"), path.Base(name)) {
		t.Error("the receipt was not in the store before the runtime began")
	}
}

func (r byHand) testChangedBundle(t *testing.T) {
	r.bundle(t, "sleep 600", `.process.env += ["WHICH=first"]`)
	r.Must(t, r.dropIn+" create c >/dev/null 2>&1")
	defer r.Must(t, r.dropIn+" delete --force c")
	r.bundle(t, "sleep 600", `.process.env += ["WHICH=second", "EXTRA=1"] | .root.readonly = false`)
	r.mustRefuse(t, r.dropIn+" create c", "exists")
	r.Must(t, r.dropIn+" start c")
	r.mustRefuse(t, r.dropIn+" start c", "running")
	if got := r.Must(t, r.dropIn+` exec -e ADDED=yes -u 7:8 --cwd /tmp c sh -c 'echo $WHICH $ADDED $(id -u) $(id -g) $PWD'`); got != "first yes 7 8 /tmp\n" {
		t.Errorf("the exec printed %q", got)
	}
	e := r.root.last(t)
	if names := strings.Join(e.Sandbox.EnvNames(), " "); !e.Sandbox.Container.Root.ReadOnly || names != "ADDED PATH TERM WHICH" || *e.Sandbox.UID != 7 {
		t.Errorf("the receipt has the root %+v and the variables %s", e.Sandbox.Container.Root, names)
	}
}

func (r byHand) testForeign(t *testing.T) {
	r.bundle(t, "echo RAN", ".")
	r.mustRefuse(t, r.dropIn+" run --new-option c", "new-option")
	r.mustRefuse(t, r.dropIn+" launch c", "launch")
	r.Must(t, r.bare+" create c >/dev/null 2>&1")
	defer r.Must(t, r.dropIn+" delete --force c")
	r.mustRefuse(t, r.dropIn+" start c", "not made through this drop-in")
	r.mustRefuse(t, r.dropIn+" exec c echo RAN", "not made through this drop-in")
}

// A hook reads its input, since crun 1.8.1 fails if one ends before that is written.
func (r byHand) testHooks(t *testing.T) {
	r.bundle(t, "exit 7", `.process.cwd = "/workspace" |
		.hooks = ([("prestart", "createContainer", "startContainer", "poststart") | {(.): [{path: "/bin/env", args: ["env", "/bin/cat"], env: ["HOOK=1"]}]}] | add)`)
	if got := r.Try(r.dropIn + " run c"); got.Status != 7 {
		t.Fatalf("got %+v", got)
	}
	if seen := r.root.last(t).Observation.Exec; seen.Cwd != "/workspace" || seen.EnvDiffers != 0 {
		t.Errorf("a hook was taken for the command: %+v", seen)
	}
}

func (r byHand) testSettings(t *testing.T) {
	defer r.Must(t, "rm state/config.yaml")
	r.bundle(t, "cat /workspace/.ssh/id_ed25519; echo RAN", bind("home", "/workspace", "ro"))
	r.Must(t, `printf 'hide: ["${home}/.ssh"]\nlabels: {team: blue}\n' >state/config.yaml`)
	if got := r.Must(t, r.dropIn+" run c"); got != "RAN\n" || r.root.last(t).Labels["team"] != "blue" {
		t.Errorf("got %q, and the labels %v", got, r.root.last(t).Labels)
	}
	r.Must(t, `echo "profile: $DIR/rules.yaml" >state/config.yaml`)
	r.mustRefuse(t, r.dropIn+" run c", "would fail it")
	// What is not understood must not keep the key from being masked.
	r.Must(t, ": >state/config.yaml")
	for _, mount := range []string{bind(".", "/workspace", "ro"), bind("state/receipts", "/scratch", "ro")} {
		r.bundle(t, "cat /workspace/state/receipt.key; ls /scratch; echo RAN", mount+" | .linux.novel = 1")
		if got := r.Must(t, r.dropIn+" run c"); got != "RAN\n" {
			t.Errorf("got %q", got)
		}
		r.mustFail(t, r.root, "novel")
	}
}

// The tmpfs covers the key's mount, so there is nothing left to mask.
func (r byHand) testCopiedKey(t *testing.T) {
	r.bundle(t, "cat /tmp/k/receipt.key; echo RAN", bind("state", "/tmp/k", "ro")+
		` | .mounts += [{destination: "/tmp", type: "tmpfs", source: "tmpfs", options: ["tmpcopyup"]}]`)
	if got := r.Must(t, r.bare+" run c"); !strings.Contains(got, "PRIVATE KEY") {
		t.Errorf("with the bare runtime, the key is not read: %q", got)
	}
	r.mustRefuse(t, r.dropIn+" run c", "starts with a copy")
}

// The key's mount is in a place where the configuration does not have it.
func (r byHand) testStrayKey(t *testing.T) {
	stray := map[string]string{"own mounts again": bind("state", "/scratch", "ro") + " | " + bind("rootfs/scratch", "/workspace", "ro")}
	if r.bare == "runc" {
		stray["runc takes off"] = bind("state", r.Dir+"/rootfs/workspace", "ro")
	}
	for cause, change := range stray {
		r.bundle(t, "cat /workspace/receipt.key; echo RAN", change)
		if got := r.Must(t, r.bare+" run c"); !strings.Contains(got, "PRIVATE KEY") {
			t.Errorf("with the bare runtime, the key is not read: %q", got)
		}
		r.mustRefuse(t, r.dropIn+" run c", cause)
	}
}

// A source leads to a key or a hidden path when it is mounted, and not when it is resolved.
func (r byHand) testChangedSource(t *testing.T) {
	defer r.Must(t, "rm state/config.yaml link")
	r.Must(t, `echo "hide: [$DIR/home/.ssh]" >state/config.yaml`)
	r.bundle(t, "touch /scratch/command", bind("scratch", "/scratch", "rw")+" | "+bind("link", "/workspace", "ro"))
	for target, cause := range map[string]string{"state": "forge receipts", "state/log": "forge receipts", "home": "config.yaml hides"} {
		// To change the link at just that time, the runtime creates the container again from the private bundle.
		r.Must(t, fmt.Sprintf(`rm -f scratch/*; ln -sfn scratch link; %[1]s create c >/dev/null 2>&1
			bundle=$(%[2]s state c | jq -r .bundle); %[2]s delete --force c
			ln -sfn %[3]s link; %[2]s create --bundle "$bundle" c >/dev/null 2>&1; ln -sfn scratch link`, r.dropIn, r.bare, target))
		r.mustRefuse(t, r.dropIn+" start c", cause)
		if ran := r.Must(t, r.dropIn+" delete --force c; ls scratch"); ran != "" || r.root.last(t).Outcome.Kind != receipt.NotStarted {
			t.Errorf("with %s, this ran: %q, and the receipt says %s", target, ran, r.root.last(t).Outcome)
		}
	}
}

func (r byHand) testSharedRoot(t *testing.T) {
	r.bundle(t, "echo RAN", bind("state", "/workspace", "ro")+` | .linux.rootfsPropagation = "rshared"`)
	r.mustRefuse(t, r.dropIn+" run c", "could spread to the host")
}

// LISTEN_FDS is meant for the process that LISTEN_PID names.
func (r byHand) testStaleSockets(t *testing.T) {
	r.bundle(t, "cat <&3 || echo closed", ".")
	if got := r.Must(t, "LISTEN_FDS=1 LISTEN_PID=1 "+r.dropIn+" run c 3<state/receipt.key"); got != "closed\n" {
		t.Errorf("got %q", got)
	}
}

func (r byHand) testPassedSockets(t *testing.T) {
	r.bundle(t, "cat <&3 >/scratch/new; mv /scratch/new /scratch/got", bind("scratch", "/scratch", "rw"))
	got := r.Must(t, fmt.Sprintf(`rm -f scratch/*; echo passed | sh -c 'LISTEN_FDS=1 LISTEN_PID=$$ exec %[1]s create c 3<&0 >/dev/null 2>&1'
		%[1]s start c; timeout 60 sh -c 'until [ -e scratch/got ]; do sleep 0.05; done'; %[1]s delete --force c; cat scratch/got`, r.dropIn))
	if e := r.root.last(t); got != "passed\n" || e.Outcome.Kind != receipt.Started || len(e.Sandbox.Descriptors) != 1 {
		t.Errorf("got %q, and a receipt that is %s with the descriptors %v", got, e.Outcome, e.Sandbox.Descriptors)
	}
}

// What `create` noted of a container does not pass to the next with that id.
func (r byHand) testEndedEarly(t *testing.T) {
	r.bundle(t, "echo RAN", ".")
	r.Must(t, fmt.Sprintf("%[1]s create c >/dev/null 2>&1; %[2]s delete --force c; %[2]s create c >/dev/null 2>&1", r.dropIn, r.bare))
	defer r.Must(t, r.dropIn+" delete --force c")
	r.mustRefuse(t, r.dropIn+" start c", "not made through this drop-in")
}

// An ordinary `start` does not ask for the container's state, which is slow.
func (r byHand) testNoted(t *testing.T) {
	r.bundle(t, "true", ".")
	r.Must(t, r.dropIn+" create c >/dev/null 2>&1")
	defer r.Must(t, r.dropIn+" delete --force c")
	// Only `state` would tell of the bundle's former name.
	r.Must(t, `for b in /run/receipt-oci/*; do mv "$b" "$b-moved"; done; `+r.dropIn+" start c")
	if got := r.root.last(t).Outcome.Kind; got != receipt.Started {
		t.Errorf("the receipt says %s", got)
	}
}

// An id is unique only within one state directory of one runtime.
func (r byHand) testNamesake(t *testing.T) {
	// One container is made by the command ours, and its namesake by the bare runtime with those options.
	type pair struct{ ours, options string }
	other := map[string]string{"runc": "crun", "crun": "runc"}[r.bare]
	pairs := []pair{
		{r.root.bin + "/" + other, ""},
		{"env -C scratch " + r.dropIn + " --root states", " --root states"},
	}
	if r.bare == "crun" {
		pairs = append(pairs, pair{"XDG_RUNTIME_DIR=$DIR/scratch " + r.dropIn, ""})
	}
	for _, p := range pairs {
		bare, dropIn := r.bare+p.options, r.dropIn+p.options
		r.bundle(t, "true", `.linux.cgroupsPath += "-ours"`)
		r.Must(t, p.ours+` create --bundle "$DIR" c >/dev/null 2>&1`)
		r.bundle(t, "true", ".")
		r.Must(t, bare+" create c >/dev/null 2>&1")
		r.mustRefuse(t, "timeout -s KILL 10 "+dropIn+" start c", "not made through this drop-in")
		r.Must(t, fmt.Sprintf("%s delete --force c; %s delete --force c; rm -rf scratch/* states", bare, p.ours))
	}
}

// mustNotStart checks that `start` refuses a container, leaves it in that state, and signs nothing.
func (r byHand) mustNotStart(t *testing.T, status string) {
	t.Helper()
	before := r.root.count(t)
	r.mustRefuse(t, "timeout -s KILL 10 "+r.dropIn+" start c", "that is "+status)
	if got := r.Must(t, r.bare+" state c | jq -j .status"); got != status || r.root.count(t) != before {
		t.Errorf("the container is %s, and has %d receipts", got, r.root.count(t)-before)
	}
}

func (r byHand) testStartedAlready(t *testing.T) {
	r.bundle(t, "touch /scratch/ready; sleep 600", bind("scratch", "/scratch", "rw"))
	r.Must(t, "rm -f scratch/*; "+r.dropIn+" create c >/dev/null 2>&1")
	defer r.Must(t, r.dropIn+" delete --force c")
	r.Must(t, r.bare+" start c; timeout 60 sh -c 'until [ -e scratch/ready ]; do sleep 0.05; done'")
	r.mustNotStart(t, "running")
}

func (r byHand) testPaused(t *testing.T) {
	r.bundle(t, "true", ".")
	r.Must(t, fmt.Sprintf("%[1]s create c >/dev/null 2>&1; %[1]s pause c", r.dropIn))
	defer r.Must(t, r.dropIn+" delete --force c")
	if r.bare == "runc" {
		r.mustNotStart(t, "paused")
		r.Must(t, fmt.Sprintf("%[1]s resume c; %[1]s start c", r.dropIn))
	} else {
		// crun calls it created until it is started.
		r.Must(t, fmt.Sprintf(`timeout -s KILL 60 %[1]s start c & until crun state c | grep -q paused; do kill -0 $!; sleep 0.05; done
			%[1]s resume c; wait $!`, r.dropIn))
	}
	if got := r.root.last(t).Outcome.Kind; got != receipt.Started {
		t.Errorf("the receipt says %s", got)
	}
}

// With `> >(tee log)`, a shell leaves its command a child that ends only after it.
func (r byHand) testOtherChildren(t *testing.T) {
	r.bundle(t, "true", ".")
	defer r.Try(r.dropIn + " delete --force c")
	for _, call := range []string{"run c", "create c", "start c", "delete --force c"} {
		if got := r.Try("timeout -s KILL 10 bash -c 'exec " + r.dropIn + " " + call + " > >(cat)' >/dev/null 2>&1"); got.Status != 0 {
			t.Errorf("%s: exit %d", call, got.Status)
		}
	}
}

// crun writes to the file that it is given, where runc puts another in its place.
func (r byHand) testPipedPID(t *testing.T) {
	r.bundle(t, "true", ".")
	defer r.Must(t, r.dropIn+" delete --force c; rm pid")
	r.Must(t, "mkfifo pid; exec 3<>pid; timeout -s KILL 10 "+r.dropIn+" create --pid-file pid c >/dev/null 2>&1 3>&-; "+r.dropIn+" start c")
	if got := r.root.last(t).Outcome.Kind; got != receipt.Started {
		t.Errorf("the receipt says %s", got)
	}
}

// The private copy holds the values of variables, and no engine need delete what was never made.
func (r byHand) testNotCreated(t *testing.T) {
	r.bundle(t, "true", bind("missing", "/scratch", "ro"))
	got, want := r.Try(r.dropIn+" create c"), r.Try(r.bare+" create c")
	if left := r.Must(t, "ls /run/receipt-oci"); got.Status == 0 || got.Status != want.Status || left != "" {
		t.Errorf("got %+v, and from the bare runtime %+v, and this is left: %s", got, want, left)
	}
}

// There is no checkpoint, so the runtime fails. It has a receipt before it is asked.
func (r byHand) testRestore(t *testing.T) {
	r.bundle(t, "true", ".")
	before := r.root.count(t)
	r.Try(r.dropIn + " restore --image-path scratch c")
	if e := r.root.last(t); e.Sequence != before+1 || e.Outcome.Kind != receipt.Unfinished || e.Observation.Method != receipt.NotObserved {
		t.Errorf("run %d is %s, and observed by %s", e.Sequence, e.Outcome, e.Observation.Method)
	}
	r.mustFail(t, r.root, "flag restore")
}

// A hook takes the store away once the unfinished receipt is in it, so only the final one fails.
func (r byHand) testStoreLost(t *testing.T) {
	r.bundle(t, "echo RAN", `.hooks.prestart = [{path: "/bin/sh", args: ["sh", "-c", "cat >/dev/null; mv \(env.DIR)/state \(env.DIR)/moved"]}]`)
	defer r.Must(t, "mv moved state")
	r.mustRefuse(t, r.dropIn+" run c", "no receipt could be written")
}

// The store fails between `create` and `start`. Neither the command nor a hook may run.
func (r byHand) testStartUnrecorded(t *testing.T) {
	for _, change := range []string{".", `.hooks.startContainer = [{path: "/bin/touch", args: ["touch", "/scratch/hook"]}]`} {
		r.bundle(t, "touch /scratch/command", bind("scratch", "/scratch", "rw")+" | "+change)
		r.Must(t, "rm -f scratch/*; "+r.dropIn+" create c >/dev/null 2>&1; mkdir -p state/receipts; mv state/receipts moved; touch state/receipts")
		r.mustRefuse(t, r.dropIn+" start c", "no receipt could be written")
		// Without --force, only a container that is not running can be deleted.
		if ran := r.Must(t, "rm state/receipts; mv moved state/receipts; "+r.dropIn+" delete c; ls scratch"); ran != "" {
			t.Errorf("without a receipt, this ran: %s", ran)
		}
	}
}
