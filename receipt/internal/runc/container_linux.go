package runc

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/oci"
	"github.com/sandbox-receipt/receipt/internal/jsonsize"
	"github.com/sandbox-receipt/receipt/internal/smallfile"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
)

// A Runtime is runc or crun.
type Runtime struct {
	Path string
	// Bundles holds a private bundle for each container. The runtime reads that, and never
	// the caller's, which may change once it has been hashed.
	Bundles string
}

// A Container is what the runtime is given for one call.
type Container struct {
	// Bundle is the private one, once there is one.
	Bundle string
	Config []byte
	// Process is that of an exec.
	Process []byte
	given
	// Init is the container's first process, or 0 if it has none yet.
	Init int

	config config
	// activated says that the runtime is to pass on the sockets of LISTEN_FDS.
	activated bool
}

// given is what a container gets beside its configuration. It is kept from `create` for later calls.
type given struct {
	Flags []string `json:"flags"`
	// Files describes the descriptors that the command inherits, from 0 on.
	Files []canon.Descriptor `json:"files"`
}

// Read returns the container that call would make.
func Read(call *Call) (*Container, error) {
	bundle, err := filepath.Abs(call.value("bundle"))
	if err != nil {
		return nil, err
	}
	c := &Container{given: given{Flags: call.flags()}}
	name := cmp.Or(call.value("config"), bundle+"/config.json")
	if err := c.load(name); err != nil {
		return nil, err
	}
	if c.config.anchor(bundle) {
		if c.Config, err = json.Marshal(c.config); err != nil {
			return nil, err
		}
	}
	if socket := call.value("console-socket"); socket != "" && !filepath.IsAbs(socket) {
		call.set("console-socket", bundle+"/"+socket)
	}
	if name := call.value("pid-file"); name != "" {
		if name, err = filepath.Abs(name); err != nil {
			return nil, err
		}
		call.set("pid-file", name)
	}
	// With it, the runtime mounts a socket that the configuration does not name.
	if os.Getenv("NOTIFY_SOCKET") != "" {
		c.Flags = append(c.Flags, "notify-socket")
	}
	if call.Verb == "restore" {
		c.Flags = []string{"restore"}
	}
	activated := 0
	if os.Getenv("LISTEN_PID") == strconv.Itoa(os.Getpid()) {
		activated, _ = strconv.Atoi(os.Getenv("LISTEN_FDS"))
	}
	if c.activated = activated > 0; c.activated && call.Verb != "create" {
		return nil, fmt.Errorf("`%s` cannot pass on the sockets of LISTEN_FDS: use `create` and `start`", call.Verb)
	}
	return c, c.describeFiles(call, activated)
}

func (c *Container) load(name string) (err error) {
	if c.Config, err = smallfile.Read(name, oci.MaxSize); err != nil {
		return err
	}
	if err := jsonsize.Check(c.Config, oci.MaxValues); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := json.Unmarshal(c.Config, &c.config); err != nil {
		return fmt.Errorf("%s is no container's configuration: %w", name, err)
	}
	return nil
}

func (c *Container) describeFiles(call *Call, activated int) error {
	preserved, err := strconv.Atoi(cmp.Or(call.value("preserve-fds"), "0"))
	if err != nil {
		return errors.New("--preserve-fds takes a number")
	}
	if activated <= 0 {
		// crun obeys it even if LISTEN_PID names another process, and would pass on more than is described.
		if err := os.Unsetenv("LISTEN_FDS"); err != nil {
			return err
		}
	}
	c.Files = nil
	for fd := range 3 + max(activated, 0) + max(preserved, 0) {
		file, err := hostfs.Describe("/proc/self", fd)
		if err != nil {
			return fmt.Errorf("cannot tell what descriptor %d is: %w", fd, err)
		}
		if fd <= 2 && call.Has("console-socket") {
			file.Descriptor = canon.Descriptor{Kind: canon.CharDevice, Mode: canon.ReadWrite} // A new terminal.
		}
		c.Files = append(c.Files, file.Descriptor)
	}
	return nil
}

