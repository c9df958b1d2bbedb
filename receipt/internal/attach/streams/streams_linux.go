// Package streams keeps the command from using a redirected file against its
// direction. Through /proc/self/fd it could else write the file on standard input,
// and read what the one on standard output already holds.
package streams

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/launch"
)

// Exposed returns those of descriptors 0 to 2 that need a shield. m is the model
// without any, and files maps each descriptor to one of this process.
func Exposed(m *reach.Model, stdio []canon.Descriptor, files map[int]int) (exposed []int) {
	writesInput := func(e reach.Excess) bool { return e.Stream == 0 }
	if stdio[0].Kind == canon.Regular && slices.ContainsFunc(m.Excesses(), writesInput) {
		exposed = append(exposed, 0)
	}
	readsOutput := func(fd int) bool {
		d := stdio[fd]
		return d.Kind == canon.Regular && (d.Mode == canon.ReadWrite || d.Mode == canon.Write && m.Reopens()) && isShared(files[fd]) &&
			(d.Path == "" || m.AsMounted().Path(d.Path).Read.Verdict != reach.Yes)
	}
	for fd, other := range []int{1: 2, 2: 1} {
		// What goes to one file must stay in order, and so go one way.
		if fd > 0 && stdio[fd].Kind == canon.Regular && stdio[fd].Mode != canon.Read &&
			(readsOutput(fd) || sameFile(files[fd], files[other]) && readsOutput(other)) {
			exposed = append(exposed, fd)
		}
	}
	return exposed
}

// isShared reports whether others have written the file, or are expected to.
func isShared(fd int) bool {
	var st unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return err != nil || flags&unix.O_APPEND != 0 || unix.Fstat(fd, &st) != nil || st.Size > 0
}

func sameFile(a, b int) bool {
	var x, y unix.Stat_t
	return unix.Fstat(a, &x) == nil && unix.Fstat(b, &y) == nil && x.Dev == y.Dev && x.Ino == y.Ino
}

// Shields stand between the command and the caller's files.
type Shields struct {
	// Shielded lists the descriptors that have one.
	Shielded []int

	// input is the file on standard input, opened read-only, and callers is what it
	// stands in for.
	input, callers *os.File
	start          int64
	relays         []*relay
}

// Raise shields what it can of exposed, and puts the stand-ins into files. The
// caller must call [Shields.Lower] in the end.
func Raise(bwrap string, stdio []canon.Descriptor, exposed []int, files map[int]int) *Shields {
	s := new(Shields)
	for _, fd := range exposed {
		var raised bool
		if fd == 0 {
			raised = s.shieldInput(bwrap, stdio[0], files)
		} else {
			raised = s.shieldOutput(fd, files)
		}
		if raised {
			s.Shielded = append(s.Shielded, fd)
		}
	}
	return s
}

func (s *Shields) shieldInput(bwrap string, d canon.Descriptor, files map[int]int) bool {
	if d.Mode == canon.Read && isBeyondCaller(files[0]) {
		return true
	}
	f, err := launch.OpenReadOnly(bwrap, canon.Unescape(d.Path))
	if err != nil {
		return false
	}
	if s.start, err = unix.Seek(files[0], 0, io.SeekCurrent); err == nil {
		_, err = f.Seek(s.start, io.SeekStart)
	}
	if err == nil && sameFile(int(f.Fd()), files[0]) {
		if s.callers, err = duplicate(files[0]); err == nil {
			s.input, files[0] = f, int(f.Fd())
			return true
		}
	}
	f.Close()
	return false
}

// duplicate lets the caller close their own descriptor once bwrap has started.
func duplicate(fd int) (*os.File, error) {
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(own), "stream"), nil
}

// isBeyondCaller reports whether a file is another user's, which the caller may not write.
func isBeyondCaller(fd int) bool {
	var st unix.Stat_t
	return os.Getuid() != 0 && unix.Fstat(fd, &st) == nil && int(st.Uid) != os.Getuid() &&
		errors.Is(unix.Access(fmt.Sprintf("/proc/self/fd/%d", fd), unix.W_OK), unix.EACCES)
}

func (s *Shields) shieldOutput(fd int, files map[int]int) bool {
	i := slices.IndexFunc(s.relays, func(r *relay) bool { return sameFile(int(r.file.Fd()), files[fd]) })
	if i < 0 {
		r, err := newRelay(files[fd])
		if err != nil {
			return false
		}
		i, s.relays = len(s.relays), append(s.relays, r)
	}
	files[fd] = int(s.relays[i].inlet.Fd())
	return true
}

// Lower leaves the caller's files as the command would have left them, once bwrap
// has ended. An error means that output was lost.
func (s *Shields) Lower() (err error) {
	if s.input != nil {
		if offset, err := s.input.Seek(0, io.SeekCurrent); err == nil && offset != s.start {
			_, _ = s.callers.Seek(offset, io.SeekStart) // It could seek before.
		}
		s.callers.Close()
		s.input.Close()
	}
	for _, r := range s.relays {
		err = errors.Join(err, r.finish())
	}
	s.input, s.relays = nil, nil
	return err
}
