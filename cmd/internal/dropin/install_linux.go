package dropin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/sandbox-receipt/receipt/internal/durable"
)

const programName = "receipt-bwrap"

// Path returns the file that the drop-in is in dir.
func Path(dir string) string { return filepath.Join(dir, "bwrap") }

// FindProgram returns receipt-bwrap: the one beside this program, or else on PATH.
func FindProgram() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, name := range []string{filepath.Join(filepath.Dir(self), programName), programName} {
		if found, err := exec.LookPath(name); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("%s is neither beside %s nor on PATH: `make install` installs both", programName, self)
}

// Install puts a copy of program in dir. It replaces an earlier drop-in, and
// nothing else. A symlink would not do: some callers resolve it.
func Install(program, dir string, tie Tie) error {
	data, err := os.ReadFile(program)
	if err != nil {
		return err
	}
	// The program may be an installed copy itself.
	_, data, _ = cutTrailer(data)
	data = append(data, tie.trailer()...)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	switch err := checkOurs(Path(dir)); {
	case errors.Is(err, fs.ErrNotExist):
		return durable.CreateFile(Path(dir), data, 0o755)
	case err != nil:
		return fmt.Errorf("%w, so it stays: choose another directory, and put that before it on PATH", err)
	}
	return durable.ReplaceFile(Path(dir), data, 0o755)
}

// Uninstall removes the drop-in from dir, and nothing else.
func Uninstall(dir string) error {
	switch err := checkOurs(Path(dir)); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no drop-in in %s: `receipt doctor` says where it is", dir)
	case err != nil:
		return fmt.Errorf("%w, so it stays", err)
	}
	return os.Remove(Path(dir))
}

func checkOurs(name string) error {
	info, err := os.Lstat(name)
	if err != nil {
		return err
	}
	if _, err := ReadTie(name); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s was not put there by `receipt install`", name)
	}
	return nil
}
