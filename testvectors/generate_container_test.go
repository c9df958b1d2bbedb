package testvectors

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

type container = receipttest.Container

// hush stands for a secret, which no canonical form may show.
const hush = "hush"

var (
	recipe     container
	bridged    = container{Interfaces: []string{"eth0"}}
	asRoot     = recipe.With(`"uid":1000`, `"uid":0`)
	unconfined = recipe.With(`,"/proc/sys","/proc/sysrq-trigger"`, ``)
	gaining    = recipe.With(`"noNewPrivileges":true`, `"noNewPrivileges":false`)
	unfiltered = recipe.With(`{"defaultAction":"SCMP_ACT_ERRNO","syscalls":[{"names":["read","write"],"action":"SCMP_ACT_ALLOW"}]}`, `null`)
	hooked     = withMember(`"hooks":{"createRuntime":[{"path":"/bin/gpu","args":["gpu","` + hush + `","@ID"]}]}`)
	dockers    = withMember(`"hooks":{"prestart":[{"path":"/proc/37/exe","args":["libnetwork-setkey","-exec-root=/run/docker","@ID","0123"]}]}`)
	withDevice = withNode("/dev/x", "10:229")
	novel      = withLinux(`"netDevices":{"eth0":{"name":"` + hush + `"}}`)
	nulled     = recipe.With(`]}}}`, `]},"Seccomp":null}}`)
	shifted    = recipe.Mounting(tmpfsAt + `"/t","uidMappings":[{"containerID":5,"hostID":5,"size":1}]`)
	prepared   = recipe.With(`{"type":"network"}`, `{"type":"network","path":"/run/netns/netns-01234567-0123-0123-0123-@SHORT"}`)
	rootBound  = recipe.On("/e/vfs/dir/@ID ext4 8:1 /h rw")
	linkedFile = recipe.Having("/e/@ID/hosts file links 2")
	plainExec  = container{Exec: `{"user":{"uid":1000,"gid":1000},"args":["sh"],"env":["PATH=/bin"],"cwd":"/","noNewPrivileges":true}`}
	// secretIn has a file that the rules of a case may hide.
	secretIn = recipe.Having("/w/d empty")
)

func withMember(member string) container { return recipe.With(`"root":`, member+`,"root":`) }
func withLinux(member string) container  { return recipe.With(`"linux":{`, `"linux":{`+member+`,`) }

func keeping(c container, capability string) container {
	return c.With(`"capabilities":{}`, `"capabilities":{"bounding":["`+capability+`"]}`)
}

func allowing(rule string) container {
	return recipe.With(`"access":"rwm"}`, `"access":"rwm"},{"allow":true,`+rule+`}`)
}

// mapped returns c in a user namespace of its own, whose uid 0 is hostID.
func mapped(c container, hostID string) container {
	return c.With(`{"type":"pid"}`, `{"type":"pid"},{"type":"user"}`).
		With(`"linux":{`, `"linux":{"uidMappings":[{"containerID":0,"hostID":`+hostID+`,"size":65536}],`)
}

func withNode(path, numbers string) container {
	major, minor, _ := strings.Cut(numbers, ":")
	return withLinux(`"devices":[{"path":"` + path + `","type":"c","major":` + major + `,"minor":` + minor + `}]`)
}

func another(c container) container { c.Digit = "b"; return c }

func execWith(old, replacement string) container {
	return container{Exec: strings.Replace(plainExec.Exec, old, replacement, 1)}
}

const tmpfsAt = `"type":"tmpfs","source":"tmpfs","destination":`

