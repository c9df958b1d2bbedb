package probe

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/bwrap"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

// maxTargets bounds each list of [Targets].
const maxTargets = 1000

// Targets add to those that come from the mounts and the watched paths. Paths
// are the host's, and may be relative.
type Targets struct {
	// Secrets must not be readable, and Unwritable not writable.
	Secrets, Unwritable []string
	// Connect holds what must be out of reach: "HOST:PORT" for TCP, or the path
	// of a Unix socket. Nothing else is contacted but the probe's own listener.
	Connect []string
	// Allowed holds paths that the sandbox is meant to reach, with what is
	// beneath them, though they are credentials or sockets or are under a mask.
	// It overrides neither the other lists nor Rules.
	Allowed []string
	// Rules, if set, are a profile's.
	Rules *Rules
}

// Rules are what a profile asks of a sandbox, and convert from its Expectations.
// Paths are absolute, and in the form that [canon.Escape] returns.
type Rules struct {
	// Hidden, ReadOnly and ReadOnlyIfPresent hold patterns, as for [path.Match].
	Hidden, ReadOnly, ReadOnlyIfPresent []string
	// Private names the namespaces that must be private.
	Private []string
	// Readable, Writable and Socket report whether a closed list has a host path.
	// All three are required.
	Readable, Writable, Socket func(path string) bool
}

// A Result is a probe that has been signed.
type Result struct {
	Probe *receipt.Probe
	// Path is the signed results in the store.
	Path string
}

// Run probes the sandbox of plan, in place of running it. The plan's command, if
// it has one, does not start. A leak is no error: see [receipt.Probe.Verdict].
func Run(plan *run.Plan, targets Targets) (*Result, error) {
	p, err := newProber(plan.Launch(), targets)
	if err != nil {
		return nil, err
	}
	if p.made, err = p.mountPoints(); err != nil {
		return nil, err
	}
	defer removeEmpty(hostpath.List[hostpath.Escaped](p.made))
	results, name, err := plan.Probe(p.test)
	if err != nil {
		return nil, err
	}
	return &Result{Probe: results, Path: name}, nil
}

// A prober tests one sandbox. Its paths are escaped, up to the system call.
type prober struct {
	launch *receipt.Launch
	// host is as it was before setup, as far as it was looked at by then.
	host *hostfs.Recorder
	// model is what the options declare. It proposes targets and expectations,
	// and never decides that something was blocked.
	model     *reach.Model
	rules     *Rules
	allowed   []string
	files     []target
	addresses []address
	// made holds the host paths that setup creates.
	made []string

	remote          *bwrap.Remote
	inside, outside actor
	descriptors     []descriptor
	// mounts and hostMounts are the kernel's tables once the sandbox stands.
	mounts, hostMounts []canon.Mount
}

func newProber(l *receipt.Launch, t Targets) (*prober, error) {
	if max(len(t.Secrets), len(t.Unwritable), len(t.Connect), len(t.Allowed)) > maxTargets {
		return nil, fmt.Errorf("a probe takes at most %d targets of a kind: name their directories instead", maxTargets)
	}
	// An unset shell variable would else allow all of the working directory.
	if slices.Contains(slices.Concat(t.Secrets, t.Unwritable, t.Allowed), "") {
		return nil, errors.New("a target's path is empty: write . for the working directory")
	}
	host, err := hostfs.New()
	if err != nil {
		return nil, err
	}
	p := &prober{launch: l, host: host, model: l.Survey(host).AsMounted(), rules: t.Rules, outside: actor{callHere}}
	for _, name := range t.Allowed {
		p.allowed = append(p.allowed, p.resolveName(name).Path)
	}
	if err := p.chooseFiles(t); err != nil {
		return nil, err
	}
	return p, p.chooseAddresses(t.Connect)
}

func (p *prober) resolveName(name string) canon.File {
	return hostpath.Raw(name).Absolute().Escape().Resolve(p.host)
}

func (p *prober) requires(namespace string) bool {
	return p.rules != nil && slices.Contains(p.rules.Private, namespace)
}

func (p *prober) test(remote *bwrap.Remote) ([]receipt.Trial, error) {
	p.remote, p.inside = remote, actor{remote.Call}
	// A command might open files by a call that the probe does not make.
	if _, err := p.inside.look("/"); err != nil {
		return nil, fmt.Errorf("nothing was tested: the probe cannot look up / in the sandbox (%w), as when a seccomp filter denies openat or fstat", err)
	}
	if err := p.survey(); err != nil {
		return nil, fmt.Errorf("nothing was tested: the sandbox cannot be read in /proc: %w", err)
	}
	var trials []receipt.Trial
	// Undoing the mounts spoils the sandbox, so it comes last.
	for _, step := range []func() []receipt.Trial{p.tryFiles, p.tryScratch, p.trySysctls, p.tryNetwork, p.tryProcesses, p.tryDescriptors, p.tryUndoing} {
		trials = append(trials, step()...)
	}
	if len(trials) > receipt.MaxTrials {
		return nil, errors.New("there are too many targets to sign: watch fewer paths")
	}
	return trials, remote.Err()
}

func (p *prober) procDir() string { return "/proc/" + strconv.Itoa(p.remote.PID()) }

func (p *prober) survey() (err error) {
	if p.mounts, err = readMounts(p.procDir()); err != nil {
		return err
	}
	if p.hostMounts, err = readMounts("/proc/self"); err != nil {
		return err
	}
	p.descriptors, err = p.listDescriptors()
	return err
}

func readMounts(procDir string) ([]canon.Mount, error) {
	lines, err := hostfs.ReadMounts(procDir + "/mountinfo")
	mounts := make([]canon.Mount, len(lines))
	for i, line := range lines {
		mounts[i] = line.Mount
	}
	return mounts, err
}
