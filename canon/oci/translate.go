package oci

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// Sandbox returns c in the terms of bwrap, as far as they go. What is not a part of the
// host, such as the image, is a tmpfs there. It has no hash of its own, and its mounts
// mean something only together with [Config.Reach].
func (c *Config) Sandbox() *canon.Sandbox {
	s := c.unfiltered()
	if c.Seccomp != nil {
		s.Seccomp = []canon.Digest{c.Seccomp.digest()}
	}
	return s
}

// unfiltered is [Config.Sandbox] without the filter, whose digest costs more than all the rest.
func (c *Config) unfiltered() *canon.Sandbox {
	p := c.command()
	s := &canon.Sandbox{
		Version: canon.Version, Caller: c.Caller, Chdir: true, Cwd: p.Cwd, UID: &p.UID, GID: &p.GID, Hostname: c.Hostname,
		Env: p.Env, SealedEnv: p.SealedEnv, Descriptors: c.Descriptors, Flags: []canon.Flag{canon.NewSession},
		Capabilities: c.capabilities(), PIDNS: c.joined("pid"), UserNS: c.joined("user"),
		Namespaces: canon.Namespaces{
			Cgroup: c.sharing("cgroup"), IPC: c.sharing("ipc"), Net: c.sharing("net"), PID: c.sharing("pid"), User: c.sharing("user"), UTS: c.sharing("uts"),
		},
	}
	if len(p.SealedEnv) > 0 {
		s.SealKey = c.SealKey
	}
	s.Filesystem, _ = c.steps(new(Instance))
	return s
}

func (c *Config) joined(namespace string) string {
	if how := c.Namespaces[namespace]; path.IsAbs(how) {
		return how
	}
	return ""
}

// sharing takes a network that leads anywhere for shared.
func (c *Config) sharing(namespace string) canon.Sharing {
	switch how := c.Namespaces[namespace]; {
	case namespace == "net" && c.Network != NetworkNone:
	case how == NewNamespace, how == "" && namespace == "user" && c.Caller == canon.User:
		return canon.Private
	}
	return canon.Shared
}

// OpenNetwork names the network that the command has, or returns "" if it has only a
// loopback of its own.
func (c *Config) OpenNetwork() string {
	switch how := c.Namespaces["net"]; {
	case how == "":
		return "the host's network"
	case c.Network == NetworkConnected:
		return "a network with a way out"
	case c.Network == NetworkUnknown:
		return "a network whose interfaces were not seen"
	case how != NewNamespace:
		return "a network that others may share"
	}
	return ""
}

// processes holds the command and, for an exec, the process whose container it shares.
func (c *Config) processes() []*Process { return slices.Compact([]*Process{&c.Process, c.command()}) }

func (c *Config) capabilityNames() (names []string) {
	for _, p := range c.processes() {
		for _, set := range p.Capabilities {
			names = append(names, set...)
		}
	}
	return setOf(names)
}

// capabilities returns all that are in any set, since a file of the image can raise them.
func (c *Config) capabilities() []string {
	set, err := canon.ParseCapabilities(c.capabilityNames()...)
	if err != nil || set == ^canon.Capabilities(0) {
		return []string{canon.AllCapabilities}
	}
	return set.Names()
}

// Reach returns what [reach.New] needs beside [Config.Sandbox].
func (c *Config) Reach(in *Instance) *reach.Container {
	r := &reach.Container{OwnUsers: c.Namespaces["user"] == NewNamespace, DevicesOpen: c.DevicesOpen()}
	_, r.Steps = c.steps(in)
	if unknown := c.NotUnderstood(); unknown != nil {
		r.Doubt = "this version does not understand " + unknown[0]
	} else if overlay := c.enginesOverlay(in); overlay != "" {
		r.Doubt = overlay + " is the engine's overlay, whose layers may be any part of the host"
	} else if exposed := c.KernelExposed(); exposed != nil && (c.RunsAsRoot() || c.GainsPrivileges() || len(c.capabilityNames()) > 0) {
		r.Doubt = "the host's root can write " + text.Quote(exposed[0]) + ", and so change what the kernel does"
	}
	return r
}