func containerHashCases(t *testing.T) (cases []containerCase) {
	add := func(c containerCase, from container) {
		config, ctx := from.Input(t)
		c.Config, c.Exec, c.ID, c.Bundle, c.Root, c.Flags, c.Interfaces = string(config), from.Exec, ctx.ID, ctx.Bundle, ctx.Root, ctx.Flags, ctx.Interfaces
		c.Routes, c.Host, c.Seed = ctx.Routes, *ctx.Host.(*canon.Facts), hex.EncodeToString(receipttest.Key("alice").Seed())
		if doc, err := c.canonicalize(t); err == nil && !c.Refused {
			c.Canonical, c.Hash = string(doc), canon.DigestOf(doc)
		}
		cases = append(cases, c)
	}
	const base = "the recipe"
	same := func(name, as string, c container) { add(containerCase{Name: name, SameAs: as}, c) }
	differs := func(name, from string, c container) { add(containerCase{Name: name, DiffersFrom: from}, c) }
	refused := func(name string, c container) { add(containerCase{Name: name, Refused: true}, c) }

	add(containerCase{Name: base}, recipe)
	same("another id, host name and layer", base, another(recipe))
	same("variables in another order", base, recipe.With(`"PATH=/bin","HOSTNAME=@SHORT"`, `"HOSTNAME=@SHORT","PATH=/x","PATH=/bin"`))
	same("mounts in another order", base, recipe.With(`{"destination":"/proc","type":"proc","source":"proc"},`, ``).Mounting(`"destination":"proc/","type":"proc"`))
	same("options in another order", base, recipe.With(`["rbind","ro"]`, `["rw","ro","rbind"]`))
	same("a source through a symlink", base, recipe.With(`"source":"/w"`, `"source":"../l"`).Having("/l symlink to w"))
	same("an engine's annotation, cgroup and command", base,
		withMember(`"annotations":{"created":"`+hush+`"}`).With(`"linux":{`, `"linux":{"cgroupsPath":"/@ID",`).With(`["make"]`, `["`+hush+`"]`))

	differs("a bridge", base, bridged)
	same("an idle tunnel", base, container{Interfaces: []string{"sit0"}, Routes: "00 lo\n"})
	same("a bridge under a tunnel's name", "a bridge", container{Interfaces: []string{"sit0"}, Routes: "sit0\t00000000\n"})
	differs("a network that was not seen", base, container{Unseen: true})
	differs("the host's network", "a bridge", bridged.With(`{"type":"network"},`, ``))
	named := bridged.With(`"network"`, `"network","path":"/run/docker/netns/default"`)
	add(containerCase{Name: "the host's network by Docker's name", SameAs: "the host's network", JoinsHost: true}, named)
	differs("another network by that name", "the host's network", named)
	differs("a prepared network", base, prepared)
	same("another prepared network", "a prepared network", another(prepared))
	differs("a joined network", "a prepared network", recipe.With(`"network"`, `"network","path":"/proc/1/ns/net"`))
	differs("a rootless engine", base, container{Rootless: true})
	differs("a flag", base, container{Flags: []string{"no-pivot"}})
	differs("a writable workspace", base, recipe.With(`["rbind","ro"]`, `["ro","rbind","rw"]`))
	differs("a writable root", base, recipe.With(`"readonly":true`, `"readonly":false`))
	differs("a root of the host", base, recipe.With(`/e/vfs/dir/@ID`, `/h`))
	same("a root that is a symlink to the host", "a root of the host", recipe.Having("/e/vfs/dir/@ID symlink to /h"))
	differs("a root that is bound from the host", base, rootBound)
	differs("a root with a mount in it", base, recipe.On("/e/vfs/dir/@ID/x ext4 8:1 /h rw"))
	differs("an engine's file with another link", base, linkedFile)
	differs("an engine's file that is bound from the host", base, recipe.On("/e/@ID/hosts ext4 8:1 /h/f rw"))
	differs("an engine's file that is a socket", base, recipe.Having("/e/@ID/hosts socket"))
	differs("a mask within a bind", base, secretIn.Mounting(tmpfsAt+`"/workspace/d"`))
	differs("a mask that the bind covers", "a mask within a bind", secretIn.With(`"mounts":[`, `"mounts":[{`+tmpfsAt+`"/workspace/d"},`))
	linked := secretIn.Having("/e/vfs/dir/@ID/z symlink to workspace/d")
	differs("a mask through a symlink", base, linked.Mounting(tmpfsAt+`"/z"`))
	differs("a covered mask through a symlink", "a mask through a symlink", linked.With(`"mounts":[`, `"mounts":[{`+tmpfsAt+`"/z"},`))
	const copying = tmpfsAt + `"/m/d","options":["tmpcopyup"]`
	differs("a copy of the inner bind", base, secretIn.Binding("/w", "/m").Binding("/h", "/m/d").Mounting(copying))
	differs("a copy of the outer bind", "a copy of the inner bind", secretIn.Binding("/h", "/m/d").Binding("/w", "/m").Mounting(copying))
	masked := secretIn.With(`"/proc/kcore"`, `"/m/d","/proc/kcore"`)
	differs("a bind that a mask covers", base, masked.Binding("/w", "/m").Binding("/h", "/m/d"))
	differs("a bind that another covers first", "a bind that a mask covers", masked.Binding("/h", "/m/d").Binding("/w", "/m"))
	differs("root", base, asRoot)
	differs("a group", base, recipe.With(`"gid":1000`, `"gid":1000,"additionalGids":[6]`))
	differs("a capability", base, keeping(recipe, "CAP_NET_RAW"))
	differs("capabilities left as they are", base, recipe.With(`"capabilities":{},`, ``))
	differs("new privileges", base, gaining)
	differs("no filter", base, unfiltered)
	differs("a wider filter", base, recipe.With(`"read",`, `"read","mount",`))
	differs("no read-only paths", base, unconfined)
	differs("no masked paths", base, recipe.With(`"/proc/kcore"`, ``))
	differs("a device", base, withDevice)
	differs("a device rule", base, allowing(`"type":"b","access":"r"`))
	differs("a device rule with an empty type", base, recipe.With(`"allow":false`, `"allow":false,"type":""`))
	differs("a working directory by way of a parent", base, recipe.With(`"cwd":"/"`, `"cwd":"/x/.."`))
	differs("a secret variable", base, recipe.With(`"PATH=/bin"`, `"PATH=/bin","TOKEN=`+hush+`"`))
	differs("a large limit", base, recipe.With(`"resources":{`, `"resources":{"memory":{"limit":9007199254740992},`))
	differs("a limit of one byte more", "a large limit", recipe.With(`"resources":{`, `"resources":{"memory":{"limit":9007199254740993},`))
	differs("a label", base, withLinux(`"mountLabel":"u:r:t:s0:c1,c2"`))
	same("a label with other categories", "a label", withLinux(`"mountLabel":"u:r:t:s0:c3,c4"`))
	differs("a sysctl", base, withLinux(`"sysctl":{"net.ipv4.ip_forward":"1"}`))
	differs("a sysctl that is a key", "a sysctl", withLinux(`"sysctl":{"net.ipv4.tcp_fastopen_key":"`+hush+`"}`))
	differs("a hook", base, hooked)
	same("that hook for another id", "a hook", another(hooked))
	differs("Docker's hook", "a hook", dockers)
	same("Docker's hook after a restart", "Docker's hook", another(dockers.With("/37/", "/38/")))
	differs("Docker's hook with another program", "Docker's hook", dockers.With("/proc/37/exe", "/tmp/x"))
	differs("Docker's hook with a script for its option", "Docker's hook", dockers.With("=/run/docker", "=1;system('x')"))
	differs("Docker's hook with another last argument", "Docker's hook", dockers.With(`"0123"`, `"/tmp/x"`))
	differs("an annotation that crun obeys", base, withMember(`"annotations":{"run.oci.handler":"`+hush+`"}`))
	differs("an unknown member", base, novel)
	differs("a member called exec", base, withMember(`"exec":{}`))
	differs("a member in another case", base, withLinux(`"MaskedPaths":[]`))
	differs("an id-mapped tmpfs", base, shifted)
	differs("an id-mapped tmpfs with a source of the host", "an id-mapped tmpfs", shifted.With(`"source":"tmpfs"`, `"source":"/h"`))
	same("variables that a shell sets", base, recipe.With(`"PATH=/bin"`, `"PATH=/bin","PWD=/x","SHLVL=2"`))
	differs("a null in another case", base, nulled)
	same("a null that is known", base, withLinux(`"sysctl":null,"mountLabel":null,"personality":null`))
	differs("a mask by way of a parent", base, recipe.With(`"/proc/kcore"`, `"/x/../proc/kcore"`))
	differs("a destination by way of a parent", base, recipe.With(`"/scratch"`, `"/x/../scratch"`))
	differs("an unknown type and option", base, recipe.Mounting(`"destination":"/m","type":"cifs","source":"//`+hush+`","options":["password=`+hush+`"]`))
	differs("an exec", base, plainExec)
	differs("an exec as root", "an exec", execWith(`"uid":1000`, `"uid":0`))

	differs("an exec with no variables", "an exec", execWith(`"PATH=/bin"`, ``))

	refused("a member twice", withLinux(`"maskedPaths":[]`))
	refused("a namespace twice", recipe.With(`{"type":"pid"}`, `{"type":"pid"},{"type":"pid","path":"/proc/1/ns/pid"}`))
	refused("a namespace at the path new", recipe.With(`{"type":"pid"}`, `{"type":"pid","path":"new"}`))
	refused("a uid out of range", recipe.With(`"uid":1000`, `"uid":4294967296`))
	refused("a variable with no value", recipe.With(`"PATH=/bin"`, `"PATH"`))
	refused("a path with a NUL", recipe.With(`"/scratch"`, `"/scratch\u0000"`))
	refused("a source with a NUL", recipe.With(`"source":"/w"`, `"source":"/h\u0000ff/../w"`))
	refused("a system call with a NUL", recipe.With(`"read",`, `"read","keyctl\u0000",`))
	refused("an argument with a NUL", execWith(`["sh"]`, `["sh\u0000x"]`))
	same("the text of a NUL's escape", base, recipe.With(`["make"]`, `["\\u0000"]`))
	refused("no root", recipe.With(`/e/vfs/dir/@ID`, ``))
	return cases
}

