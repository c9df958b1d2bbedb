package wrap_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// withOwnMounts runs test as root, on a host that it may add mounts to.
func withOwnMounts(t *testing.T, test func(*world)) {
	t.Helper()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		if runtest.OwnMounts(t) {
			test(newWorld(t))
		}
	})
}

// mountScratch mounts a tmpfs on a new directory until the test ends.
func (w *world) mountScratch(dir string, propagation uintptr) {
	w.Helper()
	w.must(os.MkdirAll(dir, 0o755))
	w.must(unix.Mount("tmpfs", dir, "tmpfs", 0, ""))
	w.Cleanup(func() { w.must(unix.Unmount(dir, unix.MNT_DETACH)) })
	w.must(unix.Mount("", dir, "", propagation, ""))
}

// churn mounts and unmounts beneath dir until stop is called, which returns how often.
func (w *world) churn(dir string) (stop func() int) {
	w.must(os.Mkdir(dir+"/source", 0o755))
	var (
		stopped atomic.Bool
		done    sync.WaitGroup
		count   int
	)
	done.Go(func() {
		for random := rand.New(rand.NewPCG(1, 2)); !stopped.Load(); count++ {
			point := dir + "/" + strconv.Itoa(random.IntN(4))
			err := os.MkdirAll(point, 0o755)
			switch {
			case err != nil, unix.Unmount(point, unix.MNT_DETACH) == nil:
			case random.IntN(2) == 0:
				err = unix.Mount("tmpfs", point, "tmpfs", 0, "")
			default:
				err = unix.Mount(dir+"/source", point, "", unix.MS_BIND, "")
			}
			if err != nil {
				w.Error(err)
			}
			time.Sleep(3 * time.Millisecond)
		}
	})
	return func() int { stopped.Store(true); done.Wait(); return count }
}

func TestSoundRunsPassUnderMountChurn(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		runs := scale(120)
		if n, err := strconv.Atoi(os.Getenv("RECEIPT_CHURN_RUNS")); err == nil {
			runs = n
		}
		for name, propagation := range map[string]uintptr{"private": unix.MS_PRIVATE, "shared": unix.MS_SHARED} {
			w.mountScratch(w.home+"/"+name, propagation)
			stop := sync.OnceValue(w.churn(w.home + "/" + name))
			defer stop()
			for _, preset := range []string{"strict", "agent"} {
				receipts := sandboxtest.Dir(w)
				for range runs / 4 {
					w.ok(w.receipt("run", "-o", receipts, "--preset", preset, "--", "true"))
				}
				w.ok(w.receipt("verify", "--profile", "preset:"+preset, "--key", w.state+"/receipt.pub", "--expect", strconv.Itoa(runs/4), receipts))
			}
			if changes := stop(); changes < runs/2 {
				w.Errorf("the host's mounts changed only %d times", changes)
			}
		}
	})
}

func TestUnseenMountsCostNothing(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		dir, err := os.MkdirTemp("/tmp", "receipt-test-")
		w.must(err)
		w.Cleanup(func() { w.must(os.Remove(dir)) })
		w.mountScratch(dir, unix.MS_PRIVATE)
		size := func(preset string) int {
			w.ok(w.receipt("run", "--preset", preset, "--", "true"))
			w.judge("preset:"+preset, 0, "")
			b, err := w.store().Read(w.count())
			w.must(err)
			return len(b.Signed(nil).Payload)
		}
		before := map[string]int{"strict": size("strict"), "agent": size("agent")}
		for i := range scale(1000) {
			point := fmt.Sprint(dir, "/", i)
			w.must(os.Mkdir(point, 0o755))
			if i%2 == 0 {
				w.must(unix.Mount("tmpfs", point, "tmpfs", 0, ""))
			} else {
				w.must(unix.Mount("/usr/share", point, "", unix.MS_BIND, ""))
			}
		}
		for preset, was := range before {
			// One of them still has to show that /tmp holds something that can be read elsewhere.
			if now := size(preset); now > was+200 {
				w.Errorf("%s: the payload grew from %d to %d bytes", preset, was, now)
			}
		}
	})
}

func TestUnseenMountBeneathAHiddenPathCounts(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		w.write("data/key", "secret\n")
		for _, name := range []string{"a", "b", "c"} {
			w.mountScratch(w.home+"/.ssh/"+name, unix.MS_PRIVATE)
		}
		w.write("hides.yaml", "version: 1\nrules: {readable: [/], writable: ['${workspace}'], hidden: ['${home}/.ssh']}\n")
		w.ok(w.sh(w.run(), narrow+"--ro-bind @/data /data", "true"))
		w.judge("hides.yaml", 0, "")
		w.must(os.Mkdir(w.home+"/.ssh/b/more", 0o755))
		w.must(unix.Mount(w.home+"/data", w.home+"/.ssh/b/more", "", unix.MS_BIND, ""))
		w.ok(w.sh(w.run(), narrow+"--ro-bind @/data /data", "cat /data/key"))
		w.judge("hides.yaml", 1, "must be hidden")
	})
}

func TestBindMountWhoseSourceWasDeleted(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		for _, name := range []string{"data/hosts", "project/hosts"} {
			w.write("source", "old\n")
			w.write(name, "")
			w.must(unix.Mount(w.home+"/source", w.home+"/"+name, "", unix.MS_BIND, ""))
			w.Cleanup(func() { w.must(unix.Unmount(w.home+"/"+name, unix.MNT_DETACH)) })
			w.must(os.Remove(w.home + "/source"))
		}
		for _, preset := range []string{"strict", "agent"} {
			w.expect(w.receipt("run", "--preset", preset, "--", "cat", "hosts"), 0, "old")
			w.judge("preset:"+preset, 0, "")
		}
	})
}
