package testvectors

import (
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// Most cases ask about the file /a/f. A restriction turns each answer into a result:
// no passes, unknown is undecided, and yes breaks it.
var (
	bare     = on("").has("/a/f file")
	shown    = bare.with("--ro-bind /a /a")
	writable = bare.with("--bind /a /a")
	covered  = shown.with("--tmpfs /a")

	unread    = hiding("/a/f")
	unwritten = ruling("write_masked: [/a/f]")
)

const (
	submount     = "/a/m tmpfs 0:9 / rw"
	hostProc     = "/proc proc 0:5 / rw"
	readOnlyHost = "/ ext4 8:1 / ro"
)

func hiding(p string) policy { return ruling("hidden: [" + p + "]") }

func (c *chapter) facts() {
	c.title = "facts"
	c.fails("1, 3: a path is absent only by its parent", hiding("/a/x"), profile.Undecided, shown,
		shown.has("/a lacks x"), on("--ro-bind /a /a").has("/a empty"), on("").has("/a absent"), on("--ro-bind /a /a").has("/a file"))
	c.fails("2: beneath a denied directory", hiding("/a/x"), profile.Undecided, on("").has("/a denied"))
	c.fails("a path that is too long", hiding("/l"), profile.Undecided,
		on("").has("/a empty", "/l symlink to a/"+strings.Repeat("x", canon.MaxPath)), on("").has("/a empty", "/l symlink to a/x"))
	c.fails("a symlink is followed", hiding("/l"), profile.BrokeHidden, shown.has("/l symlink to a/f"), bare.has("/l symlink to a/f"))
	c.fails("dot-dot after a symlink", hiding("/l"), profile.BrokeHidden, shown.has("/l symlink to m/../f", "/m symlink to a/d", "/a/d", "/f file"))
	c.fails("a loop of symlinks", hiding("/l"), profile.Undecided, on("").has("/l symlink to l"))
	second := bare.with("--ro-bind /b /b")
	c.fails("two paths with one location", unread, profile.BrokeHidden, second.mounting("/b ext4 8:1 /a rw"), second.mounting("/b ext4 8:2 /a rw"))
	chroot := func(e *receipt.Execution) { e.Watched.Mounts = nil }
	c.fails("no mount at the root", unwritten, profile.BrokeReadOnly, writable.edit(chroot), shown.edit(chroot))
}

func (c *chapter) mounts() {
	c.title = "mounts"
	try := shown.with("--ro-bind-try /b /a")
	c.fails("1: a skipped operation", unread, profile.BrokeHidden, try.has("/b absent"), try)
	c.fails("2: a destination is resolved inside", unread, profile.BrokeHidden,
		shown.with("--symlink b /l --tmpfs /l").has("/l symlink to a"), shown.with("--symlink a /l --tmpfs /l"))
	elsewhere := covered.with("--ro-bind /b /b --tmpfs /b/x")
	c.fails("2: an unknown destination loses the model", unread, profile.Undecided, elsewhere.has("/b/x unknown"), elsewhere)
	c.fails("2: a destination in a new procfs", unread, profile.Undecided,
		covered.with("--proc /p --tmpfs /p/self/x"), covered.with("--proc /p --tmpfs /p/sys"))
	c.fails("3: the later mount covers", unread, profile.BrokeHidden, covered.with("--ro-bind /a /a"), covered)
	pin := on("--bind / / --tmpfs /d")
	c.fails("3: a mount at the root drops the pins", ruling("pinned: [/d]"), profile.BrokePinned, pin.with("--bind / /"), pin)

	below := on("").has("/a/m/f file").mounting(submount)
	c.fails("4, 5: a bind brings host mounts along, and an overlay does not", hiding("/a/m/f"), profile.BrokeHidden,
		below.with("--ro-bind /a /a"), below.with("--overlay-src /a --tmp-overlay /a"))
	c.fails("4: a writable view", unwritten, profile.BrokeReadOnly, writable, shown, writable.mounting(readOnlyHost))
	device := on("").has("/a/f char-device")
	c.fails("4: a device", unread, profile.BrokeHidden, device.with("--dev-bind /a /a"),
		device.with("--bind /a /a"), device.with("--dev-bind /a /a").mounting("/ ext4 8:1 / rw,nodev"))
	c.fails("5: no layer shadows another", unread, profile.BrokeHidden, bare.with("--overlay-src /a --overlay-src /b --ro-overlay /o").has("/b/f file"))
	c.fails("5: only the upper layer is writable", unwritten, profile.BrokeReadOnly,
		bare.with("--overlay-src /b --overlay /a /k /o"), bare.with("--overlay-src /a --overlay /b /k /o"))
	layer := covered.with("--overlay-src /b --tmp-overlay /b --ro-bind /dev/null /b/x")
	c.fails("5: a destination that may be a whiteout", unread, profile.Undecided, layer.has("/b/x char-device"), layer.has("/b/x file"))
	proc := on("--proc /proc").mounting(hostProc)
	c.fails("6: proc in a shared pid namespace", ruling("masked: [/proc]"), profile.BrokeMasked, proc.sharing(), proc)
	c.fails("7: remount-ro changes one mount", ruling("write_masked: [/a/m/f]"), profile.BrokeReadOnly,
		below.with("--bind /a /a --remount-ro /a"), below.with("--bind /a /a --remount-ro /a/m"))
	c.fails("8: a covered mount still pins", ruling("pinned: [/a/d]"), profile.BrokePinned,
		writable.has("/a/d"), writable.with("--tmpfs /a/d --bind /a /a"))
	c.fails("9: a new file system shows nothing", unread, profile.BrokeHidden, shown.with("--dir /a"),
		shown.with("--mqueue /a"), shown.with("--ro-bind-data 3 /a/f").holding(3, "fifo read"))
	c.fails("10: dev binds the host's devices", hiding("/dev/zero"), profile.BrokeHidden,
		on("--dev /dev").has("/dev/zero char-device"), on("--tmpfs /dev").has("/dev/zero char-device"))
	c.fails("11: chmod writes", unwritten, profile.BrokeReadOnly, writable.with("--chmod 0600 /a/f --remount-ro /a"), writable.with("--remount-ro /a"))
	c.fails("11: file writes", unwritten, profile.BrokeReadOnly, writable.with("--file 3 /a/f --remount-ro /a").holding(3, "fifo read"))
	c.fails("11: a new symlink writes", ruling("read_only: [/a/n]"), profile.BrokeReadOnly,
		writable.with("--symlink f /a/n --remount-ro /a").has("/a/n absent"), writable.with("--remount-ro /a").has("/a/n absent"))
	c.fails("11: an overlay writes its work directory", ruling("read_only: [/k]"), profile.BrokeReadOnly,
		on("--overlay-src /a --overlay /b /k /o"), on("--overlay-src /k --overlay /b /a /o"))
}

func (c *chapter) answers() {
	c.title = "answers"
	c.fails("read", unread, profile.BrokeHidden, shown, shown.with("--ro-bind /dev/null /a/f"), shown.has("/a/f absent"))
	c.fails("write of a FIFO on a read-only mount", unwritten, profile.BrokeReadOnly, shown.has("/a/f fifo"),
		writable.has("/a/f socket"), bare.with("--overlay-src /a --tmp-overlay /a").has("/a/f fifo"))
	c.fails("write of a device on a read-only mount", unwritten, profile.BrokeReadOnly, on("--dev-bind /a /a --remount-ro /a").has("/a/f char-device"))
	c.fails("create", ruling("not_created: [/a/n/x]"), profile.BrokeReadOnly,
		writable.has("/a lacks n"), shown.has("/a lacks n"), writable.has("/a/n file"), writable.has("/a/n/x file"))
	placeholder := writable.with("--tmpfs /a/n").has("/a/n absent")
	c.fails("create of a mount point", ruling("not_created: [/a/n]"), profile.BrokeReadOnly, placeholder.with("--bind /a /b"), placeholder)
	c.fails("replace of a directory on the way", ruling("pinned: [/a/d/e]"), profile.BrokePinned,
		writable.with("--tmpfs /a/d/e"), writable.with("--bind /a/d /a/d --tmpfs /a/d/e"))
	link := []string{"/a/l symlink to /b", "/b"}
	c.fails("replace of a symlink on the way", ruling("read_only: [/a/l]"), profile.BrokeReadOnly, writable.has(link...), shown.has(link...))

	other := bare.with("--ro-bind /b /b")
	c.fails("beneath: a view", hiding("/a"), profile.BrokeHidden, bare.with("--ro-bind /a/f /x"), other)
	c.fails("beneath: a host mount", hiding("/a"), profile.BrokeHidden, other.mounting(submount, "/b tmpfs 0:9 / rw"), other.mounting(submount))
	c.fails("beneath: a descriptor", hiding("/a"), profile.BrokeHidden, bare.holding(3, "file read /a/f"))
	c.fails("beneath: a watched link", hiding("/a"), profile.BrokeHidden, other.has(link...).watching("/a/l"), other.has(link...))
	c.fails("beneath: a located link", hiding("/a"), profile.BrokeHidden, other.has(link...).locating("/a/l", reach.Credential, ""))
	c.fails("no security boundary", unwritten, profile.Undecided, shown.with("--not-a-security-boundary"))
	linked := other.has("/a/f file links 2")
	c.fails("another hard link", unread, profile.Undecided, linked, linked.mounting("/b ext4 8:2 / rw"), linked.has("/b file"))
	c.fails("a view of another file with hard links", unread, profile.Undecided, linked.has("/b file links 2"))
}

func (c *chapter) waysAround() {
	c.title = "ways around the mounts"
	fails := func(name string, s scene, twins ...scene) { c.fails(name, unread, profile.MountsBypassed, s, twins...) }
	root, directory := bare.asRoot(), bare.holding(3, "directory read /b")
	fails("1: a directory on a descriptor", directory, bare.holding(3, "file read /b"))
	fails("1: a directory on a stream", bare.holding(0, "directory read /b"))
	processes := root.sharing().with("--unshare-pid --ro-bind /proc /proc").mounting(hostProc)
	fails("2: the host's processes", processes, processes.with("--unshare-user"), processes.with("--tmpfs /proc"))
	fails("2: one process of the host", root.with("--ro-bind /proc/1 /p").mounting(hostProc), root.with("--ro-bind /proc/sys /p").mounting(hostProc))
	fails("2: a joined user namespace", bare.sharing().joining("--userns", "user:[1]").with("--unshare-pid --ro-bind /proc /proc").mounting(hostProc),
		bare.with("--ro-bind /proc /proc").mounting(hostProc))
	fails("3: a capability", root.with("--cap-add CAP_MKNOD"), root.with("--cap-add CAP_MKNOD --unshare-user"), root.with("--cap-add CAP_KILL"))
	fails("4: a shared pid namespace", root.sharing(), root.sharing().with("--unshare-pid"), bare.sharing())
	fails("5: a joined pid namespace", bare.joining("--pidns", "pid:[1]"))
	fails("6: the host's devices", root.with("--dev-bind /dev /dev"), root.with("--bind /dev /dev"), bare.with("--dev-bind /dev /dev"))
	fails("6: a disk", root.with("--dev-bind /d /d").has("/d block-device"), root.with("--dev-bind /d /d").has("/d char-device"))
	const admin = "--cap-add CAP_SYS_ADMIN"
	fails("7: a covered view", covered.with(admin), bare.with(admin))
	c.fails("7: a read-only view", unwritten, profile.MountsBypassed, shown.with(admin), shown.with(admin).mounting(readOnlyHost))
	c.fails("7: a pin", ruling("pinned: [/a/d]"), profile.MountsBypassed, writable.with("--tmpfs /a/d "+admin))
	const lost = "--ro-bind /b /b --tmpfs /b/x"
	c.fails("8: a lost model", unwritten, profile.Undecided, shown.with(lost).has("/b/x denied"), bare.with(lost).has("/b/x denied"))
	c.fails("the opened host lets create", ruling("not_created: [/a/n]"), profile.MountsBypassed, directory.has("/a lacks n"))
	c.fails("the opened host lets replace", ruling("pinned: [/a]"), profile.MountsBypassed, directory, directory.has("/a absent"))
}

func (c *chapter) descriptors() {
	c.title = "descriptors"
	reader := bare.holding(3, "file read /a/f")
	reopened := reader.with("--proc /proc")
	input := bare.with("--proc /proc").holding(0, "file read /a/f")
	c.fails("the mode", unread, profile.BrokeHidden, reader, bare.holding(3, "file write /a/f"))
	c.fails("opened anew", unwritten, profile.BrokeReadOnly, reopened, reader, reopened.with("--tmpfs /proc"))
	c.fails("a shielded stream", unwritten, profile.BrokeReadOnly, input, input.shielding(0))
	copied := bare.with("--ro-bind-data 3 /x").holding(3, "file read /a/f")
	c.fails("a copy", unread, profile.BrokeHidden, copied, copied.holding(3, "fifo read"))
	c.fails("1: a read-only host mount", unwritten, profile.BrokeReadOnly, reopened.mounting(readOnlyHost).edition1(), reopened.mounting(readOnlyHost))
	linked := on("").has("/a/f file links 2", "/g file links 2").holding(3, "file read /g")
	c.fails("2: another hard link", unread, profile.Undecided, linked, linked.edition1(), linked.has("/g file"))

	nothing := ruling("readable: []", "writable: []", "devices: []")
	output := bare.with("--proc /proc").holding(1, "file write /a/f")
	c.fails("3, 4: excess of writing", nothing, profile.BrokeWritable, reopened, reopened.edition1(), reopened.holding(3, "fifo read /a/f").has("/a/f fifo"))
	c.fails("3, 4: excess of reading", nothing, profile.BrokeReadable, output, output.has("/a/f file empty"))
	c.fails("3, 4: excess of a copy", nothing, profile.BrokeReadable, copied, copied.edition1())
	c.fails("3, 4: excess of a device", nothing, profile.BrokeDevices, output.holding(1, "char-device write /dev/kvm"),
		output.holding(1, "char-device write /dev/pts/0"), output.holding(1, "char-device write /dev/null"))
	c.fails("4: excess of a stream, without rules", byHash, profile.SandboxDiffers, input, input.with("--bind /a /a"), input.edition1())
}

func (c *chapter) grants() {
	c.title = "grants"
	c.fails("a socket", ruling("sockets: []"), profile.BrokeSockets, shown.has("/a/f socket"), covered.has("/a/f socket"))
	c.fails("a tree of devices", ruling("devices: []"), profile.BrokeDevices, bare.with("--dev-bind /a /a"), bare.with("--dev-bind /a/f /f"))
	c.fails("a readable source", ruling("readable: []", "writable: []", "devices: []"), profile.BrokeReadable, shown,
		covered, on("--dev /dev --proc /proc --ro-bind /dev/null /x"))
	unwritable, remounted := ruling("writable: []"), writable.with("--remount-ro /a")
	c.fails("a mount that was brought along", unwritable, profile.BrokeWritable, remounted.mounting(submount), remounted)
	c.fails("what setup writes", unwritable, profile.BrokeWritable, writable.with("--chmod 0600 /a/f --remount-ro /a"))
	c.fails("the opened host", unwritable, profile.MountsBypassed, bare.holding(3, "directory read /a"))
}

func (c *chapter) hostChanges() {
	c.title = "changes on the host"
	c.fails("a lost mask", byHash, verify.MaskLost, covered.edit(func(e *receipt.Execution) {
		e.LostMasks, e.Critical = []string{"/a"}, []string{"lost_masks"}
	}), covered)
	lacking := shown.has("/a lacks n o")
	c.fails("a hidden path appeared", hiding("/a/n"), profile.BrokeHidden, lacking.appearing("/a/n"), lacking.appearing("/a/o"))
	c.fails("a path appeared beneath a hidden one", hiding("/b"), profile.BrokeHidden, on("").has("/b lacks n").appearing("/b/n"))
	c.fails("a path appeared above a hidden one", hiding("/a/n/x"), profile.BrokeHidden, lacking.appearing("/a/n"), lacking.appearing("/a/n").watching("/a/n/x"))
	c.fails("a masked path appeared", ruling("masked: [/a/n]"), profile.BrokeMasked, lacking.appearing("/a/n"), lacking.appearing("/a/n/x"))
}

func (c *chapter) masks() {
	c.title = "masks"
	fails := func(name string, s scene, twins ...scene) { c.fails(name, byHash, verify.Contradiction, s, twins...) }
	bind := func(kind canon.OpKind, source, dest string) canon.Op {
		return canon.Op{Kind: kind, Source: source, Dest: dest}
	}
	tmpfs, s := canon.Op{Kind: canon.Tmpfs, Dest: "/a", Perms: "0755"}, shown.has("/a/d", "/b")
	fails("1: another operation", s.masking(0, canon.Op{Kind: canon.Dev, Dest: "/a"}), s.masking(0, tmpfs).masking(0, canon.Op{Kind: canon.RemountRO, Dest: "/a"}))
	fails("1: a destination that cannot be followed", s.masking(0, bind(canon.ROBind, "/a/x", "/a/x")), s.masking(0, bind(canon.ROBind, "/dev/null", "/a/x")))
	through := s.with("--tmpfs /a/l").has("/a/l symlink to d")
	fails("2: an operation is moved", through.masking(0, tmpfs), through.masking(1, tmpfs))
	fails("3: another location", s.masking(0, bind(canon.ROBind, "/b", "/a/d")), s.masking(0, bind(canon.ROBind, "/a/d", "/a/d")))
	fails("3: more rights", s.masking(0, bind(canon.Bind, "/a/d", "/a/d")), writable.has("/a/d").masking(0, bind(canon.Bind, "/a/d", "/a/d")))
	fails("3: devices", writable.has("/a/d").masking(0, bind(canon.DevBind, "/a/d", "/a/d")))
}

func (c *chapter) newerRules() {
	c.title = "rules"
	c.fails("masked leaves what is beneath", ruling("masked: [/a]", "readable: [/, /a/f]"), profile.BrokeMasked, shown, bare.with("--ro-bind /a/f /a/f"))
	c.fails("no entry reaches through masked", ruling("masked: [/a]"), profile.BrokeReadable, bare.with("--ro-bind /a/f /a/f"), bare)
	c.fails("write_masked leaves what is beneath", ruling("write_masked: [/a]", "writable: [/, /a/f]"), profile.BrokeReadOnly, writable, shown.with("--bind /a/f /a/f"))
	c.fails("no entry reaches through write_masked", ruling("write_masked: [/a]"), profile.BrokeWritable, shown.with("--bind /a/f /a/f"), shown.with("--ro-bind /a/f /a/f"))
	c.fails("pinned leaves out symlinks", ruling("pinned: [/a/l]"), profile.BrokePinned, writable.has("/a/l symlink to f"), writable.has("/a/l symlink to /b", "/b"))
	c.fails("from_edition_2 restricts", ruling("from_edition_2: {hidden: [/a/f]}"), profile.BrokeHidden, shown, shown.edition1())
	c.fails("from_edition_2 allows", ruling("writable: []", "from_edition_2: {writable: [/a]}"), profile.BrokeWritable, writable.edition1(), writable)
	c.fails("not_inherited", ruling("env: {not_inherited: [TZ]}"), profile.BrokeEnv, bare.inheriting("TZ=x"), bare.with("--setenv TZ x"))
	c.fails("other bookkeeping", ruling("env: {other: bookkeeping}"), profile.BrokeEnv,
		bare.inheriting("CI_OWN=x"), bare.inheriting("CI_OWN=x").edition1(), bare.inheriting("CI_JOB_ID=1"))
	c.fails("other inherited", ruling("env: {other: inherited}"), profile.BrokeEnv, bare.with("--setenv TZ x"), bare.inheriting("TZ=x"))

	c.fails("the selector env", hiding(`"env:A"`), profile.BrokeHidden, shown.locating("/a/f", reach.Credential, "A"), shown.locating("/a/f", reach.Credential, "B"))
	socket := shown.has("/a/f socket")
	c.fails("the selector env, for a socket on the watch list", ruling(`sockets: ["env:A"]`), profile.BrokeSockets,
		on("--ro-bind /run /run").has("/run/docker.sock socket").locating("/run/docker.sock", reach.Daemon, "A"), socket.locating("/a/f", reach.Daemon, "A"))
	c.fails("the selector watched", ruling("sockets: [watched]"), profile.BrokeSockets, socket.with("--ro-bind /a/f /s"), socket)
	home := on("--ro-bind /h /h")
	c.fails("the selector stores", hiding("stores"), profile.BrokeHidden, home.has("/h/.ssh empty"), home.has("/h lacks .ssh"))
	project := on("--bind /w /w").has("/w/f file", "/w/.env file")
	c.fails("the selector located, for a store", hiding("located"), profile.BrokeHidden, project.locating("/w/f", reach.Credential, ""),
		project.locating("/w/.env", reach.Credential, ""), shown.locating("/a/f", reach.Credential, ""))
	c.fails("the selector located, for a hook", ruling("read_only_if_present: [located]"), profile.BrokeReadOnly,
		project.locating("/w/f", reach.Git, ""), project.locating("/w/f", reach.Credential, ""))
}