// steps returns what the runtime does to the file system, in order.
func (c *Config) steps(in *Instance) (ops []canon.Op, details []reach.Detail) {
	usual := 8 + len(c.Mounts) + len(c.ReadOnly) + len(c.Masked)
	ops, details = make([]canon.Op, 0, usual), make([]reach.Detail, 0, usual)
	add := func(op canon.Op, d reach.Detail) { ops, details = append(ops, op), append(details, d) }
	mount := func(m Mount, d reach.Detail) {
		op := m.op()
		add(op, d)
		if m.isReadOnly() && !op.Kind.IsBind() {
			add(canon.Op{Kind: canon.RemountRO, Dest: m.Dest}, reach.Detail{Text: d.Text})
		}
	}
	d := reach.Detail{Kind: reach.DetailBind, Text: c.root().String()}
	if c.Root.Path == "" {
		d.Source, d.Own = cmp.Or(in.Root, "/"), true
	}
	mount(c.root(), d)
	for _, m := range c.Mounts {
		mount(m, m.detail(in))
	}
	if !slices.ContainsFunc(c.Mounts, func(m Mount) bool { return m.Type == bind && m.Dest == "/dev" }) {
		add(canon.Op{Kind: canon.Dev, Dest: "/dev"}, reach.Detail{Kind: reach.DetailStandardNodes, Text: "the standard devices"})
	}
	for _, d := range c.AddedDevices() {
		add(canon.Op{Kind: canon.DevBind, Source: c.hostPath(d), Dest: d.Path}, reach.Detail{Kind: reach.DetailNode, Text: "the device " + text.Quote(d.Path)})
	}
	for _, p := range c.ReadOnly {
		add(canon.Op{Kind: canon.RemountRO, Dest: p}, reach.Detail{Kind: reach.DetailReadOnlyPath, Text: "the read-only path " + text.Quote(p)})
	}
	for _, p := range c.Masked {
		add(tmpfsAt(p), reach.Detail{Kind: reach.DetailMaskedPath, Text: "the masked path " + text.Quote(p)})
	}
	return ops, details
}

// rootType is no type of a [Config.Mounts].
const rootType = "/"

func (c *Config) root() Mount {
	m := Mount{Dest: "/", Type: rootType, Source: c.Root.Path}
	if c.Root.ReadOnly {
		m.Options = []string{"ro"}
	}
	return m
}

func (m Mount) op() canon.Op {
	switch {
	case m.Source != "" && m.isReadOnly():
		return canon.Op{Kind: canon.ROBind, Source: m.Source, Dest: m.Dest}
	case m.Source != "":
		return canon.Op{Kind: canon.Bind, Source: m.Source, Dest: m.Dest}
	case m.Type == "proc":
		return canon.Op{Kind: canon.Proc, Dest: m.Dest}
	}
	return tmpfsAt(m.Dest)
}

func (m Mount) detail(in *Instance) reach.Detail {
	d := reach.Detail{Kind: reach.DetailNewFilesystem, Text: m.String(), Type: m.Type, NoDev: m.has("nodev"), CopyUp: m.has("tmpcopyup")}
	if m.Type == bind {
		d.Kind, d.Deep, d.Flat = reach.DetailBind, m.has("rro"), !m.has("rbind")
	}
	if m.Engine != "" {
		d.Source, d.Own = cmp.Or(in.Files[m.Engine], "/"), plainFiles[m.Engine] == m.Dest
	}
	return d
}

// String returns m as one would give it to an engine, safe to print.
func (m Mount) String() string {
	suffix := ""
	if m.isReadOnly() {
		suffix = ":ro"
	}
	switch {
	case m.Type == rootType && m.Source == "":
		return "the image"
	case m.Type == rootType:
		return "--rootfs " + text.Quote(m.Source+suffix)
	case m.Source != "":
		return "-v " + text.Quote(m.Source+":"+m.Dest+suffix)
	case m.Engine != "":
		return "the engine's " + text.Quote(m.Engine) + " at " + text.Quote(m.Dest+suffix)
	case m.Type == "tmpfs":
		return "--tmpfs " + text.Quote(m.Dest+suffix)
	}
	return "the " + text.Quote(m.Type) + " mount at " + text.Quote(m.Dest+suffix)
}

// hostPath names d by its numbers, since its path in the container may be any. In a user
// namespace, a runtime ignores them, and binds what the host has at that path.
func (c *Config) hostPath(d Device) string {
	if c.Caller == canon.User || c.Namespaces["user"] != "" {
		return d.Path
	}
	kind := "char"
	if d.Type == "b" {
		kind = "block"
	}
	return fmt.Sprintf("/dev/%s/%d:%d", kind, d.Major, d.Minor)
}
