package bench

import (
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/enginetest"
)

func BenchmarkContainer(tb *testing.B) {
	b, h := newBench(tb), enginetest.New(tb)
	h.MakeImage()
	h.Must(tb, "mkdir scratch; receipt install --oci bin --state state; podman import -q image.tar image")
	timed := func(runtime string) func() time.Duration {
		script := "exec podman --runtime " + runtime + " run --rm --cgroup-parent " + h.Cgroup() + " --network none --read-only --cap-drop ALL " +
			"--security-opt no-new-privileges --user 1000:1000 --tmpfs /tmp -v " + b.project + `:/workspace:ro -v "$DIR/scratch":/scratch image true`
		h.Must(tb, script)
		return func() time.Duration {
			// The engine cleans up after its end, at the next one's expense.
			time.Sleep(100 * time.Millisecond)
			start := time.Now()
			h.Must(tb, script)
			return time.Since(start)
		}
	}
	t := inTurn(101, timed("crun"), timed(h.Dir+"/bin/crun"), timed("runc"), timed(h.Dir+"/bin/runc"))
	reportRatio("podman run with crun, around true", t[1], t[0], 1.15, "bare crun")
	reportRatio("podman run with runc, around true", t[3], t[2], 1.15, "bare runc")
}
