package locate

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

var (
	// installations are where programs that keep to their own prefix listen.
	installations = []hostpath.Raw{"/etc", "/home/linuxbrew", "/opt", "/usr", "/var"}
	// leftOpen are the places of passing sockets, and of the name services that tell a command who it is.
	leftOpen = []hostpath.Raw{"/var/run", "/var/tmp", "/var/lib/sss", "/var/lib/samba"}
)

// addListening adds each socket that listens in an installation or in a tool's directory.
// A read-only mount does not keep a command from connecting.
func (f *finder) addListening() {
	table, _ := procfs.Read("/proc/net/unix")
	for line := range strings.Lines(table) {
		// The fourth column has the flag of a listener, and the path comes last.
		columns, rest, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named || !strings.Contains(columns, " 00010000 ") || strings.Contains(columns, "@") {
			continue
		}
		name := hostpath.Raw("/" + rest).Clean()
		ofTool := slices.ContainsFunc(f.homes, func(home hostpath.Raw) bool { return strings.HasPrefix(string(name), string(home)+"/.") })
		if (ofTool || name.Within(installations...) && !name.Within(leftOpen...)) && !name.Within(f.workspace) && name.Access(unix.W_OK) == nil {
			f.add(name, socket, "")
		}
	}
}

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
