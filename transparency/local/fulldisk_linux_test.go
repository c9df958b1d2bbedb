package local

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/internal/logtest"
)

func TestFullDiskLosesNothingAcknowledged(t *testing.T) {
	const variable = "SMALL_DISK"
	disk := os.Getenv(variable)
	if disk == "" {
		disk = t.TempDir()
		cmd := exec.Command(sandboxtest.Program(t, "bwrap"), "--dev-bind", "/", "/", "--size", "65536", "--tmpfs", disk,
			"--setenv", variable, disk, must(os.Executable()), "-test.run=^"+t.Name()+"$")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	dir, ballast := filepath.Join(disk, "log"), filepath.Join(disk, "ballast")
	check(t, os.WriteFile(ballast, make([]byte, 65536), 0o600))
	if _, err := Create(dir); !errors.Is(err, syscall.ENOSPC) || len(must(os.ReadDir(disk))) != 1 {
		t.Fatalf("Create on a full disk: %v", err)
	}
	check(t, os.WriteFile(ballast, make([]byte, 16384), 0o600))
	l := must(Create(dir))

	var last transparency.Checkpoint
	for {
		s := logtest.Envelope(int(last.Size))
		e, err := l.Append(s)
		if errors.Is(err, syscall.ENOSPC) {
			break
		}
		last = included(t, l, must(e, err), s).Checkpoint
	}
	if _, err := l.AppendAll(logtest.Envelopes(1000, 1010)); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("AppendAll on a full disk: %v", err)
	}
	if now := must(l.Check()); last.Size == 0 || now.Note != last.Note {
		t.Errorf("checkpoint %q, acknowledged %q", now.Note, last.Note)
	}
	check(t, os.Remove(ballast))
	if e := must(l.Append(logtest.Envelope(1000))); e.LogIndex != last.Size {
		t.Errorf("appended at %d, want %d", e.LogIndex, last.Size)
	}
	check(t, l.Extends(last))
}