// twinRules are those of the recipe, and of its twin under bwrap.
const twinRules = "rules:\n  namespaces: [ipc, net, pid, uts]\n  require: [new-session, clearenv]\n  readable: [\"${workspace}\"]\n  writable: [/s]\n"

// containers gathers the cases of spec/container.md.
type containers struct{ chapter }

func (c *containers) judge(name, body string, cause profile.CauseID, e *receipt.Execution) {
	v := verifyCase{Name: "container: " + name, Receipts: c.file(receipttest.Sign(c.t, e, "alice")), Profile: trusting("") + body}
	if cause != "" {
		v.Exit, v.Cause, v.Sole = 1, cause, true
	}
	c.cases = append(c.cases, v)
}

// rules judges a container by the twin's rules and more.
func (c *containers) rules(name, more string, cause profile.CauseID, from container) {
	c.judge(name, twinRules+"  "+strings.ReplaceAll(more, "\n", "\n  ")+"\n", cause, from.Execution(c.t))
}

func (m *maker) containerCases() []verifyCase {
	c := &containers{chapter{maker: m}}
	for _, write := range []func(){c.weakenings, c.mounts, c.conditions, c.findings, c.observations, c.statements} {
		write()
	}
	return c.cases
}

func (c *containers) weakenings() {
	c.rules("the recipe", "fail_on: medium", "", recipe)
	c.judge("its twin under bwrap", twinRules, "", on("--new-session --clearenv --ro-bind /w /workspace --bind /s /scratch").execution(c.t))
	c.rules("rootless, as its root, with no device rule", "", "",
		container{Rootless: true}.With(`"uid":1000`, `"uid":0`).With(`{"allow":false,"access":"rwm"}`, ``))
	c.rules("Docker's hook", "", "", dockers)
	c.rules("an exec", "", "", plainExec)
	c.rules("a hook that is allowed", "allow_findings: [hooks-run]", "", hooked)
	c.rules("a device that is allowed", "devices: [\"/dev/char/10:229\"]", "", withDevice)
	c.rules("mknod under closed rules", "capabilities: [CAP_MKNOD]", "", keeping(allowing(`"type":"b","access":"m"`), "CAP_MKNOD"))
	c.rules("root in a user namespace", "", "", mapped(asRoot, "100000"))
	c.rules("a standard device under another's name", "", "", withNode("/dev/random", "1:9"))
	c.rules("a device in a user namespace, by its path", "devices: [/dev/x]", "", mapped(withDevice, "100000"))
	c.rules("a device in a user namespace, by its numbers", "devices: [\"/dev/char/10:229\"]", profile.BrokeDevices, mapped(withDevice, "100000"))
	const setsUID = "capabilities: [CAP_SETUID]"
	ambient := recipe.With(`"capabilities":{}`, `"capabilities":{"ambient":["CAP_SETUID"]}`)
	c.rules("a user who can become root", setsUID, profile.FatalFinding, ambient)
	c.rules("a user whose program can keep that", setsUID, profile.FatalFinding, ambient.With("ambient", "permitted"))
	c.rules("a user who only has that in the bounding set", setsUID, "", keeping(recipe, "CAP_SETUID"))
	c.rules("a user who can become root of a user namespace", setsUID, "", mapped(ambient, "100000"))
	c.rules("a user on an id-mapped mount", "", "", mapped(recipe, "100000").With(`["rbind"]`, `["rbind","idmap"]`))
	c.rules("a capability, and a writable sysfs", "capabilities: [CAP_DAC_OVERRIDE]\nallow_findings: [kernel-exposed]", profile.MountsBypassed,
		keeping(recipe, "CAP_DAC_OVERRIDE").With(`"options":["ro"]`, `"options":[]`))
	for _, w := range []struct {
		name  string
		cause profile.CauseID
		from  container
	}{
		{"a bridge", profile.BrokeNamespaces, bridged},
		{"a network that was not seen", profile.BrokeNamespaces, container{Unseen: true}},
		{"a prepared network", profile.BrokeNamespaces, prepared},
		{"the host's network", profile.BrokeNamespaces, recipe.With(`{"type":"network"},`, ``)},
		{"a joined IPC namespace", profile.BrokeNamespaces, recipe.With(`"ipc"`, `"ipc","path":"/proc/9/ns/ipc"`)},
		{"a capability in the bounding set", profile.BrokeCapabilities, keeping(recipe, "CAP_NET_RAW")},
		{"an exec with a capability", profile.BrokeCapabilities, execWith(`"cwd"`, `"capabilities":{"bounding":["CAP_KILL"]},"cwd"`)},
		{"a writable workspace", profile.BrokeWritable, recipe.With(`["rbind","ro"]`, `["ro","rbind","rw"]`)},
		{"another directory", profile.BrokeReadable, recipe.Binding("/h", "/x", "ro")},
		{"a root of the host", profile.BrokeReadable, recipe.With(`/e/vfs/dir/@ID`, `/h`)},
		{"a root that is bound from the host", profile.BrokeReadable, rootBound.Having("/h empty")},
		{"an engine's file with another link", profile.BrokeWritable, linkedFile},
		{"an engine's secret", profile.BrokeReadable, recipe.Binding("/e/@ID/secrets", "/x", "ro").Having("/e/@ID/secrets")},
		{"the engine's socket", profile.BrokeSockets, recipe.Binding("/e/docker.sock", "/x", "ro").Having("/e/docker.sock socket")},
		{"a device", profile.BrokeDevices, withDevice},
		{"the host's console", profile.BrokeDevices, withNode("/dev/console", "5:1")},
		{"a device with the numbers of null", profile.BrokeDevices, mapped(withNode("/dev/kvm", "1:3"), "100000")},
		{"a device rule for disks", profile.MountsBypassed, allowing(`"type":"b","access":"r"`)},
		{"a device rule whose type begins as that of all", profile.MountsBypassed, allowing(`"type":"all","access":"m"`)},
		{"a device rule with an empty type", profile.MountsBypassed, allowing(`"type":"","access":"m"`)},
		{"disks that a rule with an empty type leaves open", profile.MountsBypassed, allowing(`"access":"rwm"},{"allow":false,"type":"","access":"rwm"`)},
		{"a working directory that the runtime holds open", profile.MountsBypassed, recipe.With(`"cwd":"/"`, `"cwd":"/proc/self/fd/7"`)},
		{"the same, by a link of the image", profile.MountsBypassed,
			recipe.With(`"cwd":"/"`, `"cwd":"/l"`).Having("/e/vfs/dir/@ID/l symlink to /proc/self/fd/7/../../../..")},
		{"no device rule", profile.MountsBypassed, recipe.With(`{"allow":false,"access":"rwm"}`, ``)},
		{"no cgroups", profile.MountsBypassed, container{Flags: []string{"cgroup-manager=disabled"}}},
		{"root", profile.FatalFinding, asRoot},
		{"the uid -1", profile.FatalFinding, recipe.With(`"uid":1000`, `"uid":4294967295`)},
		{"a user namespace with no map", profile.FatalFinding, recipe.With(`{"type":"pid"}`, `{"type":"pid"},{"type":"user"}`)},
		{"root mapped to itself", profile.FatalFinding, mapped(asRoot, "0")},
		{"root on an id-mapped mount", profile.FatalFinding, mapped(asRoot, "100000").With(`["rbind"]`, `["rbind","idmap"]`)},
		{"a mount that gives root's files to the user", profile.FatalFinding,
			recipe.With(`["rbind"]`, `["rbind"],"uidMappings":[{"containerID":0,"hostID":1000,"size":1}]`)},
		{"an exec as root", profile.FatalFinding, execWith(`"uid":1000`, `"uid":0`)},
		{"an exec beside root", profile.FatalFinding, plainExec.With(`"uid":1000`, `"uid":0`)},
		{"new privileges", profile.FatalFinding, gaining},
		{"a hook", profile.FatalFinding, hooked},
		{"no read-only paths", profile.FatalFinding, unconfined},
		{"a writable /proc/bus", profile.FatalFinding, recipe.With(`"/proc/bus",`, ``)},
		{"a writable /proc/fs", profile.FatalFinding, recipe.With(`"/proc/fs",`, ``)},
		{"a writable /proc/irq", profile.FatalFinding, recipe.With(`"/proc/irq",`, ``)},
		{"a writable sysfs", profile.FatalFinding, recipe.With(`"options":["ro"]`, `"options":[]`)},
	} {
		c.rules(w.name, "", w.cause, w.from)
	}
	c.judge("the host's pids", "rules: {writable: [/w, /s]}\n", profile.MountsBypassed, recipe.With(`{"type":"pid"},`, ``).Having("/proc").On("/proc proc 0:5 / rw").Execution(c.t))
	// Even a profile that allows the finding cannot decide its rules.
	for _, u := range []struct {
		name string
		from container
	}{
		{"member", novel}, {"option", recipe.With(`["rbind","ro"]`, `["rbind","ro","rrw"]`)},
		{"option after a comma", recipe.Mounting(tmpfsAt + `"/t","options":["size=1m,x"]`)},
		{"option of propagation before another", recipe.Mounting(tmpfsAt + `"/t","options":["rshared","private"]`)},
		{"option before one of its name", recipe.Mounting(tmpfsAt + `"/t","options":["size=1m,x","size=1m"]`)},
		{"id-mapped tmpfs", shifted}, {"null", nulled}, {"path", recipe.With(`"/proc/sysrq-trigger"`, `"/x/../proc/sysrq-trigger"`)},
		{"type", recipe.Mounting(`"destination":"/m","type":"overlay","options":["lowerdir=/h"]`)},
		{"annotation", withMember(`"annotations":{"run.oci.seccomp_bpf_data":""}`)},
		{"set of variables", execWith(`"PATH=/bin"`, ``)},
		{"flag", container{Flags: []string{"no-pivot"}}}, {"mount namespace", recipe.With(`{"type":"mount"},`, ``)},
	} {
		c.rules("an unknown "+u.name, "allow_findings: [not-understood]", profile.MountsBypassed, u.from)
	}
}

