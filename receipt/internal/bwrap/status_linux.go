package bwrap

import (
	"bufio"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"
)

// Info is what bwrap says of the sandbox that it has begun to build.
type Info struct {
	ChildPID int    `json:"child-pid"`
	Cgroup   uint64 `json:"cgroup-namespace"`
	IPC      uint64 `json:"ipc-namespace"`
	Mnt      uint64 `json:"mnt-namespace"`
	Net      uint64 `json:"net-namespace"`
	PID      uint64 `json:"pid-namespace"`
	UTS      uint64 `json:"uts-namespace"`
}

// maxStatusBytes bounds what is read from --json-status-fd. bwrap writes two lines.
const maxStatusBytes = 64 << 10

// A statusReader reads bwrap's --json-status-fd, and relays it to the caller's.
type statusReader struct {
	// started is closed when info is set, and done at the end.
	started, done chan struct{}
	info          Info
	// exited says that bwrap gave an exit code, which it does only for a command
	// that executed.
	exited bool

	socket *os.File
}

func newStatusReader(spec *Spec, t *table) (*statusReader, error) {
	// Unlike a pipe, a socket can be shut while a stray process holds its other end.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	theirs, err := t.intercept("--json-status-fd", spec.StatusFD, pair[1])
	if err == nil {
		err = unix.SetNonblock(pair[0], true)
	}
	if err != nil {
		unix.Close(pair[0])
		return nil, os.NewSyscallError("fcntl", err)
	}
	r := &statusReader{started: make(chan struct{}), done: make(chan struct{}), socket: os.NewFile(uintptr(pair[0]), "status")}
	go r.read(theirs)
	return r, nil
}

func (r *statusReader) read(theirs int) {
	defer close(r.done)
	relay := io.Discard
	if theirs >= 0 {
		f := os.NewFile(uintptr(theirs), "--json-status-fd")
		defer f.Close()
		relay = f
	}
	lines := bufio.NewReader(io.LimitReader(r.socket, maxStatusBytes))
	for {
		line, err := lines.ReadBytes('\n')
		if len(line) > 0 {
			// A caller that has stopped listening loses only its own copy.
			_, _ = relay.Write(line)
			r.parse(line)
		}
		if err != nil {
			return
		}
	}
}

func (r *statusReader) parse(line []byte) {
	var doc struct {
		Info     `json:",inline"`
		ExitCode *int `json:"exit-code"`
	}
	if json.Unmarshal(line, &doc) != nil {
		return
	}
	if r.info.ChildPID == 0 && doc.ChildPID > 0 {
		r.info = doc.Info
		close(r.started)
	}
	r.exited = r.exited || doc.ExitCode != nil
}

// finish reads what is left, once bwrap is gone.
func (r *statusReader) finish() {
	if conn, err := r.socket.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RD) })
	}
	<-r.done
	r.socket.Close()
}
