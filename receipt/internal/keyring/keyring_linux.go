// Package keyring counts the keys of the kernel's keyrings that a command could read.
// It reads none of them.
package keyring

import (
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/procfs"
)

// takeable are the rights with which a keyring's owner can come to possess it: link and setattr.
const takeable = 0x00300000

// readableTypes are those whose payload the kernel hands out in clear.
var readableTypes = []string{"user", "big_key", "rxrpc"}

// A key is a line of /proc/keys, which keyrings(7) describes.
type key struct {
	serial, uid       int
	rights            uint64
	kind, description string
}

// Readable returns how many keys a command with this thread's keyrings could read, also by
// linking a keyring of the account. The persistent one is only in reach from this user namespace.
func Readable(sameUserNamespace bool) int {
	var rings []key
	uid, keys := unix.Getuid(), list()
	for _, k := range keys {
		if k.kind == "keyring" && k.uid == uid && !k.holdsNothing() && (k.rights&takeable != 0 || sameUserNamespace && k.isPersistent()) {
			rings = append(rings, k)
		}
	}
	if rings == nil {
		return countReadable(keys)
	}
	count := make(chan int)
	go func() {
		runtime.LockOSThread() // Its keyring must serve no other goroutine.
		for _, ring := range rings {
			// What fails here fails for the command too.
			if ring.isPersistent() {
				_, _ = unix.KeyctlInt(unix.KEYCTL_GET_PERSISTENT, -1, unix.KEY_SPEC_THREAD_KEYRING, 0, 0)
			} else {
				_, _ = unix.KeyctlInt(unix.KEYCTL_LINK, ring.serial, unix.KEY_SPEC_THREAD_KEYRING, 0, 0)
			}
		}
		n := countReadable(list())
		// The main thread would outlast this goroutine.
		_, _ = unix.KeyctlInt(unix.KEYCTL_CLEAR, unix.KEY_SPEC_THREAD_KEYRING, 0, 0, 0)
		count <- n
	}()
	return <-count
}

func (k key) isPersistent() bool { return strings.HasPrefix(k.description, "_persistent.") }

// holdsNothing also knows the user-session keyring that has only its link to the user keyring.
func (k key) holdsNothing() bool {
	return strings.HasSuffix(k.description, ": empty") || k.description == "_uid_ses."+strconv.Itoa(k.uid)+": 1"
}

func countReadable(keys []key) (n int) {
	for _, k := range keys {
		// systemd gives each service its id in this way.
		if !slices.Contains(readableTypes, k.kind) || strings.HasPrefix(k.description, "invocation_id: ") {
			continue
		}
		// With no buffer, this only asks for the size.
		if _, err := unix.KeyctlInt(unix.KEYCTL_READ, k.serial, 0, 0, 0); err == nil {
			n++
		}
	}
	return n
}

// list returns the keys that this thread may view. A kernel without keyrings has no such file.
func list() (keys []key) {
	table, _ := procfs.Read("/proc/keys")
	for line := range strings.Lines(table) {
		f := strings.Fields(line)
		if len(f) < 9 {
			continue
		}
		serial, _ := strconv.ParseInt(f[0], 16, 32)
		rights, _ := strconv.ParseUint(f[4], 16, 32)
		uid, _ := strconv.Atoi(f[5])
		keys = append(keys, key{int(serial), uid, rights, f[7], strings.Join(f[8:], " ")})
	}
	return keys
}
