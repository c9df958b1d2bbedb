package preset

import (
	"maps"
	"path"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// sandboxHome is $HOME under [Strict].
const sandboxHome = "/tmp/home"

// operations turns the plan into mounts, parents first.
func (p *plan) operations() []canon.Op {
	paths := slices.Sorted(maps.Keys(p.uses))
	var ops []canon.Op
	if paths[0] == "/" {
		ops, paths = p.mount(ops, "/"), paths[1:]
	}
	// bwrap leaves /proc/sys writable for root.
	ops = append(ops, canon.Op{Kind: canon.Dev, Dest: "/dev"}, canon.Op{Kind: canon.Proc, Dest: "/proc"},
		canon.Op{Kind: canon.RemountRO, Dest: "/proc"})
	for _, hostPath := range paths {
		ops = p.mount(ops, hostPath)
	}
	for _, link := range p.links {
		model := reach.New(p.input(ops))
		if _, onHost := model.Behind(link.Dest); !onHost && model.Follow(link.Dest).Type == canon.Absent {
			ops = append(ops, link)
		}
	}
	if p.name == Strict && p.useOf(sandboxHome) == scratch {
		ops = append(ops, canon.Op{Kind: canon.Dir, Dest: sandboxHome, Perms: "0755"})
	}
	if p.uses["/"] == 0 {
		// A write outside the workspace should fail, not vanish.
		ops = append(ops, canon.Op{Kind: canon.RemountRO, Dest: "/"})
	}
	return ops
}

func (p *plan) mount(ops []canon.Op, hostPath string) []canon.Op {
	switch p.uses[hostPath] {
	case readOnly:
		return append(p.pin(ops, hostPath), canon.Op{Kind: canon.ROBind, Source: hostPath, Dest: hostPath})
	case writable:
		return append(p.pin(ops, hostPath), canon.Op{Kind: canon.Bind, Source: hostPath, Dest: hostPath})
	case scratch:
		return append(ops, canon.Op{Kind: canon.Tmpfs, Dest: hostPath, Perms: "0755"})
	}
	// The model finds it also where another host mount shows it.
	ops = p.pin(ops, hostPath)
	last := ""
	for _, place := range reach.New(p.input(ops)).Places(hostPath) {
		if last == "" || !canon.Within(place.Inside, last) {
			ops, last = append(ops, place.Mask()), place.Inside
		}
	}
	return ops
}

// pin binds each writable directory above hostPath onto itself, so that the
// command cannot rename it and take hostPath out from under the next run's mount.
func (p *plan) pin(ops []canon.Op, hostPath string) []canon.Op {
	dir := path.Dir(hostPath)
	if dir == hostPath || p.uses[dir] != 0 || p.useOf(dir) != writable ||
		slices.ContainsFunc(ops, func(op canon.Op) bool { return op.Dest == dir }) {
		return ops
	}
	return append(p.pin(ops, dir), canon.Op{Kind: canon.Bind, Source: dir, Dest: dir})
}

func (p *plan) input(ops []canon.Op) reach.Input {
	sandbox := &canon.Sandbox{Caller: canon.User, Filesystem: ops, Namespaces: canon.Namespaces{PID: canon.Private}}
	return reach.Input{Sandbox: sandbox, Host: p.Host}
}