// Mask hides paths of the container.
func (c *Container) Mask(paths []string) (err error) {
	if c.config.shares() {
		return errors.New("the container would see the signing key or a hidden path, and a mask could spread to the host " +
			"through its shared mount: mount less, or use rslave in place of rshared")
	}
	c.config.Linux.MaskedPaths = append(c.config.Linux.MaskedPaths, paths...)
	c.Config, err = json.Marshal(c.config)
	return err
}

// Offline reports whether a container that does not exist yet will have a network
// namespace that nobody has the chance to connect.
func (c *Container) Offline() bool { return !c.HasHooks() && c.config.makes("network") }

// HasHooks reports whether the runtime runs any program for the container beside its command.
func (c *Container) HasHooks() bool {
	for _, hooks := range c.config.Hooks {
		if len(hooks) > 0 {
			return true
		}
	}
	return false
}

// JoinsHostNetwork reports whether the container is given, by a path, this process's own network namespace.
func (c *Container) JoinsHostNetwork() bool {
	own, err := os.Stat("/proc/self/ns/net")
	return err == nil && slices.ContainsFunc(c.config.Linux.Namespaces, func(ns namespace) bool {
		if ns.Type != "network" {
			return false
		}
		joined, err := os.Stat(ns.Path)
		return err == nil && os.SameFile(own, joined)
	})
}

// prefix begins the name of each bundle that was made for a container of that id, by this
// runtime and in that root. A second `create` fails in the runtime, and must not replace the first one's bundle.
func (r Runtime) prefix(call *Call, id string) string {
	root := call.value("root")
	if root != "" {
		root, _ = filepath.Abs(root) // With no working directory, the runtime fails too.
	}
	return canon.DigestOf([]byte(filepath.Base(r.Path) + "\x00" + root + "\x00" + id)).Hex()[:32] + "-"
}

// Keep writes c's private bundle in [Runtime.Bundles], which must exist, and points call at it.
func (r Runtime) Keep(c *Container, call *Call) (err error) {
	if c.Bundle, err = os.MkdirTemp(r.Bundles, r.prefix(call, call.ID)); err != nil {
		return err
	}
	call.set("bundle", c.Bundle)
	call.set("config", "")
	if err = cmp.Or(os.WriteFile(c.Bundle+"/config.json", c.Config, 0o600), c.saveGiven()); err != nil {
		_ = os.RemoveAll(c.Bundle)
	}
	return err
}

func (c *Container) saveGiven() error {
	data, err := json.Marshal(c.given)
	if err != nil {
		return err
	}
	return os.WriteFile(c.Bundle+"/given.json", data, 0o600)
}

func (c *Container) readProcess(call *Call) (err error) {
	if name := call.value("process"); name != "" {
		c.Process, err = smallfile.Read(name, oci.MaxSize)
	} else {
		c.Process, err = c.config.processOf(call)
	}
	// Beside --process, a runtime ignores them.
	for _, name := range processOptions {
		call.set(name, "")
	}
	c.Flags = slices.Compact(slices.Sorted(slices.Values(append(c.Flags, call.flags()...))))
	return cmp.Or(err, c.describeFiles(call, 0))
}

// KeepProcess writes a private copy of an exec's process, points call at it, and returns its name.
func (c *Container) KeepProcess(call *Call) (string, error) {
	f, err := os.CreateTemp(c.Bundle, "process-")
	if err != nil {
		return "", err
	}
	_, err = f.Write(c.Process)
	call.set("process", f.Name())
	return f.Name(), cmp.Or(err, f.Close())
}

// Abandon ends the first process of a container that may not start. Docker deletes no
// container that still has one.
func (c *Container) Abandon() {
	if c.Init == 0 {
		return
	}
	fd, err := unix.PidfdOpen(c.Init, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	const patience = 2000 // milliseconds
	if unix.PidfdSendSignal(fd, unix.SIGKILL, nil, 0) == nil {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, patience)
	}
}
