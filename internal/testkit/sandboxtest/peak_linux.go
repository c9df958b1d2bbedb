package sandboxtest

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/sandbox-receipt/receipt/internal/procfs"
)

// RunForPeak runs cmd, and returns its peak resident memory in bytes as last seen
// before its end. wait4's figure would start from this process's own.
func RunForPeak(cmd *exec.Cmd) (peak int64, err error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- cmd.Wait() }()
	for tick := time.Tick(10 * time.Millisecond); ; {
		status, _ := procfs.Read(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		kibibytes, _ := strconv.ParseInt(strings.TrimSuffix(procfs.Field(status, "VmHWM"), " kB"), 10, 64)
		peak = max(peak, kibibytes<<10)
		select {
		case err := <-done:
			return peak, err
		case <-tick:
		}
	}
}
