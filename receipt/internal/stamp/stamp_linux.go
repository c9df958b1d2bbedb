package stamp

import (
	"time"

	"golang.org/x/sys/unix"
)

// An ID tells a file from all others that exist at the same time.
type ID struct{ device, inode uint64 }

// A Stamp is the status of a file, less what reading it changes.
type Stamp struct {
	ID
	size, modified, changed int64
	Mode, UID, GID, Links   uint32
}

// Of returns the stamp in st.
//
//nolint:unconvert // The widths depend on the architecture.
func Of(st *unix.Stat_t) Stamp {
	return Stamp{ID{uint64(st.Dev), st.Ino}, st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Mode, st.Uid, st.Gid, uint32(st.Nlink)}
}

// IsDir reports whether s is that of a directory.
func (s Stamp) IsDir() bool { return s.Mode&unix.S_IFMT == unix.S_IFDIR }

// IsRegular reports whether s is that of a regular file.
func (s Stamp) IsRegular() bool { return s.Mode&unix.S_IFMT == unix.S_IFREG }

// Size returns the file's length.
func (s Stamp) Size() int64 { return s.size }

// Device tells one file system from another.
func (id ID) Device() uint64 { return id.device }

// IsSymlink reports whether s is that of a symlink.
func (s Stamp) IsSymlink() bool { return s.Mode&unix.S_IFMT == unix.S_IFLNK }

// Differs reports whether the file has been modified or replaced. Of a directory, a
// FIFO, a socket or a device, whose times move with use, only the mode and owner count.
func (s Stamp) Differs(before Stamp) bool {
	if s.IsRegular() || s.IsSymlink() {
		return s != before
	}
	return s.Mode != before.Mode || s.UID != before.UID || s.GID != before.GID
}

// WrittenSince reports whether this is another file, or has another size or modification
// time. The change time is no help: a chmod to the same mode moves it too.
func (s Stamp) WrittenSince(before Stamp) bool {
	return s.ID != before.ID || s.size != before.size || s.modified != before.modified
}

// coarsest is the longest tick of a file system that keeps whole seconds: FAT's.
const coarsest = int64(2 * time.Second)

// IsSettled reports whether a write from now on must give the file another stamp, on any file system.
func (s Stamp) IsSettled() bool { return time.Now().UnixNano()-s.changed > coarsest }

// ChangedSince reports whether the file may have changed since then, by this machine's clock.
func (s Stamp) ChangedSince(then time.Time) bool {
	const lag = 20 * time.Millisecond // of the kernel's stamps behind that clock
	return s.changed >= then.Add(-lag).UnixNano()
}

// A Clock waits out the tick in which files last changed. A second write within that
// tick would leave their stamps as they are.
type Clock struct{ now, until int64 }

// NewClock returns a Clock that has noted nothing.
func NewClock() *Clock { return &Clock{now: time.Now().UnixNano()} }

// Note adds a file that has just been looked at.
func (c *Clock) Note(s Stamp) {
	if s.changed > c.now {
		c.now = time.Now().UnixNano()
	}
	until := s.changed
	if until%int64(time.Second) == 0 {
		until += coarsest
	}
	// A time in the future is by another machine's clock, or by one that was set back.
	if s.changed <= c.now {
		c.until = max(c.until, until)
	}
}

// Wait returns once a write would give each noted file a new stamp.
func (c *Clock) Wait() {
	// The clock that files get their times from lags behind that of time.Now.
	var now unix.Timespec
	for began := time.Now(); time.Since(began) < 2*time.Duration(coarsest); time.Sleep(time.Millisecond) {
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > c.until {
			return
		}
	}
}
