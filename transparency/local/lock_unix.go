//go:build unix

package local

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// lock holds a lock on f until f is closed. On an error it sees to closing f.
func lock(f *os.File, exclusive bool, timeout time.Duration) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	if flock(f, how|unix.LOCK_NB) == nil {
		return nil
	}
	// flock cannot time out, so it waits aside, and lets go if it is too late.
	locked, abandoned := make(chan error), make(chan struct{})
	go func() {
		err := flock(f, how)
		select {
		case locked <- err:
			if err == nil {
				return
			}
		case <-abandoned:
		}
		_ = f.Close()
	}()
	select {
	case err := <-locked:
		return err
	case <-time.After(timeout):
		close(abandoned)
		return fmt.Errorf("another process has held the lock on %s for %v; is it suspended?", f.Name(), timeout)
	}
}

func flock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("flock", err)
		}
	}
}