func (c *containers) mounts() {
	const hides, allowed = "hidden: [/w/d]\n", "allow_findings: [masks-unwatched]"
	masked, beneath := secretIn.With(`"/proc/kcore"`, `"/workspace/d"`), secretIn.On("/w/d ext4 8:2 / rw")
	c.rules("a masked path", hides+allowed, "", masked)
	c.rules("a masked path that nobody watches", hides, profile.FatalFinding, masked)
	c.rules("a tmpfs over a path", hides+allowed, "", secretIn.Mounting(tmpfsAt+`"/workspace/d"`))
	c.rules("a tmpfs that copies it", hides+allowed, profile.BrokeHidden, secretIn.Mounting(tmpfsAt+`"/workspace/d","options":["tmpcopyup"]`))
	c.rules("a tmpfs that copies a mount", hides+allowed, profile.Undecided,
		secretIn.With(`"/workspace"`, `"/t/w"`).Mounting(tmpfsAt+`"/t","options":["tmpcopyup"]`))
	c.cases[len(c.cases)-1].Sole = false
	c.rules("a mask that the image's symlink leads astray", hides+allowed, profile.BrokeHidden,
		secretIn.With(`"/workspace"`, `"/z/w"`).With(`"/proc/kcore"`, `"/y/w/d"`).Having("/e/vfs/dir/@ID/y symlink to x"))
	byLink := secretIn.Having("/e/vfs/dir/@ID/a symlink to s/l", "/e/vfs/dir/@ID/s", "/e/vfs/dir/@ID/s/l symlink to /workspace/d")
	c.rules("a masked path by way of a symlink", hides+allowed, "", byLink.With(`"/proc/kcore"`, `"/a"`))
	c.rules("a masked path that another may cut off", hides+allowed, profile.BrokeHidden, byLink.With(`"/proc/kcore"`, `"/s","/a"`))
	c.rules("a destination that begins with the root's path", allowed, profile.BrokeWritable, recipe.Mounting(tmpfsAt+`"/e/vfs/dir/@ID/t"`))
	c.rules("ro leaves a mount beneath writable", "", profile.BrokeWritable, beneath)
	c.rules("rro does not", "", "", beneath.With(`["rbind","ro"]`, `["rbind","rro"]`))
	const keeps = "read_only: [/s/d]\n" + allowed
	guarded := recipe.Having("/s/d empty").With(`"/proc/sys"`, `"/proc/sys","/scratch/d"`)
	c.rules("a read-only path", keeps, "", guarded)
	c.rules("a read-only path with a mount beneath", keeps, profile.BrokeReadOnly, guarded.Having("/s/d/m").On("/s/d/m ext4 8:2 / rw"))
	c.rules("the engine's directory is not shown by the image", "hidden: [/e]", "", recipe)
	c.rules("a new sysfs", "hidden: [/sys]", profile.Undecided, recipe.Having("/sys").On("/sys sysfs 0:7 / rw"))
}

