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
		name := f.watchedAs(hostpath.Raw("/" + rest).Clean())
		if name == "" {
			continue
		}
		if err := name.Access(unix.W_OK); err == nil {
			f.add(name, socket, "")
		} else if errors.Is(err, unix.ENOENT) {
			f.addRenamed(name.Dir())
		}
	}
}

// watchedAs returns the name of a listener that is in such a place, however it was spelled when it was bound, or "".
func (f *finder) watchedAs(name hostpath.Raw) hostpath.Raw {
	isWatched := func(name hostpath.Raw) bool {
		ofTool := slices.ContainsFunc(f.homes, func(home hostpath.Raw) bool {
			return strings.HasPrefix(string(name), string(home)+"/.") || name.Within(home.Child("snap"))
		})
		return ofTool || name.Within(installations...) && !name.Within(leftOpen...)
	}
	// The home may be a link, and so may the tool's directory in it.
	home, _, _ := strings.Cut(string(name), "/.")
	for _, dir := range []hostpath.Raw{hostpath.Raw(home), name.Dir()} {
		if isWatched(name) || dir == name || dir == "" || name.Within("/run") {
			continue
		}
		if resolved, err := dir.EvalSymlinks(); err == nil && isWatched(resolved+name[len(dir):]) {
			name = resolved + name[len(dir):]
			break
		}
	}
	if !isWatched(name) || name.Within(f.workspace) {
		return ""
	}
	return name
}

// addRenamed adds the live sockets of a directory in which a listener has lost its name. The kernel
// knows only the first one, and OpenSSH, for one, binds a passing name and links that into place.
func (f *finder) addRenamed(dir hostpath.Raw) {
	f.list(dir, maxEntries, func(base string, kind byte) {
		if name := dir.Child(base); kind == unix.DT_SOCK && name.Access(unix.W_OK) == nil && !isStale(name) {
			f.add(name, socket, "")
		}
	})
}

// isStale reports whether nothing is bound to a socket any more. A command must be free to
// remove such a one. It asks as a datagram socket, which no listener hears of.
func isStale(name hostpath.Raw) bool {
	file, err := name.Open(unix.O_PATH)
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
