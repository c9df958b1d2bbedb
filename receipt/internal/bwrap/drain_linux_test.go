package bwrap

import (
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/receipt/internal/attach"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// The reaper of a pid namespace cannot end until its traced processes have been
// waited for. Whether that comes up depends on the order of their deaths.
func TestTracedRunEndsThoughProcessesAreLeft(t *testing.T) {
	spec := &Spec{
		Path:     hostpath.Raw(sandboxtest.Program(t, "bwrap")),
		Options:  strings.Fields("--ro-bind / / --dev /dev --unshare-pid --die-with-parent"),
		Command:  []string{"/bin/sh", "-c", "for i in 1 2 3 4; do /bin/sleep 600 & done; exit 3"},
		StatusFD: -1, BlockFD: -1,
		Spawned: func() {}, Ready: func() error { return nil }, Held: func(attach.Sandbox) error { return nil }, Exec: func(int, int) {},
	}
	for range 100 {
		done := make(chan struct{})
		go func() {
			defer close(done)
			if r, err := Run(spec); err != nil || r.Status.ExitStatus() != 3 {
				t.Errorf("got %+v, %v", r, err)
			}
		}()
		select {
		case <-done:
		case <-time.After(time.Minute):
			t.Fatal("the run did not end")
		}
	}
}
