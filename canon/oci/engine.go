package oci

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/lazy"
	"github.com/sandbox-receipt/receipt/internal/text"
)

const hexID = `[0-9a-f]{64}`

var (
	// imageRoot matches where Docker, podman and containerd unpack or mount an image.
	imageRoot = lazy.Regexp(`/((overlay2?|fuse-overlayfs)/` + hexID + `/merged|(vfs/dir|btrfs/subvolumes|zfs/graph|rootfs/[a-z-]+)/` + hexID +
		`|` + hexID + `/rootfs)$`)
	preparedNetwork = lazy.Regexp(`^/.*/netns/netns-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	dockerProgram   = lazy.Regexp(`^(/proc/[0-9]+/exe|/usr(/local)?/s?bin/dockerd)$`)
	// dockerArguments leaves no room for a script, since /proc/PID/exe may be any program.
	dockerArguments = lazy.Regexp(`^libnetwork-setkey -exec-root=/[\w./@+-]* [0-9a-f]+ [0-9a-f]+$`)
)

// plainFiles holds what an engine writes for every container, and where it mounts that.
// Whatever else it keeps there, such as secrets, counts as a part of the host.
var plainFiles = map[string]string{
	"hosts": "/etc/hosts", "hostname": "/etc/hostname", "resolv.conf": "/etc/resolv.conf", "mounts/shm": "/dev/shm",
	"userdata/hosts": "/etc/hosts", "userdata/hostname": "/etc/hostname", "userdata/resolv.conf": "/etc/resolv.conf",
	"userdata/shm": "/dev/shm", "userdata/.containerenv": "/run/.containerenv", "userdata/passwd": "/etc/passwd", "userdata/group": "/etc/group",
}

// resolve follows a host path as the runtime does, from the bundle.
func (b *builder) resolve(p string) string {
	if !path.IsAbs(p) {
		p = canon.Escape(b.Bundle) + "/" + p
	}
	return canon.Resolve(b.Host, p).Path
}

func (b *builder) root(spelled string, readOnly bool) {
	b.c.Root.ReadOnly = readOnly
	if p := b.resolve(spelled); isImage(b.Host, p) {
		b.in.Root = p
	} else {
		b.c.Root.Path = p
	}
}

// source returns the Source or the Engine of a bind.
func (b *builder) source(spelled string) (source, engine string) {
	p := b.resolve(spelled)
	_, name, _ := strings.Cut(p, "/"+b.ID+"/")
	if other, taken := b.in.Files[name]; taken && other != p || !isEngines(b.Host, p, b.ID, name) {
		return p, ""
	}
	put(&b.in.Files, name, p)
	return "", name
}

func isImage(host canon.Host, p string) bool {
	return host.Lstat(p).Type == canon.Directory && onlyAs(host, p, imageRoot().MatchString)
}

func isEngines(host canon.Host, p, id, name string) bool {
	f := host.Lstat(p)
	return len(id) == 64 && strings.Trim(id, "0123456789abcdef") == "" && name != "" && (f.Type == canon.Directory || f.Type == canon.Regular && f.Links < 2) &&
		onlyAs(host, p, func(p string) bool { return strings.HasSuffix(p, "/"+id+"/"+name) })
}

// onlyAs reports whether p, and every other name that the host's mounts give it, has a
// certain form, and whether nothing is mounted within it or from within it. A part of the
// host that was bound to such a name then fails.
func onlyAs(host canon.Host, p string, hasForm func(string) bool) bool {
	if !hasForm(p) || !path.IsAbs(p) || canon.Resolve(host, p).Path != p {
		return false
	}
	table := host.MountTable()
	var on canon.Mount
	for _, m := range table {
		if canon.Within(p, m.Point) {
			on = m
		}
	}
	at := path.Join("/", on.Root, strings.TrimPrefix(p, on.Point))
	return !slices.ContainsFunc(table, func(m canon.Mount) bool {
		switch {
		case m.Point != p && canon.Within(m.Point, p):
			return true
		case m.Device != on.Device:
			return false
		case canon.Within(at, m.Root):
			return !hasForm(path.Join(m.Point, strings.TrimPrefix(at, m.Root)))
		}
		return canon.Within(m.Root, at)
	})
}

// Misplaced returns what the hash leaves out as the engine's own, and the facts about the
// host do not show to be so. Each phrase is safe to print.
func (c *Config) Misplaced(in *Instance, host canon.Host) (found []string) {
	if c.Root.Path == "" && !isImage(host, in.Root) {
		found = append(found, "the root, "+text.Quote(in.Root))
	}
	for _, m := range c.Mounts {
		if p := in.Files[m.Engine]; m.Engine != "" && !isEngines(host, p, in.ID, m.Engine) {
			found = append(found, "the source of "+text.Quote(m.Dest)+", "+text.Quote(p))
		}
	}
	if c.Namespaces["net"] == PreparedNamespace && !preparedNetwork().MatchString(in.Network) {
		found = append(found, "the network namespace "+text.Quote(in.Network))
	}
	return found
}

// enginesOverlay names a root or a bind that podman has laid over a part of the host, for :O, or returns "".
func (c *Config) enginesOverlay(in *Instance) string {
	for _, m := range append([]Mount{c.root()}, c.Mounts...) {
		if p := cmp.Or(m.Source, in.Files[m.Engine]); path.Base(p) == "merge" && strings.Contains(p, "/"+in.ID+"/") {
			return m.String()
		}
	}
	return ""
}

// isDockers reports whether h only tells dockerd where the network namespace is.
func (b *builder) isDockers(h specHook) bool {
	return dockerProgram().MatchString(h.Path) && len(h.Env) == 0 && len(h.Args) == 4 &&
		h.Args[2] == b.ID && dockerArguments().MatchString(strings.Join(h.Args, " "))
}

// isObeyed reports whether an annotation may change what runc or crun does.
func isObeyed(name string) bool {
	return slices.ContainsFunc([]string{"run.oci.", "org.systemd.property.", "org.criu.", "module.wasm.", "krun."},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Of annotations and flags, these leave the mounts and namespaces as the model has them.
var (
	knownAnnotations = []string{"org.systemd.property.KillSignal", "org.systemd.property.TimeoutStopUSec", "run.oci.keep_original_groups"}
	knownFlags       = []string{"cgroup-manager=cgroupfs", "cgroup-manager=systemd", "systemd-cgroup", "no-new-keyring", "rootless=auto", "rootless=false"}
	// noCgroups are known too, and may leave the device rules without effect.
	noCgroups = []string{"cgroup-manager=disabled", "rootless=true"}
)