func (c *containers) conditions() {
	e := recipe.Execution(c.t)
	c.judge("the hash of another run", byHash(another(recipe).Execution(c.t)), "", e)
	c.judge("the hash of the recipe, and a bridge", byHash(e), profile.HashDiffers, bridged.Execution(c.t))
	c.judge("a profile of bwrap's options", "sandbox:\n  caller: root\n  cwd: /\n"+
		"  namespaces: {cgroup: shared, ipc: private, net: private, pid: private, user: shared, uts: private}\n", profile.Undecided, e)
	c.rules("an exit status", "exit_codes: [0]", profile.BadExitCode, recipe)
	c.rules("only other outcomes", "outcomes: [not-started]", profile.BadOutcome, recipe)
	c.rules("a limit", "limits: {memory: 1GiB}", profile.BrokeLimits, recipe)
	c.judge("no hosts, and a bridge", "rules: {writable: [/w, /s]}\nhosts: []\n", profile.BrokeHosts, bridged.Execution(c.t))

	filter := func(fallback, rule string) container {
		return recipe.With("SCMP_ACT_ERRNO", "SCMP_ACT_"+fallback).With(`{"names":["read","write"],"action":"SCMP_ACT_ALLOW"}`, rule)
	}
	rule := func(name, action, args string) string {
		return fmt.Sprintf(`{"names":[%q],"action":"SCMP_ACT_%s","args":[%s]}`, name, action, args)
	}
	const masksNewUser = `{"index":0,"op":"SCMP_CMP_MASKED_EQ","value":268435456}`
	for _, b := range []struct {
		name, call string
		cause      profile.CauseID
		from       container
	}{
		{"by default", "keyctl", "", recipe},
		{"allowed", "read", profile.BrokeBlockedSyscalls, recipe},
		{"no filter", "keyctl", profile.BrokeBlockedSyscalls, unfiltered},
		{"logged", "keyctl", profile.BrokeBlockedSyscalls, filter("LOG", "")},
		{"by a rule", "keyctl", "", filter("ALLOW", rule("keyctl", "ERRNO", ""))},
		{"by a rule that may be dropped", "fsopen", profile.Undecided, filter("ALLOW", rule("fsopen", "ERRNO", ""))},
		{"for some arguments", "keyctl", profile.Undecided, filter("ALLOW", rule("keyctl", "ERRNO", masksNewUser))},
		{"by its flag", "clone:CLONE_NEWUSER", "", filter("ERRNO", rule("clone", "ALLOW", masksNewUser))},
		{"but for the high bits", "socket:AF_VSOCK", profile.Undecided, filter("ERRNO", rule("socket", "ALLOW", `{"index":0,"op":"SCMP_CMP_NE","value":40}`))},
		{"but for a multiplexer", "socket:AF_VSOCK", profile.Undecided, filter("ERRNO", rule("socket", "ALLOW", `{"index":0,"op":"SCMP_CMP_EQ","value":1}`))},
		{"but for a twin", "umount2", profile.Undecided, filter("ERRNO", rule("umount", "ALLOW", ""))},
	} {
		c.rules("a blocked call: "+b.name, "blocked_syscalls: [\""+b.call+"\"]", b.cause, b.from)
	}
}

