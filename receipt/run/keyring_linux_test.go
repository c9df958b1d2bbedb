package run_test

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/seccomp"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/run"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// inOwnKeyring reports whether this process has a session keyring that the test made.
// If not, it runs t again in one.
func inOwnKeyring(t *testing.T) bool {
	const variable = "TEST_OWN_KEYRING"
	if os.Getenv(variable) != "" {
		return true
	}
	runtime.LockOSThread() // The thread ends with the test.
	_, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0)
	sandboxtest.Need(t, err == nil, "the kernel's keyrings")
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
	cmd.Env = append(os.Environ(), variable+"=1")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()+" ") {
		t.Errorf("%v\n%s", err, out)
	}
	return false
}

func TestPresetsKeepTheSessionKeyringOut(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		if !inOwnKeyring(t) {
			return
		}
		const secret = "fake-secret-in-a-key"
		w := runtest.New(t)
		key, err := unix.AddKey("user", "test", []byte(secret), unix.KEY_SPEC_SESSION_KEYRING)
		w.Must(err)
		ring, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_SESSION_KEYRING, false)
		w.Must(err)
		read := readKey(t, ring, key, unix.KEY_SPEC_SESSION_KEYRING)
		plain := w.Config
		for _, name := range preset.Names() {
			ready, err := run.MakePreset(name, preset.Config{Environ: plain.Env, Dir: w.Work})
			w.Must(err)
			if out, _ := exec.Command(plain.Bwrap.Path(), slices.Concat(ready.Options, read)...).CombinedOutput(); !strings.Contains(string(out), secret) {
				t.Fatalf("%s: there is no leak under bare bwrap: %s", name, out)
			}
			ready.Apply(&w.Config, read...)
			e, out := w.Run(w.Config.Args, nil)
			data, err := profile.Builtin(name)
			w.Must(err)
			p, err := profile.Load(data, nil)
			w.Must(err)
			if causes := p.Assess(&e.Launch).Match(e).Causes; strings.TrimSpace(out) != "read" || causes != nil {
				t.Errorf("%s: %q, causes %+v", name, out, causes)
			}
			w.Config = plain
			if e, out := w.Run(slices.Concat(w.Words("--ro-bind / / --dev /dev --unshare-all"), read), nil); !strings.Contains(out, secret) || e.ReadableKeys == 0 {
				t.Errorf("after %s, plain options lose the keyring, or count %d keys: %s", name, e.ReadableKeys, out)
			}
		}
	})
}

func TestAccountsKeyringsAreClosedOrReported(t *testing.T) {
	sandboxtest.AsScratchUser(t, func(t *testing.T) {
		if !inOwnKeyring(t) {
			return
		}
		const secret = "fake-secret-in-a-key"
		w := runtest.New(t)
		plain := w.Config
		options, err := run.Preset(preset.Strict, preset.Config{Environ: plain.Env, Dir: w.Work})
		w.Must(err)
		data, err := profile.Builtin(preset.Strict)
		w.Must(err)
		strict, err := profile.Load(data, nil)
		w.Must(err)

		// What an ordinary session has is no secret.
		for kind, name := range map[string]string{"user": "invocation_id", "logon": "fscrypt:1"} {
			_, err = unix.AddKey(kind, name, []byte("0123456789abcdef"), unix.KEY_SPEC_SESSION_KEYRING)
			w.Must(err)
		}
		sound, _ := w.Shell(options, "true")
		if causes := strict.Assess(&sound.Launch).Match(sound).Causes; sound.ReadableKeys != 0 || causes != nil {
			t.Errorf("with no secret: %d keys, causes %+v", sound.ReadableKeys, causes)
		}

		for _, which := range []int{unix.KEY_SPEC_USER_KEYRING, unix.KEY_SPEC_USER_SESSION_KEYRING} {
			ring, err := unix.KeyctlGetKeyringID(which, true)
			w.Must(err)
			// As Kerberos does, it keeps the key in a keyring further down.
			inner, err := unix.AddKey("keyring", "cache", nil, unix.KEY_SPEC_SESSION_KEYRING)
			w.Must(err)
			key, err := unix.AddKey("user", "ticket", []byte(secret), inner)
			w.Must(err)
			_, err = unix.KeyctlInt(unix.KEYCTL_LINK, inner, which, 0, 0)
			w.Must(err)
			_, err = unix.KeyctlInt(unix.KEYCTL_UNLINK, inner, unix.KEY_SPEC_SESSION_KEYRING, 0, 0)
			w.Must(err)
			read := readKey(t, ring, key, unix.KEY_SPEC_PROCESS_KEYRING)
			if out, _ := exec.Command(plain.Bwrap.Path(), slices.Concat(options, read)...).CombinedOutput(); !strings.Contains(string(out), secret) {
				t.Fatalf("there is no leak under bare bwrap: %s", out)
			}

			w.Config = plain
			e, out := w.Run(slices.Concat(options, read), nil)
			if !strings.Contains(out, secret) || e.ReadableKeys != 1 || strict.Assess(&e.Launch).Match(e).Causes == nil {
				t.Errorf("printed options pass: %d keys, %q", e.ReadableKeys, out)
			}
			e.Filters, e.Sandbox.Seccomp = [][]byte{seccomp.Keyrings()}, []canon.Digest{canon.DigestOf(seccomp.Keyrings())}
			if slices.ContainsFunc(lint.Check(&e.Launch), func(f lint.Finding) bool { return f.ID == lint.SecretReadable }) {
				t.Error("a filter of the caller's does not count")
			}
			for _, name := range preset.Names() {
				ready, err := run.MakePreset(name, preset.Config{Environ: plain.Env, Dir: w.Work})
				w.Must(err)
				w.Config = plain
				ready.Apply(&w.Config, read...)
				e, out := w.Run(w.Config.Args, nil)
				if strings.TrimSpace(out) != "read" || e.ReadableKeys != 0 {
					t.Errorf("%s: %d keys, %q", name, e.ReadableKeys, out)
				}
				if causes := strict.Assess(&e.Launch).Match(e).Causes; name == preset.Strict && (e.Hash != sound.Hash || causes != nil) {
					t.Errorf("hash %s, want %s; causes %+v", e.Hash, sound.Hash, causes)
				}
			}
			_, err = unix.KeyctlInt(unix.KEYCTL_UNLINK, inner, which, 0, 0)
			w.Must(err)
		}
	})
}

// readKey returns a command that links ring by its number into one of its own, and prints key.
func readKey(t *testing.T, ring, key, own int) []string {
	return []string{sandboxtest.Program(t, "perl"), "-e", fmt.Sprintf(`syscall(%[1]d, %d, %d, %d); $b = " " x 64; syscall(%[1]d, %[5]d, %d, $b, 64); print "read $b"`,
		unix.SYS_KEYCTL, unix.KEYCTL_LINK, ring, own, unix.KEYCTL_READ, key)}
}
