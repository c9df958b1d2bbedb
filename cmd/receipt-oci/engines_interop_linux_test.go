//go:build interop

package main

import (
	"fmt"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/enginetest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// An engine is podman or Docker, with one runtime.
type engine struct {
	name string
	signer
	// cli is its command. bare and run begin a `run` without the drop-in, and with it.
	cli, bare, run string
}

func (w *world) engines(t *testing.T) (docker, podman engine, all []engine) {
	w.StartDocker("--add-runtime receipt=" + w.root.bin + "/runc")
	w.Must(t, "podman import -q image.tar image; "+enginetest.AsUser+"podman import -q image.tar image")
	under := func(name string, s signer, runtime, options string) engine {
		cli := s.as + "podman"
		return engine{name, s, cli, cli + " --runtime " + runtime + " run " + options, cli + " --runtime " + s.bin + "/" + runtime + " run " + options}
	}
	docker = engine{"docker", w.root, "docker", "docker run ", "docker run --runtime receipt "}
	parent := "--cgroup-parent " + w.Cgroup() + " "
	podman = under("podman-crun", w.root, "crun", parent)
	return docker, podman, []engine{
		docker, podman, under("podman-runc", w.root, "runc", parent), under("rootless-crun", w.user, "crun", ""), under("rootless-runc", w.user, "runc", ""),
	}
}

func TestInteropEngines(t *testing.T) {
	w := newWorld(t, "root/state")
	docker, podman, all := w.engines(t)
	rootless := all[len(all)-1]
	t.Run("both kinds together", func(t *testing.T) { w.testTogether(t, rootless) })
	for _, e := range all {
		t.Run(e.name, func(t *testing.T) {
			t.Run("recipe", func(t *testing.T) { w.testRecipe(t, e) })
			t.Run("exec", func(t *testing.T) { w.testExec(t, e) })
			t.Run("key", func(t *testing.T) { w.testKey(t, e) })
		})
	}
	t.Run("weakenings", func(t *testing.T) { w.testWeakenings(t, docker, podman) })
	t.Run("user namespace", func(t *testing.T) {
		w.Must(t, rootless.run+"--rm --userns keep-id "+recipe+" image true")
		w.mustPass(t, w.user)
		w.Must(t, podman.run+"--rm --uidmap 0:300000:65536 "+recipe+" image true")
		if _, output := w.verify(t, w.root); strings.Contains(output, "contradicts") || w.root.last(t).Outcome.Kind != receipt.Started {
			t.Errorf("the container is not as declared: %s", output)
		}
	})
	t.Run("mask out of the runtime's reach", func(t *testing.T) {
		// With a group that is not mapped, only its owner may enter, and crun is not the owner.
		w.Must(t, "chgrp 4242 home/.local/state; chmod 700 home/.local/state")
		defer w.Must(t, "chgrp user home/.local/state")
		crun := all[len(all)-2]
		w.mustRefuse(t, crun.run+`--rm --network none --userns keep-id -v "$DIR/home":/h:ro image echo RAN`, "/h/.local/state/receipt with no mask")
		if got := crun.last(t).Outcome.Kind; got != receipt.NotStarted {
			t.Errorf("the receipt says %s", got)
		}
	})
	t.Run("storage in a hidden directory", func(t *testing.T) {
		w.Must(t, `echo 'hide: ["${home}/.local/share"]' >`+w.user.state+"/config.yaml")
		defer w.Must(t, "rm "+w.user.state+"/config.yaml")
		w.Must(t, rootless.run+"--rm "+recipe+" image touch /dev/shm/f")
		w.mustPass(t, w.user)
	})
	t.Run("home without a workspace", func(t *testing.T) {
		w.Must(t, docker.run+`--rm --network none -v "$DIR/home/.ssh":/keys:ro image true`)
		w.mustFail(t, w.root, "hidden, subject $DIR/home/.ssh")
	})
	t.Run("update", func(t *testing.T) {
		w.Must(t, docker.run+"-d --name updated --pids-limit 50 "+recipe+" image sleep 600")
		defer w.Must(t, "docker rm -f updated")
		w.mustPass(t, w.root)
		for _, script := range []string{"docker update --pids-limit 5000 updated", "docker exec updated true"} {
			w.Must(t, script)
			w.mustFail(t, w.root, "flag update")
		}
	})
	if left := w.Must(t, "find /run -path '*/receipt-oci/*' ! -name '.digest-*'"); left != "" {
		t.Errorf("bundles outlast their containers:\n%s", left)
	}
}

// testTogether needs a store that is still empty.
func (w *world) testTogether(t *testing.T, e engine) {
	w.Must(t, e.as+"receipt run --seccomp default -- "+twin+" true")
	w.Must(t, e.run+"--rm "+recipe+" image true")
	audit := e.as + "receipt export -o scratch/all.zip; receipt verify scratch/all.zip --profile rules.yaml --key " + e.state + "/receipt.pub"
	if got := w.Must(t, audit); !strings.HasPrefix(got, "PASS  2 receipts") {
		t.Errorf("the recipe and its twin: %s", got)
	}
	if list := w.Must(t, "receipt list scratch/all.zip"); !strings.Contains(list, "exited 0") || !strings.Contains(list, "started") {
		t.Errorf("the list lacks one kind:\n%s", list)
	}
	w.Must(t, "rm scratch/all.zip; "+e.run+"--rm "+recipe+" -e API_TOKEN=x image true")
	got := w.Try(audit + " --format html -o report.html")
	if got.Status != 1 || !strings.HasPrefix(got.Stdout, "FAIL  3 receipts: 1 ") || !strings.Contains(w.Must(t, "cat report.html"), "API_TOKEN") {
		t.Errorf("with a weaker container, got %+v", got)
	}
}

func (w *world) testRecipe(t *testing.T, e engine) {
	before := e.count(t)
	const job = ` -e ONE=sealed-value -e TWO=2 image sh -c 'cat; echo err >&2; ls /proc/self/fd; grep -E "^(Sig[BI]|Tracer)" /proc/$$/status; ulimit -n; exit 7' sealed-argument`
	feed := func(run string) enginetest.Ending { return w.Try("echo in | " + run + "--rm -i " + recipe + job) }
	if got, want := feed(e.run), feed(e.bare); got != want || got.Status != 7 {
		t.Fatalf("got %+v, and with the bare runtime %+v", got, want)
	}
	w.mustPass(t, e.signer)
	first := e.last(t)
	if first.Sequence != before+1 || first.Outcome.Kind != receipt.Started || first.Observation.Method != receipt.ByPtrace {
		t.Errorf("after run %d, got run %d, %s, and observed by %s", before, first.Sequence, first.Outcome, first.Observation.Method)
	}
	if first.User.Home != w.Dir+"/home" || (first.User.UID == 0) != (e.as == "") {
		t.Errorf("the receipt is of %+v", first.User)
	}
	payload := w.Must(t, "jq -r .dsseEnvelope.payload "+e.open(t).Path(first.Sequence)+" | base64 -d")
	if strings.Contains(payload, "sealed-value") || strings.Contains(payload, "sealed-argument") || !strings.Contains(payload, `"ONE"`) {
		t.Errorf("values or arguments are not sealed: %s", payload)
	}
	w.Must(t, e.run+"--rm "+recipe+" -e TWO=2 -e ONE=sealed-value image true")
	if again := e.last(t).Hash; again != first.Hash {
		t.Errorf("the same container hashes to %s and %s", first.Hash, again)
	}
	if got := w.Must(t, e.run+"--rm -t "+recipe+" image tty"); got != "/dev/pts/0\r\n" {
		t.Errorf("with -t, the terminal is %q", got)
	}
	w.mustPass(t, e.signer)
}

func (w *world) testExec(t *testing.T, e engine) {
	w.Must(t, e.run+"-d --name joined --stop-signal KILL "+recipe+" image sleep 600")
	defer w.Must(t, e.cli+" rm -f joined")
	first := e.last(t)
	// Nothing names the drop-in from here on: the engine remembers it.
	got := w.Try("echo in | " + e.cli + " exec -i joined sh -c 'cat; echo err >&2; exit 7'")
	if want := (enginetest.Ending{Stdout: "in\n", Stderr: "err\n", Status: 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if joined := e.last(t); joined.Sequence != first.Sequence+1 || joined.Session != first.Session || joined.Command.Program != "sh" {
		t.Errorf("the exec's receipt is number %d, of %q in %v", joined.Sequence, joined.Command.Program, joined.Session)
	}
	w.mustPass(t, e.signer)
	if got := w.Must(t, e.cli+" exec -t joined tty"); !strings.HasPrefix(got, "/dev/pts/") {
		t.Errorf("with -t, the terminal is %q", got)
	}
	w.mustPass(t, e.signer)
	w.Must(t, e.cli+" exec -e API_TOKEN=x joined true")
	w.mustFail(t, e.signer, "API_TOKEN")
	if got := w.Try(e.cli + " exec joined /missing"); got.Status != 126 && got.Status != 127 || e.last(t).Outcome.Kind != receipt.NotStarted {
		t.Errorf("a missing program: got %+v, and a receipt that says %s", got, e.last(t).Outcome)
	}

	receipts := e.state + "/receipts"
	w.Must(t, fmt.Sprintf("mv %s %[1]s.away; touch %[1]s", receipts))
	w.mustRefuse(t, e.cli+" exec joined echo RAN", "receipt: ")
	w.mustRefuse(t, e.run+"--rm "+recipe+" image echo RAN", "receipt: ")
	w.Must(t, fmt.Sprintf("rm %s; mv %[1]s.away %[1]s", receipts))
}

func (w *world) testKey(t *testing.T, e engine) {
	key, err := os.ReadFile(e.state + "/receipt.key")
	if err != nil {
		t.Fatal(err)
	}
	job := `--rm --network none -v "$DIR":/host:ro image sh -c 'cat /host` + strings.TrimPrefix(e.state, w.Dir) + `/receipt.key; echo RAN'`
	if got := w.Must(t, e.bare+job); got != string(key)+"RAN\n" {
		t.Errorf("with the bare runtime, the key is not read: %q", got)
	}
	if got := w.Must(t, e.run+job); got != "RAN\n" {
		t.Errorf("the key is not masked: %q", got)
	}
	w.mustRefuse(t, e.run+`--rm --network none -v "$DIR":/host image echo RAN`, "forge receipts")
	w.mustRefuse(t, e.run+`--rm --network none -e "COPY=$(cat `+e.state+`/receipt.key)" image echo RAN`, "COPY holds the signing key, with which the command could forge receipts: do not give it with --env")
	runtimeDir := "/run"
	if e.signer == w.user {
		runtimeDir = "/run/user/$USER_ID"
	}
	// Its own bundle is there, at the least.
	if got := w.Must(t, e.run+"--rm --network none -v "+runtimeDir+":/r image ls -A /r/receipt-oci"); got != "" {
		t.Errorf("the private bundles are not masked: %q", got)
	}
	// A mount of the engine's storage brings along the container's other mounts.
	storage := "/var/lib"
	if e.signer == w.user {
		storage = w.Dir + "/home/.local/share"
	}
	w.mustRefuse(t, e.run+"--rm --network none -v "+e.state+":/a:ro -v "+storage+":/z/z:ro image echo RAN", "own mounts again")
	if e.cli == "docker" {
		return
	}
	above := path.Dir(e.state)
	if got := w.Must(t, e.bare+"--rm --network none -v "+above+":/o:O image cat /o/"+path.Base(e.state)+"/receipt.key"); got != string(key) {
		t.Errorf("with the bare runtime, the key is not read through an overlay: %q", got)
	}
	w.mustRefuse(t, e.run+"--rm --network none -v "+above+":/o:O image echo RAN", "overlay of "+above)
	w.mustRefuse(t, e.run+"--rm --network none --rootfs "+above+":O /bin/echo RAN", "overlay of "+above)
	w.Must(t, e.run+`--rm --network none -v "$DIR/home/project":/o:O image true`)
}
