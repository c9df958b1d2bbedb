package nsenter

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
)

var root = [...]byte{'/', 0}

// Apart makes calls that may never return, in this process's namespaces, and ignores
// their errors. The child first lets go of every descriptor and of the working
// directory, so that it holds no pipe, lock or mount. It is killed when this process ends.
func Apart(calls []Call) error {
	closing, err := closeAll()
	if err != nil {
		return err
	}
	calls = slices.Concat([]Call{
		{Trap: unix.SYS_PRCTL, Args: [6]uintptr{unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL)}},
		{Trap: unix.SYS_CHDIR, Args: [6]uintptr{uintptr(unsafe.Pointer(&root))}},
	}, closing, calls)
	for i := range calls {
		calls[i].mayFail = true
	}
	return inChild(0, calls)
}

func closeAll() (calls []Call, err error) {
	if unix.CloseRange(math.MaxInt32, math.MaxInt32, 0) == nil { // It dates from Linux 5.9.
		return []Call{{Trap: unix.SYS_CLOSE_RANGE, Args: [6]uintptr{0, math.MaxInt32}}}, nil
	}
	open, err := procfs.Descriptors("/proc/self")
	// Other threads may open some more before the child starts.
	const spare = 256
	for fd := range slices.Max(append(open, 0)) + spare {
		calls = append(calls, Call{Trap: unix.SYS_CLOSE, Args: [6]uintptr{uintptr(fd)}})
	}
	return calls, err
}
