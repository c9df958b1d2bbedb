package oci

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/lazy"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// The nodes that every container has, and their numbers.
var (
	standardNodes   = strings.Fields("/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/ptmx")
	standardDevices = strings.Fields("1:3 1:5 1:7 1:8 1:9 5:0 5:2")
)

func (d Device) numbers() string { return fmt.Sprintf("%d:%d", d.Major, d.Minor) }

// AddedDevices returns those beyond what every container has.
func (c *Config) AddedDevices() []Device {
	return slices.DeleteFunc(slices.Clone(c.Devices), func(d Device) bool {
		return d.Type == "c" && slices.Contains(standardDevices, d.numbers()) && slices.Contains(standardNodes, d.Path)
	})
}

// DevicesOpen reports whether a node that is made in the container, or comes with its image,
// may lead to a device that it was not given, or to a disk. Only root can make such a node.
func (c *Config) DevicesOpen() bool {
	// Runtimes and engines allow the console, the terminals and the tun device by themselves.
	given := append(slices.Clone(standardDevices), "5:1", "136:*", "10:200")
	for _, d := range c.Devices {
		if d.Type == "c" {
			given = append(given, d.numbers())
		}
	}
	open := true
	for _, rule := range c.DeviceRules {
		switch words := strings.Fields(rule); {
		case rule == "deny a *:* rwm":
			open = false
		case len(words) != 4:
			open = true
		case words[0] == "deny", (words[1] == "b" || words[1] == "c") && words[3] == "m", words[1] == "c" && slices.Contains(given, words[2]):
		default:
			open = true
		}
	}
	return c.Caller == canon.Root && (open || slices.ContainsFunc(c.Flags, func(f string) bool { return slices.Contains(noCgroups, f) }))
}

// RunsAsRoot reports whether a process may act as the host's root, without the help of a setuid program.
func (c *Config) RunsAsRoot() bool {
	ranges := c.UIDMap
	switch users := c.Namespaces["user"]; {
	case c.Caller != canon.Root:
		return false
	case users == "":
		ranges = []IDMap{{Size: math.MaxUint32}}
	case users != NewNamespace, len(ranges) == 0:
		// crun makes up a missing map, and that has root in it.
		return true
	}
	// On an id-mapped mount, another uid of the host owns root's files.
	roots := []uint32{0}
	for _, m := range c.Mounts {
		for _, r := range m.idMap(c.UIDMap) {
			if r.ContainerID == 0 {
				roots = append(roots, r.HostID)
			}
		}
	}
	return slices.ContainsFunc(c.processes(), func(p *Process) bool {
		// crun hands this one to setresuid, for which it means no change.
		return p.UID == math.MaxUint32 || slices.ContainsFunc(roots, func(uid uint32) bool { return p.mayBe(uid, ranges) })
	})
}

// mayBe reports whether p starts with a uid of the host, or is free to take it.
func (p *Process) mayBe(uid uint32, ranges []IDMap) bool {
	// Even under no_new_privs, a program with file capabilities keeps those that were permitted.
	free := slices.ContainsFunc(keys(p.Capabilities), func(set string) bool {
		names := p.Capabilities[set]
		return slices.Contains(names, canon.AllCapabilities) ||
			(set == "ambient" || set == "permitted" || p.UID == 0) && slices.Contains(names, "CAP_SETUID")
	})
	return slices.ContainsFunc(ranges, func(r IDMap) bool {
		return uid >= r.HostID && uid-r.HostID < r.Size && (free || r.ContainerID+(uid-r.HostID) == p.UID)
	})
}

// OuterUID returns the uid with which the command starts, as the runtime's own user namespace
// has it. It reports false if c does not tell.
func (c *Config) OuterUID() (uid uint32, ok bool) {
	switch uid = c.command().UID; c.Namespaces["user"] {
	case "":
		return uid, uid != math.MaxUint32
	case NewNamespace:
		for _, r := range c.UIDMap {
			if uid >= r.ContainerID && uid-r.ContainerID < r.Size {
				return r.HostID + (uid - r.ContainerID), true
			}
		}
	}
	return 0, false
}

// GainsPrivileges reports whether a setuid program can give a process more than it starts with.
func (c *Config) GainsPrivileges() bool {
	return slices.ContainsFunc(c.processes(), func(p *Process) bool { return !p.NoNewPrivileges })
}

// HasLimits reports whether c asks for a limit on memory or processor time.
func (c *Config) HasLimits() bool {
	return slices.ContainsFunc([]string{"memory/limit", "cpu/quota"}, func(name string) bool {
		limit, err := strconv.ParseInt(c.Settings["/linux/resources/"+name], 10, 64)
		return err == nil && limit > 0
	})
}

// KernelExposed returns the paths in a container of root's at which the kernel's settings
// are on a writable mount.
func (c *Config) KernelExposed() (paths []string) {
	for _, m := range c.Mounts {
		switch {
		case c.Caller != canon.Root, m.isReadOnly():
		case m.Type == "proc":
			for _, name := range []string{"bus", "fs", "irq", "sys", "sysrq-trigger"} {
				if p := path.Join(m.Dest, name); !slices.Contains(c.ReadOnly, p) && !slices.Contains(c.Masked, p) {
					paths = append(paths, p)
				}
			}
		case m.Type == "sysfs", m.Type == "cgroup", m.Type == "cgroup2":
			paths = append(paths, m.Dest)
		}
	}
	return setOf(paths)
}

// NotUnderstood names all in c of which this version cannot tell what it does, in phrases
// that are safe to print.
func (c *Config) NotUnderstood() (found []string) {
	note := func(what string, names []string, known ...string) {
		for _, name := range names {
			if !slices.Contains(known, name) {
				found = append(found, what+" "+text.Quote(name))
			}
		}
	}
	note("the member", keys(c.Unknown))
	note("the member", slices.DeleteFunc(keys(c.Settings), isSetting))
	note("the annotation", keys(c.Annotations), knownAnnotations...)
	note("the runtime's flag", c.Flags, slices.Concat(knownFlags, noCgroups)...)
	note("the namespace", keys(c.Namespaces), "cgroup", "ipc", "mnt", "net", "pid", "time", "user", "uts")
	note("the capability", c.capabilityNames(), append((^canon.Capabilities(0)).Names(), canon.AllCapabilities)...)
	if c.Namespaces["mnt"] != NewNamespace {
		found = append(found, "a container with no mount namespace of its own")
	}
	for _, d := range c.Devices {
		note("the type of device", []string{d.Type}, "b", "c")
	}
	for _, m := range c.Mounts {
		if m.mayShowSource() || m.Dest == "/" || m.has("rro") && m.has("rw") || m.Type == bind && !m.has(bind) && !m.has("rbind") {
			found = append(found, m.String())
			continue
		}
		for _, option := range m.Options {
			if !m.knows(option) {
				found = append(found, "the option "+text.Quote(optionName(option))+" of "+m.String())
			}
		}
	}
	return found
}

var index = lazy.Regexp(`/[0-9]+/`)

func isSetting(at string) bool {
	return members()[index().ReplaceAllString(at, "/*/")] == setting ||
		slices.Contains([]string{"/linux/sysctl", "/process/rlimits", "/exec/rlimits"}, path.Dir(at))
}