type containerFinding struct {
	id       lint.ID
	severity lint.Severity
	from     container
}

// containerFindings follows the second table of spec/findings.md.
var containerFindings = []containerFinding{
	{lint.NotUnderstood, lint.Critical, novel},
	{lint.Privileged, lint.High, keeping(unfiltered, "CAP_SYS_ADMIN").With(`"/proc/kcore"`, ``)},
	{lint.HooksRun, lint.High, hooked}, {lint.KernelExposed, lint.High, unconfined}, {lint.DevicesAdded, lint.High, withDevice},
	{lint.SocketReachable, lint.High, recipe.Binding("/e/d.sock", "/x").Having("/e/d.sock socket")},
	{lint.RunsAsRoot, lint.Medium, asRoot}, {lint.NewPrivileges, lint.Medium, gaining}, {lint.NetworkConnected, lint.Medium, bridged},
	{lint.NoSeccomp, lint.Medium, unfiltered},
	{lint.MasksUnwatched, lint.Low, secretIn.Mounting(tmpfsAt + `"/workspace/d"`)},
}

func (c *containers) findings() {
	for _, f := range containerFindings {
		e := f.from.Execution(c.t)
		c.judge(string(f.id), failingOn(f.id, f.severity)(e), profile.FatalFinding, e)
		if f.severity < lint.Critical {
			c.judge(string(f.id)+" is no graver", failingOn(f.id, f.severity+1)(e), "", e)
		}
	}
}

