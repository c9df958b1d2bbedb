package keyring_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/internal/keyring"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestPersistentKeyringStaysInItsUserNamespace(t *testing.T) {
	sandboxtest.AsScratchUser(t, func(t *testing.T) {
		runtime.LockOSThread() // The thread ends with the test.
		must := func(id int, err error) int {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			return id
		}
		must(unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0))
		ring, err := unix.KeyctlInt(unix.KEYCTL_GET_PERSISTENT, -1, unix.KEY_SPEC_SESSION_KEYRING, 0, 0)
		sandboxtest.Need(t, err == nil, "persistent keyrings")
		key := must(unix.AddKey("user", "ticket", []byte("fake"), ring))
		must(unix.KeyctlInt(unix.KEYCTL_SET_TIMEOUT, key, 60, 0, 0))
		must(unix.KeyctlInt(unix.KEYCTL_UNLINK, ring, unix.KEY_SPEC_SESSION_KEYRING, 0, 0))

		read := []string{sandboxtest.Program(t, "perl"), "-e", fmt.Sprintf(
			`syscall(%[1]d, %[2]d, -1, %[3]d); syscall(%[1]d, %[4]d, %[5]d, %[3]d); $b = "none"; syscall(%[1]d, %[6]d, %[7]d, $b, 4); print $b`,
			unix.SYS_KEYCTL, unix.KEYCTL_GET_PERSISTENT, unix.KEY_SPEC_PROCESS_KEYRING, unix.KEYCTL_LINK, ring, unix.KEYCTL_READ, key)}
		for _, c := range []struct {
			same    bool
			command []string
			output  string
			count   int
		}{
			{true, read, "fake", 1},
			{false, append([]string{"bwrap", "--unshare-user", "--ro-bind", "/", "/", "--dev", "/dev"}, read...), "none", 0},
		} {
			out, _ := exec.Command(c.command[0], c.command[1:]...).CombinedOutput()
			if n := keyring.Readable(c.same); string(out) != c.output || n != c.count {
				t.Errorf("in the same namespace %t: read %q, counted %d", c.same, out, n)
			}
		}
	})
}
