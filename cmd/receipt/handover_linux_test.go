package main

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// An office is a directory in which root signs and another user audits.
type office struct {
	t   *testing.T
	dir string
}

func newOffice(t *testing.T) office {
	o := office{t, sandboxtest.Dir(t)}
	o.signer(`mkdir home project desk; cd project
		run() { receipt run --close-fds --preset strict "$@" -- true; }
		run -o ../first.json; run; receipt export -o ../desk/q1.zip
		cp -a ../home ../backup
		run; run; receipt export -o ../desk/q2.zip; receipt log checkpoint -o ../desk/kept.checkpoint
		receipt profile learn ../first.json -o ../desk/good.yaml
		rm -r ../home; mv ../backup ../home
		run; run; run; receipt export -o ../desk/rewritten.zip
		chmod -R a+rX ../desk; chmod 700 ../home`)
	return o
}

func (o office) signer(script string) {
	o.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = o.dir, []string{"HOME=" + o.dir + "/home", "PATH=" + sandboxtest.Binary("") + ":" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		o.t.Fatalf("%v\n%s", err, out)
	}
}

// auditor verifies with no network, no environment, and nowhere to write.
func (o office) auditor(args string, status int, want string) {
	o.t.Helper()
	cmd := exec.Command(sandboxtest.Binary("receipt"), strings.Fields("verify --profile good.yaml "+args)...)
	cmd.Dir, cmd.Env = o.dir+"/desk", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWNET,
		Credential: &syscall.Credential{Uid: sandboxtest.OrdinaryUID, Gid: sandboxtest.OrdinaryUID},
	}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), want) {
		o.t.Errorf("%s: %v, want status %d and %q\n%s", args, err, status, want, out)
	}
}

func TestHandOver(t *testing.T) {
	t.Parallel()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		o := newOffice(t)
		o.auditor("q1.zip", 0, "PASS 2 receipts")
		o.auditor("q2.zip --since kept.checkpoint", 0, "extends the earlier checkpoint of size 4")
		o.auditor("q2.zip --format html", 0, "none of the exported runs is missing")
		o.auditor("rewritten.zip", 0, "no earlier checkpoint of it was confirmed")
		o.auditor("rewritten.zip --since kept.checkpoint", 1, "its first 4 entries are not the ones it had")
		o.auditor("q1.zip --since kept.checkpoint", 1, "rolled back")
		o.auditor("q2.zip rewritten.zip", 1, "two different receipts have one sequence number")
	})
}
