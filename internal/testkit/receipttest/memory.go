package receipttest

import (
	"runtime"
	"testing"
)

// InMemory puts a fuzz target's temporary directories where a sync costs nothing.
func InMemory(f *testing.F) {
	if runtime.GOOS == "linux" {
		f.Setenv("TMPDIR", "/dev/shm")
	}
}
