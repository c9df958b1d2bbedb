package wrap_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/receipt"
)

// A stopped wrapper ends nothing, and so must not sign the limit that it was given.
func TestLimitTimeThatWasMissed(t *testing.T) {
	t.Parallel()
	const pause = 4500 * time.Millisecond
	w := newWorld(t)
	cmd := w.sh(w.run(limit("time=2s")...), sound, "echo ready; read -r end; exit 0")
	stdin, _ := w.background(cmd)
	w.must(cmd.Process.Signal(syscall.SIGSTOP))
	time.Sleep(pause)
	w.must(stdin.Close())
	w.must(cmd.Process.Signal(syscall.SIGCONT))
	w.wait(cmd)
	if e := w.last(); e.Limits[receipt.LimitTime].Value < uint64(pause.Milliseconds()) {
		t.Errorf("it had %v, and the receipt has the limits %v: %s", pause, e.Limits, e.Outcome)
	}
}
