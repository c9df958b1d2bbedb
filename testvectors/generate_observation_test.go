package testvectors

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
)

const (
	seenRoot     = "/ tmpfs 0:50 / rw,nodev"
	seenReadOnly = "/a ext4 8:1 /a ro,nodev"
	seenWritable = "/a ext4 8:1 /a rw,nodev"
)

// observed gives s what the kernel shows of a user's --unshare-all, with these mounts on an empty root.
func (c *chapter) observed(s scene, mounts ...string) scene {
	return s.edit(func(e *receipt.Execution) {
		o := &receipt.Observation{Method: receipt.ByPtrace, PIDDepth: 1, NoNewPrivs: true, Exec: &receipt.ObservedExec{Program: "/p", Cwd: "/"}}
		for _, name := range []string{"ipc", "mnt", "net", "pid", "user", "uts"} {
			o.Namespaces = append(o.Namespaces, receipt.Namespace{Name: name, ID: 1, Private: true})
		}
		for _, line := range append([]string{seenRoot}, mounts...) {
			var m receipt.ObservedMount
			receipttest.Check(c.t, m.UnmarshalText([]byte(line)))
			o.Mounts = append(o.Mounts, m)
		}
		e.Observation = o
	})
}

func (s scene) seeing(change func(*receipt.Observation)) scene {
	return s.edit(func(e *receipt.Execution) { change(e.Observation) })
}

// seeingShared shows the namespaces of those names as the wrapper's.
func (s scene) seeingShared(names ...string) scene {
	return s.seeing(func(o *receipt.Observation) {
		for i, n := range o.Namespaces {
			o.Namespaces[i].Private = n.Private && !slices.Contains(names, n.Name)
		}
	})
}

func (c *chapter) contradicts(name string, s scene, twins ...scene) {
	c.fails(name, byHash, verify.Contradiction, s, twins...)
}

func (c *chapter) observedProcess() {
	c.title = "observation"
	type seen = receipt.Observation
	s := c.observed(on(""))
	c.passes("as declared", byHash, s)
	c.contradicts("the mount namespace is shared", s.seeingShared("mnt"))
	c.contradicts("a private namespace is shared", s.seeingShared("net"), s.seeingShared("net").with("--share-net"))
	c.contradicts("a private namespace is not listed", s.with("--unshare-cgroup"))
	c.contradicts("a shared namespace is private", s.with("--share-net"))
	c.contradicts("a user's user namespace is shared", s.seeingShared("user"), s.seeingShared("user").asRoot())
	c.contradicts("an id is not bwrap's", s.seeing(func(o *seen) { o.Info.Net = 2 }), s.seeing(func(o *seen) { o.Info.Net = 1 }))
	flat := func(o *seen) { o.PIDDepth = 0 }
	c.contradicts("no pid depth", s.seeing(flat))
	sharing := s.sharing().seeingShared("ipc", "net", "pid", "uts")
	c.contradicts("pid depth in a shared namespace", sharing, sharing.seeing(flat), sharing.joining("--pidns", "pid:[1]"))
	chown := s.seeing(func(o *seen) { o.Capabilities = 1 })
	c.contradicts("a capability", chown, chown.with("--cap-add CAP_CHOWN"), s.with("--cap-add CAP_CHOWN"))
	c.contradicts("new privileges", s.seeing(func(o *seen) { o.NoNewPrivs = false }))
	ethernet := s.seeing(func(o *seen) { o.Interfaces = []string{"eth0", "lo"} })
	c.contradicts("an interface", ethernet, s.seeing(func(o *seen) { o.Interfaces = []string{"lo", "sit0"} }), ethernet.with("--share-net").seeingShared("net"))

	early := s.seeing(func(o *seen) { o.Exec = nil })
	c.contradicts("no exec", early, early.seeing(func(o *seen) { o.Method = receipt.ByBlockFD }), s.seeing(func(o *seen) { *o = seen{Method: receipt.NotObserved} }))
	c.contradicts("the session", s.with("--new-session"), s.with("--new-session").seeing(func(o *seen) { o.Exec.NewSession = true }))
	filter := s.with("--seccomp 3").holding(3, "fifo read")
	filtered := filter.seeing(func(o *seen) { o.Exec.SeccompMode = 2 })
	c.contradicts("no filter", filter, filtered)
	c.contradicts("too few filters", filtered.seeing(func(o *seen) { o.Exec.SeccompFilters = new(0) }), filtered.seeing(func(o *seen) { o.Exec.SeccompFilters = new(2) }))
	c.contradicts("a variable", s.seeing(func(o *seen) { o.Exec.EnvDiffers = 1 }))
	sockets := s.holding(3, "socket").seeing(func(o *seen) { o.Exec.Descriptors = []canon.Descriptor{{Kind: canon.Socket}, {Kind: canon.Socket}} })
	c.contradicts("a second descriptor", sockets, sockets.holding(4, "socket"))
	moved := s.with("--dir /d").seeing(func(o *seen) { o.Exec.Cwd = "/d" })
	c.contradicts("the working directory", moved, moved.with("--chdir /d"), moved.with("--setenv HOME /d"))
	c.contradicts("no fallback after chdir", s.with("--dir /d --chdir /d"))
}

