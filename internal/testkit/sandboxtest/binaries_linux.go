package sandboxtest

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"golang.org/x/sys/unix"
)

const (
	module      = "github.com/sandbox-receipt/receipt/"
	binVariable = "SANDBOXTEST_BIN"
)

// binDir holds programs that every user can run.
var binDir = os.Getenv(binVariable)

// Main is a package's TestMain. It first builds the given packages of this
// module, such as "cmd/receipt", for [Binary].
func Main(m *testing.M, packages ...string) {
	if binDir != "" {
		os.Exit(m.Run())
	}
	// What the test runner left open would else reach every sandbox.
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := 1
	if err := build(packages); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

func build(packages []string) (err error) {
	if binDir, err = openDir(); err != nil {
		return err
	}
	// A test that starts this binary again finds the programs built.
	if err := os.Setenv(binVariable, binDir); err != nil || len(packages) == 0 {
		return err
	}
	// Debugging information takes much of a link's time.
	cmd := exec.Command("go", "build", "-ldflags=-w", "-o", binDir+"/")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	for _, p := range packages {
		cmd.Args = append(cmd.Args, module+p)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// Binary returns the path of a program that [Main] built.
func Binary(name string) string { return filepath.Join(binDir, name) }

var copyTestBinary = sync.OnceValues(func() (string, error) {
	self, err := os.Executable()
	if err != nil || filepath.Dir(self) == binDir {
		return self, err
	}
	// A process of its own writes it: a descriptor open for writing here could
	// leak into a parallel test's child, and make the file busy. Other processes
	// share binDir, and must not find half a copy.
	shared := filepath.Join(binDir, filepath.Base(self))
	return shared, exec.Command("sh", "-c", `install -m 755 "$0" "$1.$$" && mv -f "$1.$$" "$1"`, self, shared).Run()
})

func sharedTestBinary(t *testing.T) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("this package's TestMain must call sandboxtest.Main")
	}
	path, err := copyTestBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Dir returns a new directory that every user can enter, with no symlink in its
// path. It is outside /tmp, which sandboxes often cover.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := openDir()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if os.RemoveAll(dir) != nil {
			// Overlays leave directories of mode 0.
			_ = exec.Command("chmod", "-R", "u+rwx", dir).Run()
			_ = os.RemoveAll(dir)
		}
	})
	return dir
}

func openDir() (string, error) {
	dir, err := os.MkdirTemp("/var/tmp", "receipt-test-")
	if err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func othersCanEnter(dir string) bool {
	dir, err := filepath.Abs(dir)
	for ; err == nil && dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			return false
		}
	}
	return err == nil
}

// WriteFile writes a file, and the directories above it.
func WriteFile(t testing.TB, name, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