func (c *containers) observations() {
	seen := func(name string, cause profile.CauseID, change func(*receipt.Execution), mounts ...string) {
		e := recipe.Execution(c.t)
		if e.Observation = recipe.Observation(c.t, mounts...); change != nil {
			change(e)
		}
		c.judge("observed: "+name, byHash(e), cause, e)
	}
	const differs = verify.Contradiction
	seen("as declared, with what a runtime adds", "", nil, "/dev/console devpts 0:53 /0 rw", "/sys/firmware tmpfs 0:54 / ro", "/sys/fs/cgroup cgroup2 0:55 / ro")
	seen("a writable workspace", differs, nil, "/workspace ext4 8:1 /w rw")
	seen("a writable root", differs, nil, "/ ext4 8:1 /e/vfs/dir/@ID rw")
	seen("another root", differs, nil, "/ ext4 8:1 /h ro")
	seen("another file of the engine", differs, nil, "/etc/hosts ext4 8:1 /h/f rw")
	seen("a mount that a hook added", differs, nil, "/x ext4 8:1 /h ro")
	seen("a mask that shows the host", differs, nil, "/proc/kcore ext4 8:1 /null ro")
	seen("writable sysctls", differs, nil, "/proc/sys")
	seen("writable cgroups", differs, nil, "/sys/fs/cgroup cgroup2 0:55 / rw")
	seen("an interface", differs, func(e *receipt.Execution) { e.Observation.Interfaces = []string{"eth0", "lo"} })
	seen("the host's network", differs, func(e *receipt.Execution) { e.Observation.Namespaces[2].Private = false })
	seen("a capability", differs, func(e *receipt.Execution) { e.Observation.Capabilities = 1 })
	seen("a capability in the bounding set", differs, func(e *receipt.Execution) { e.Observation.Bounding = 1 })
	seen("root", differs, func(e *receipt.Execution) { e.Observation.UID = new(uint32) })
	seen("no uid", "", func(e *receipt.Execution) { e.Observation.UID = nil })
	for _, u := range []struct {
		name  string
		uid   uint32
		cause profile.CauseID
	}{{"a uid as it is mapped", 101000, ""}, {"a uid that was not mapped", 1000, differs}} {
		e := mapped(recipe, "100000").Execution(c.t)
		e.Observation = recipe.Observation(c.t)
		e.Observation.UID = &u.uid
		e.Observation.Namespaces = append(e.Observation.Namespaces, receipt.Namespace{Name: "user", ID: 9, Private: true})
		c.judge("observed: "+u.name, byHash(e), u.cause, e)
	}
	seen("new privileges", differs, func(e *receipt.Execution) { e.Observation.NoNewPrivs = false })
	seen("no filter", differs, func(e *receipt.Execution) { e.Observation.Exec.SeccompMode = 0 })
	seen("a host path as the image", differs, func(e *receipt.Execution) { e.Observation, e.Instance.Root = nil, "/h" })
	seen("a host path as the engine's file", differs, func(e *receipt.Execution) { e.Observation, e.Instance.Files["hosts"] = nil, "/h" })
}