func (c *chapter) observedMounts() {
	c.title = "observation"
	see := c.observed
	c.contradicts("a mount is missing", see(shown), see(shown, seenReadOnly))
	c.contradicts("a bind of another directory", see(shown, "/a ext4 8:1 /b ro,nodev"), see(shown, "/a ext4 8:1 /a//deleted ro,nodev"))
	c.contradicts("a bind of another device", see(shown, "/a ext4 8:2 /a ro,nodev"))
	chroot := shown.edit(func(e *receipt.Execution) { e.Watched.Mounts = nil })
	c.contradicts("a bind in a chroot", see(chroot, "/a ext4 8:1 /jail/b ro,nodev"), see(chroot, "/a ext4 8:1 /jail/a ro,nodev"))
	self := on("--ro-bind /proc/self/status /s").has("/proc/self/status file").mounting(hostProc)
	c.contradicts("a bind from bwrap's own procfs", see(self, "/s ext4 8:1 /status ro,nodev"), see(self, "/s proc 0:5 /7/status ro,nodev"))
	tmpfs := on("--tmpfs /t").mounting(submount)
	c.contradicts("a tmpfs of the host", see(tmpfs, "/t tmpfs 0:9 / rw,nodev"), see(tmpfs, "/t tmpfs 0:51 / rw,nodev"))
	queues := on("--mqueue /q").mounting("/q mqueue 0:9 / rw")
	c.contradicts("another type", see(queues, "/q tmpfs 0:51 / rw"), see(queues, "/q mqueue 0:9 / rw"))
	const mask = "/a tmpfs 0:51 / rw,nodev"
	c.contradicts("a covered mount is missing", see(covered, mask), see(covered, "-"+seenReadOnly, mask))

	c.contradicts("not read-only", see(shown, seenWritable))
	c.contradicts("not writable", see(writable, seenReadOnly), see(writable, seenWritable))
	c.contradicts("with devices", see(writable, "/a ext4 8:1 /a rw"), see(bare.with("--dev-bind /a /a"), "/a ext4 8:1 /a rw"))
	c.passes("the flags of a read-only overlay", byHash, see(on("--overlay-src /a --overlay-src /b --ro-overlay /o"), "/o overlay 0:51 / rw"))
	along := see(shown.mounting(submount), seenReadOnly, submount)
	c.contradicts("the flags of a mount that was brought along", along.has("/a/m"),
		along.has("/a/m denied"), along.has("/a/m").with("--not-a-security-boundary"), see(shown.mounting(submount).has("/a/m"), seenReadOnly))

	c.contradicts("another mount", see(bare, seenReadOnly), see(bare, "-"+seenReadOnly))
	c.contradicts("a new file system beneath a bind", see(shown, seenReadOnly, submount), see(writable, seenWritable, submount))
	const proc = "/proc proc 0:51 / rw,nodev"
	c.contradicts("a cover in proc", see(on("--proc /proc"), proc, "/proc/sys proc 0:51 /sys rw"), see(on("--proc /proc"), proc, "/proc/sys proc 0:51 /sys ro"))
	dev := []string{"/dev tmpfs 0:51 / rw,nodev", "/dev/pts devpts 0:52 / rw"}
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		dev = append(dev, "/dev/"+name+" ext4 8:1 /dev/"+name+" rw")
	}
	console := func(line string) scene { return see(on("--dev /dev"), append(slices.Clip(dev), line)...) }
	c.contradicts("the console", console("/dev/console ext4 8:1 /a rw"), console("/dev/console devpts 0:7 /0 rw"))

	lost := shown.with("--tmpfs /a/x").has("/a/x unknown")
	const elsewhere = "/e tmpfs 0:51 / rw,nodev"
	c.contradicts("a lost model, and a missing mount", see(lost, elsewhere), see(lost, seenReadOnly, elsewhere))
	c.contradicts("a lost model, and a writable mount", see(lost, seenWritable, elsewhere))

	file := func(inside receipt.Sight) func(*receipt.Observation) {
		return func(o *receipt.Observation) { o.Paths = []receipt.ObservedPath{{Path: "/a/f", Inside: inside}} }
	}
	c.contradicts("a hidden path is seen", see(bare).seeing(file(receipt.SeenReadOnly)), see(bare).seeing(file(receipt.SeenOther)))
	c.contradicts("a read-only path is writable", see(shown, seenReadOnly).seeing(file(receipt.SeenWritable)), see(shown, seenReadOnly).seeing(file(receipt.SeenReadOnly)))
}
