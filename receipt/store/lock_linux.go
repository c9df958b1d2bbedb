package store

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// These locks belong to the open file, so they also exclude other goroutines.

func lockByte(f *os.File, offset uint64, wait bool) error {
	command := unix.F_OFD_SETLK
	if wait {
		command = unix.F_OFD_SETLKW
	}
	return setLock(f, command, unix.F_WRLCK, offset)
}

func unlockByte(f *os.File, offset uint64) error {
	return setLock(f, unix.F_OFD_SETLK, unix.F_UNLCK, offset)
}

func setLock(f *os.File, command int, kind int16, offset uint64) error {
	for {
		switch err := unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: kind, Start: int64(offset), Len: 1}); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, unix.EAGAIN):
			return ErrRunning
		case err != nil:
			return fmt.Errorf("locking %s: %w", f.Name(), err)
		default:
			return nil
		}
	}
}