func (c *containers) statements() {
	payload := string(receipttest.Sign(c.t, recipe.Execution(c.t), "alice").Signed(nil).Payload)
	add := func(name, payload, old, replacement string) {
		c.cases = append(c.cases, verifyCase{Name: "container: " + name, Exit: 3, Profile: trusting("") + twinRules,
			Receipts: []string{string(receipttest.Envelope(receipttest.InToto, []byte(c.replace(payload, old, replacement)), "alice"))}})
	}
	add("under the type of bwrap", payload, receipt.ContainerType, receipt.ExecutionType)
	add("bwrap under its type", c.payload, receipt.ExecutionType, receipt.ContainerType)
	add("an exit status of its own", payload, `"kind":"started"`, `"kind":"started","exit_code":0`)
	add("the outcome exited", payload, `"kind":"started"`, `"kind":"exited"`)
	add("bwrap with the outcome started", c.payload, `"kind":"exited"`, `"kind":"started"`)
	add("no instance", payload, `"instance"`, `"future"`)
	add("no path of the image", payload, `"root":"/e/`, `"root":"e/`)
	add("the first edition", payload, `"watch_edition":2`, `"watch_edition":1`)
	add("another network than was hashed", payload, `"network":"none"`, `"network":"connected"`)
	add("a new member of the container", payload, `"container":1`, `"container":1,"future":1`)
	add("a later version", payload, `"container":1`, `"container":2`)
}
