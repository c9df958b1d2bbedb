package locate

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// isStale reports whether nothing is bound to a socket any more. A command must be free to
// remove such a one. It asks as a datagram socket, which no listener hears of.
func isStale(name hostpath.Raw) bool {
	file, err := name.Open(unix.O_PATH | unix.O_NOFOLLOW)
	if err != nil {
		return false
	}
	defer unix.Close(file)
	asker, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(asker)
	return errors.Is(unix.Connect(asker, &unix.SockaddrUnix{Name: procfs.FD(file)}), unix.ECONNREFUSED)
}
