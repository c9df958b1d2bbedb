package runtest

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const ownMountsVariable = "RUNTEST_OWN_MOUNTS"

// OwnMounts reports whether t is in a mount namespace of its own, where it may
// add mounts to its host. If not, it runs t again in one, and t should return.
// It needs root.
func OwnMounts(t *testing.T) bool {
	t.Helper()
	if os.Getenv(ownMountsVariable) != "" {
		return true
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(self, "-test.v", "-test.timeout=0", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), ownMountsVariable+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	out, err := cmd.CombinedOutput()
	t.Log("| " + strings.ReplaceAll(string(out), "\n", "\n| "))
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Fatalf("in a mount namespace of its own: %v", err)
	}
	return false
}
