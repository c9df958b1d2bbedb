package canon

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// AllCapabilities alone in [Sandbox.Capabilities] means that root gave no
// capability option, so that the command keeps whatever bwrap had.
const AllCapabilities = "ALL"

// capabilityNames is indexed by the kernel's numbers.
var capabilityNames = [...]string{
	"CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_DAC_READ_SEARCH", "CAP_FOWNER", "CAP_FSETID", "CAP_KILL", "CAP_SETGID",
	"CAP_SETUID", "CAP_SETPCAP", "CAP_LINUX_IMMUTABLE", "CAP_NET_BIND_SERVICE", "CAP_NET_BROADCAST", "CAP_NET_ADMIN",
	"CAP_NET_RAW", "CAP_IPC_LOCK", "CAP_IPC_OWNER", "CAP_SYS_MODULE", "CAP_SYS_RAWIO", "CAP_SYS_CHROOT",
	"CAP_SYS_PTRACE", "CAP_SYS_PACCT", "CAP_SYS_ADMIN", "CAP_SYS_BOOT", "CAP_SYS_NICE", "CAP_SYS_RESOURCE",
	"CAP_SYS_TIME", "CAP_SYS_TTY_CONFIG", "CAP_MKNOD", "CAP_LEASE", "CAP_AUDIT_WRITE", "CAP_AUDIT_CONTROL",
	"CAP_SETFCAP", "CAP_MAC_OVERRIDE", "CAP_MAC_ADMIN", "CAP_SYSLOG", "CAP_WAKE_ALARM", "CAP_BLOCK_SUSPEND",
	"CAP_AUDIT_READ", "CAP_PERFMON", "CAP_BPF", "CAP_CHECKPOINT_RESTORE",
}

// Capabilities is a set of Linux capabilities, with the kernel's bit for each.
// As text it is hexadecimal, as in /proc/PID/status.
type Capabilities uint64

// ParseCapabilities returns the union of the named capabilities. Letter case is
// free, and [AllCapabilities] stands for every one.
func ParseCapabilities(names ...string) (Capabilities, error) {
	var set Capabilities
	for _, name := range names {
		upper := strings.ToUpper(name)
		bit := slices.Index(capabilityNames[:], upper)
		switch {
		case upper == AllCapabilities:
			set = ^Capabilities(0)
		case bit < 0:
			return 0, fmt.Errorf("%q is not a capability: give one name such as CAP_NET_RAW, or ALL", name)
		default:
			set |= 1 << bit
		}
	}
	return set, nil
}

// Names returns the names of the known capabilities in c, sorted.
func (c Capabilities) Names() []string {
	var names []string
	for bit, name := range capabilityNames {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// MarshalText implements [encoding.TextMarshaler].
func (c Capabilities) MarshalText() ([]byte, error) {
	return strconv.AppendUint(nil, uint64(c), 16), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Capabilities) UnmarshalText(digits []byte) error {
	n, err := strconv.ParseUint(string(digits), 16, 64)
	*c = Capabilities(n)
	return err
}
