package canon

import (
	"errors"
	"fmt"
	"slices"
)

// last returns the index of the last option of that name, or -1.
func (inv *Invocation) last(name string) int {
	for i, o := range slices.Backward(inv.options) {
		if o.name == name {
			return i
		}
	}
	return -1
}

func (inv *Invocation) has(names ...string) bool {
	return slices.ContainsFunc(inv.options, func(o option) bool { return slices.Contains(names, o.name) })
}

// Descriptor returns the descriptor that bwrap will use for an option such as
// "info-fd", where the last one given wins.
func (inv *Invocation) Descriptor(option string) (fd int, given bool) {
	i := inv.last(option)
	if i < 0 {
		return 0, false
	}
	return inv.options[i].fd, true
}

// Uses reports whether an option names descriptor fd.
func (inv *Invocation) Uses(fd int) bool {
	return slices.ContainsFunc(inv.options, func(o option) bool { return o.takesDescriptor() && o.fd == fd })
}

// Argv0 returns the value of --argv0, or nil.
func (inv *Invocation) Argv0() *string {
	if i := inv.last("argv0"); i >= 0 {
		return &inv.options[i].values[0]
	}
	return nil
}

// checkCombinations refuses what bwrap refuses and the canonical form would hide.
func (inv *Invocation) checkCombinations() error {
	for _, need := range [][2]string{
		{"userns-block-fd", "unshare-user"}, {"userns-block-fd", "info-fd"}, {"disable-userns", "unshare-user"},
	} {
		if inv.has(need[0]) && !inv.has(need[1]) {
			return fmt.Errorf("--%s requires --%s", need[0], need[1])
		}
	}
	switch {
	case inv.has("userns") && inv.has("unshare-user", "unshare-user-try", "unshare-all"):
		return errors.New("--userns cannot be combined with an option that unshares the user namespace")
	case inv.has("seccomp") && inv.has("add-seccomp-fd"):
		return errors.New("--seccomp cannot be combined with --add-seccomp-fd: use the latter for each program")
	case slices.IndexFunc(inv.options, func(o option) bool { return o.name == "argv0" }) != inv.last("argv0"):
		return errors.New("--argv0 is given twice")
	}
	return nil
}
