package hostwatch

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/nsenter"
)

// stopFollowing cuts the read-only mounts of process pid off from the host's. A
// file system that the host mounts beneath one later would else arrive writable.
func stopFollowing(pid int) error {
	mounts, err := hostfs.ReadMounts(fmt.Sprintf("/proc/%d/mountinfo", pid))
	if err != nil {
		return err
	}
	var calls []nsenter.Call
	var points []*byte
	for _, m := range mounts {
		if !m.Follows || !m.ReadOnly || m.Covered {
			continue
		}
		point, err := unix.BytePtrFromString(canon.Unescape(m.Point))
		if err != nil {
			return err
		}
		points = append(points, point)
		calls = append(calls, nsenter.Call{
			Trap: unix.SYS_MOUNT, Args: [6]uintptr{1: uintptr(unsafe.Pointer(point)), 3: unix.MS_PRIVATE},
			// The command cannot get there either, or the host has unmounted it.
			Harmless: [3]unix.Errno{unix.EACCES, unix.ENOENT, unix.EINVAL},
		})
	}
	if calls == nil {
		return nil
	}
	defer runtime.KeepAlive(points)
	return nsenter.Do(pid, "mnt", calls)
}

// lookAtMounts stands in where stopFollowing was not possible.
func (w *Watcher) lookAtMounts() {
	now, err := hostfs.New()
	if err != nil {
		return
	}
	for _, m := range now.MountTable() {
		if m.ReadOnly || slices.Contains(w.host.MountTable(), m) || !w.host.Propagates(m.Point) {
			continue
		}
		if a := w.launch.ReachOn(now).AsMounted().Path(m.Point); a.Read.Verdict != reach.No && a.Write.Verdict != reach.Yes {
			w.lose(m.Point)
		}
	}
}
