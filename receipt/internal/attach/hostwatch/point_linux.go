package hostwatch

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// clockTick is how far apart the kernel may stamp two files in one operation.
const clockTick = 10 * time.Millisecond

// A point is a host file that a mount of the sandbox sits on. The mount goes with
// the file, and not with its name.
type point struct {
	path hostpath.Escaped
	// name is where it is now, and dir the directory that holds it.
	name hostpath.Raw
	dir  unix.Stat_t
	// commandCanMove says that the sandbox lets the command rename a directory above it.
	commandCanMove bool
	// settled says that bwrap is done with the file, and that the command cannot write it.
	settled bool
	// fd keeps the file's number from being used again. It is -1 if there is no file
	// yet, or too many are open.
	fd     int
	exists bool
	// file is what stat last said of it.
	file unix.Stat_t
}

func holdPoint(hostPath hostpath.Escaped, commandCanMove bool) *point {
	p := &point{path: hostPath, name: hostPath.Raw(), commandCanMove: commandCanMove, fd: -1}
	p.adopt()
	return p
}

// adopt takes hold of the file, if there is one now. bwrap makes those that are absent.
func (p *point) adopt() {
	if p.exists {
		return
	}
	name := p.name
	if p.commandCanMove {
		p.dir, _ = name.Dir().Lstat() // Left zero, it matches none.
	}
	if fd, err := name.Open(unix.O_PATH | unix.O_NOFOLLOW); err == nil {
		p.fd, p.exists = fd, unix.Fstat(fd, &p.file) == nil
	} else {
		p.file, err = name.Lstat()
		p.exists = err == nil
	}
}

// moved reports whether the name has led to another file, or to none, since the last call.
func (p *point) moved() bool {
	if !p.exists {
		p.adopt()
		return false
	}
	name := p.name
	file, err := name.Lstat()
	if hostpath.SilentPoint(err) != "" {
		return false // The receipt names the mount instead.
	}
	if err != nil || file.Dev != p.file.Dev || file.Ino != p.file.Ino {
		if p.followDirectory() {
			return p.moved()
		}
		// A server that has stopped leaves nothing to reach, until another takes the name.
		return p.file.Mode&unix.S_IFMT != unix.S_IFSOCK || !errors.Is(err, unix.ENOENT)
	}
	before := p.file
	p.file = file
	// A file that was moved away and back shows a change that nothing else explains,
	// and its directory one that is no older.
	if !p.settled || file.Ctim == before.Ctim || file.Mtim != before.Mtim || file.Mode != before.Mode || file.Uid != before.Uid || file.Gid != before.Gid {
		return false
	}
	dir, err := name.Dir().Lstat()
	if err != nil {
		return hostpath.SilentPoint(err) == ""
	}
	return dir.Mtim.Nano() > file.Ctim.Nano()-clockTick.Nanoseconds()
}

func (p *point) release() {
	if p.fd >= 0 {
		unix.Close(p.fd)
	}
}
