package hostmounts

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/nsenter"
)

// detachAll stops every mount of process pid from following the host's.
func detachAll(pid int) error { return makePrivate(pid, unix.MS_REC, [3]unix.Errno{}, "/") }

// detachReadOnly does so for those that are read-only.
func detachReadOnly(pid int) error {
	mounts, err := hostfs.ReadMounts(fmt.Sprintf("/proc/%d/mountinfo", pid))
	if err != nil {
		return err
	}
	var points []hostpath.Raw
	for _, m := range mounts {
		if m.Follows && m.ReadOnly && !m.Covered {
			points = append(points, hostpath.Escaped(m.Point).Raw())
		}
	}
	// The command cannot get there either, or the host has unmounted it.
	return makePrivate(pid, 0, [3]unix.Errno{unix.EACCES, unix.ENOENT, unix.EINVAL}, points...)
}

func makePrivate(pid int, flags uintptr, harmless [3]unix.Errno, points ...hostpath.Raw) error {
	if len(points) == 0 {
		return nil
	}
	calls, names := make([]nsenter.Call, len(points)), make([]*byte, len(points))
	defer runtime.KeepAlive(names)
	for i, point := range points {
		var err error
		if names[i], err = unix.BytePtrFromString(string(point)); err != nil {
			return err
		}
		args := [6]uintptr{1: uintptr(unsafe.Pointer(names[i])), 3: unix.MS_PRIVATE | flags}
		calls[i] = nsenter.Call{Trap: unix.SYS_MOUNT, Args: args, Harmless: harmless}
	}
	return nsenter.Do(pid, "mnt", calls)
}
