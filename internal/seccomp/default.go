package seccomp

import "slices"

// A group is calls that serve one purpose.
type group struct {
	title string
	calls []string
}

// notPermitted is EPERM.
const notPermitted = 1

var keyringCalls = []string{"add_key", "keyctl", "request_key"}

// refused is what the default filter refuses. Its bytes are in released hashes, so
// neither this list nor its order may change: a new list needs a new name.
var refused = []group{
	{"terminal injection", []string{"ioctl:TIOCSTI", "ioctl:TIOCLINUX"}},
	{"line disciplines", []string{"ioctl:TIOCSETD"}},
	{"keyrings", keyringCalls},
	{"bpf", []string{"bpf"}},
	{"io_uring", []string{"io_uring_setup", "io_uring_enter", "io_uring_register"}},
	{"userfaultfd", []string{"userfaultfd", "ioctl:USERFAULTFD_IOC_NEW"}},
	{"perf", []string{"perf_event_open"}},
	{"kernel modules", []string{"init_module", "finit_module", "delete_module"}},
	{"kexec", []string{"kexec_load", "kexec_file_load"}},
	{"file handles", []string{"open_by_handle_at"}},
	{"vsock", []string{"socket:AF_VSOCK"}},
	{"crypto sockets", []string{"socket:AF_ALG"}},
	{"administration", []string{
		"acct", "clock_settime", "ioperm", "iopl", "quotactl", "quotactl_fd", "reboot", "settimeofday", "swapoff", "swapon", "syslog", "vhangup",
	}},
	{"obsolete calls", []string{"lookup_dcookie", "modify_ldt", "uselib", "vm86"}},
}

// DefaultCalls returns the names that the built-in filter refuses, sorted.
func DefaultCalls() (names []string) {
	for _, g := range refused {
		names = append(names, g.calls...)
	}
	slices.Sort(names)
	return names
}

// Default returns the built-in filter. It is one program for x86-64 and arm64, so that a
// sandbox has one hash on both. On any other machine it kills.
func Default() []byte {
	program := []instruction{{code: loadData, k: offsetArch}}
	for _, a := range []abi{amd64, i386, arm64, arm32} {
		part := refusals(a)
		program = append(program, instruction{code: ifEqual, k: a.arch, jf: uint8(len(part))})
		program = append(program, part...)
	}
	return encode(append(program, instruction{code: returnConstant, k: killProcess}))
}

// refusals returns the part for one ABI. An allowed call is decided by its number alone,
// ioctl and the socket calls aside, so that the kernel caches the answer.
func refusals(a abi) []instruction {
	var routes []route
	for _, g := range refused {
		for _, name := range g.calls {
			u, _ := useOf(name)
			routes = append(routes, u.routes(a)...)
		}
	}
	number := instruction{code: loadData, k: offsetNumber}
	part := []instruction{number}
	var exits []int
	refuseIf := func(code uint16, k uint32) {
		exits, part = append(exits, len(part)), append(part, instruction{code: code, k: k})
	}
	if a == amd64 {
		// All of x32 goes: with its bit, and by its own numbers without it.
		refuseIf(ifAnyOf, x32Bit)
		part = append(part, instruction{code: ifAtLeast, k: x32First + uint32(len(x32Own)), jt: 1})
		refuseIf(ifAtLeast, x32First)
	}
	for _, r := range routes {
		if r.when.mask == 0 {
			refuseIf(ifEqual, r.nr)
			continue
		}
		part = append(part, instruction{code: ifEqual, k: r.nr, jf: 3}, instruction{code: loadData, k: r.when.offset()})
		refuseIf(ifEqual, r.when.value)
		part = append(part, number)
	}
	for _, at := range exits {
		part[at].jt = uint8(len(part) - at)
	}
	return append(part, instruction{code: returnConstant, k: allow}, instruction{code: returnConstant, k: errno | notPermitted})
}
