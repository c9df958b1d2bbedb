//go:build unix

package local

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// lookEvery is how often a waiting writer looks at what it is waiting for.
	lookEvery = 50 * time.Millisecond
	// maxIdleLooks is how many in a row may find that nothing was logged. They are
	// counted, not timed, since the waiting writer may be stopped too.
	maxIdleLooks = 60
)

// tryLock is like lock, but does not wait.
func tryLock(head *os.File) error {
	if flock(head, unix.LOCK_EX|unix.LOCK_NB) == nil {
		return nil
	}
	_ = head.Close()
	return ErrBusy
}

// lock holds a lock on head until it is closed. On an error it sees to closing it.
func lock(head *os.File) error { return lockAs(head, unix.LOCK_EX) }

// lockShared is like lock, but keeps out only writers.
func lockShared(head *os.File) error { return lockAs(head, unix.LOCK_SH) }

func lockAs(head *os.File, how int) error {
	if flock(head, how|unix.LOCK_NB) == nil {
		return nil
	}
	// flock cannot time out, so it waits aside, and lets go if it is too late.
	locked, abandoned := make(chan error), make(chan struct{})
	go func() {
		err := flock(head, how)
		select {
		case locked <- err:
			if err == nil {
				return
			}
		case <-abandoned:
		}
		_ = head.Close()
	}()
	defer close(abandoned)
	return awaitTurn(head, locked)
}

// awaitTurn waits in a queue of any length, for as long as it moves.
func awaitTurn(head *os.File, locked <-chan error) error {
	var before, now [headSize]byte
	for idle := 0; idle < maxIdleLooks; idle++ {
		select {
		case err := <-locked:
			return err
		case <-time.After(lookEvery):
		}
		if _, _ = head.ReadAt(now[:], 0); now != before {
			before, idle = now, 0
		} else if pid, stopped := stoppedHolder(head); stopped {
			return fmt.Errorf("%w: process %d holds its lock, and is stopped: resume it or end it", ErrBusy, pid)
		}
	}
	return fmt.Errorf("%w: another process has held the lock on %s for %v; is it suspended?", ErrBusy, head.Name(), maxIdleLooks*lookEvery)
}

// stoppedHolder finds a stopped process that has f locked, where /proc shows it.
func stoppedHolder(f *os.File) (pid int, stopped bool) {
	var st unix.Stat_t
	if unix.Fstat(int(f.Fd()), &st) != nil {
		return 0, false
	}
	locks, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(locks)) {
		// The device is not compared: btrfs and overlayfs give stat another.
		var ordinal, kind, file string
		if _, err := fmt.Sscanf(line, "%s FLOCK ADVISORY %s %d %s", &ordinal, &kind, &pid, &file); err != nil || !strings.HasSuffix(file, fmt.Sprintf(":%d", st.Ino)) {
			continue
		}
		if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); strings.Contains(string(status), "\nState:\tT") {
			return pid, true
		}
	}
	return 0, false
}

func flock(f *os.File, how int) error {
	for {
		if err := unix.Flock(int(f.Fd()), how); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("flock", err)
		}
	}
}
