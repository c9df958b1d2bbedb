package canon

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// arities gives the number of values that each option of bubblewrap 0.12.0 takes.
var arities = map[string]int{
	"help": 0, "version": 0, "level-prefix": 0, "args": 1, "argv0": 1,

	"unshare-all": 0, "share-net": 0, "unshare-user": 0, "unshare-user-try": 0, "unshare-ipc": 0, "unshare-pid": 0,
	"unshare-net": 0, "unshare-uts": 0, "unshare-cgroup": 0, "unshare-cgroup-try": 0,
	"userns": 1, "userns2": 1, "pidns": 1, "disable-userns": 0, "assert-userns-disabled": 0,

	"uid": 1, "gid": 1, "hostname": 1, "chdir": 1, "exec-label": 1, "file-label": 1, "cap-add": 1, "cap-drop": 1,
	"new-session": 0, "die-with-parent": 0, "as-pid-1": 0, "lock-file": 1, "seccomp": 1, "add-seccomp-fd": 1,
	"not-a-security-boundary": 0, "debug-opt=force-openat-fallback": 0,

	"clearenv": 0, "setenv": 2, "unsetenv": 1,

	"bind": 2, "bind-try": 2, "bind-fd": 2, "ro-bind": 2, "ro-bind-try": 2, "ro-bind-fd": 2, "dev-bind": 2,
	"dev-bind-try": 2, "overlay-src": 1, "overlay": 3, "tmp-overlay": 1, "ro-overlay": 1, "remount-ro": 1, "proc": 1,
	"dev": 1, "tmpfs": 1, "mqueue": 1, "dir": 1, "file": 2, "bind-data": 2, "ro-bind-data": 2, "symlink": 2,
	"chmod": 2, "perms": 1, "size": 1,

	"sync-fd": 1, "block-fd": 1, "userns-block-fd": 1, "info-fd": 1, "json-status-fd": 1,
}

// An option is one of bwrap's, named without its dashes, with its raw values.
type option struct {
	name   string
	values []string
	// fd is the first value, for an option that takes a descriptor.
	fd int
}

func (o option) words() []string { return append([]string{"--" + o.name}, o.values...) }

func (o option) takesDescriptor() bool {
	switch o.name {
	case "args", "file", "bind-data", "ro-bind-data", "seccomp", "userns", "userns2", "pidns":
		return true
	}
	return strings.HasSuffix(o.name, "-fd")
}

// kind returns the operation that o adds, if it adds one.
func (o option) kind() (OpKind, bool) {
	kind := OpKind(strings.TrimSuffix(strings.TrimSuffix(o.name, "-try"), "-fd"))
	_, known := kind.shape()
	return kind, known
}

// bwrap reads numbers with strtol, and lets them wrap. These accept only the
// spellings that it reads as written.

func parseID(s string) (uint32, error) {
	n, err := strconv.ParseUint(s, 10, 32)
	if err != nil || n > math.MaxInt32 {
		return 0, fmt.Errorf("%q is not a decimal number from 0 to %d", s, math.MaxInt32)
	}
	return uint32(n), nil
}

func parseMode(s string) (string, error) {
	n, err := strconv.ParseUint(s, 8, 12)
	if err != nil {
		return "", fmt.Errorf("%q is not an octal mode up to 7777", s)
	}
	return fmt.Sprintf("%04o", n), nil
}

func parseSize(s string) (uint64, error) {
	digits, base := s, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(s), "0x"); ok {
		digits, base = hex, 16
	} else if strings.HasPrefix(s, "0") {
		base = 8
	}
	n, err := strconv.ParseUint(digits, base, 63)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a positive number of bytes", s)
	}
	return n, nil
}

// parseDest cleans a destination, which bwrap takes from the sandbox's root
// even if it is relative.
func parseDest(s string) (string, error) {
	if s == "" {
		return "", errors.New("the destination is empty: is a variable unset?")
	}
	var dest strings.Builder
	last := ""
	for name := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == '/' }) {
		if last = name; name == ".." {
			return "", fmt.Errorf("the destination %q holds \"..\", which bwrap's versions read differently: write the path without it", s)
		}
		if name != "." {
			dest.WriteString("/" + name)
		}
	}
	if dest.Len() == 0 {
		return "/", nil
	}
	if last == "." {
		return "", fmt.Errorf("the destination %q ends in \"/.\", which makes bwrap follow a symlink there: leave the dot out", s)
	}
	return Escape(dest.String()), nil
}
