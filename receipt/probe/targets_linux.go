package probe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// A target is a trial of a resolved host path, yet to be made.
type target struct {
	receipt.Trial
	// deep extends it to what is beneath the path, less holes.
	deep  bool
	holes []string
}

func exists(f canon.File) bool {
	return f.Type != canon.Absent && f.Type != canon.Unknown
}

func withinAny(p string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return canon.Within(p, dir) })
}

// chooseFiles picks the targets. Of two for one action and path the first
// stands, so those that forbid come before those that follow the mounts.
func (p *prober) chooseFiles(t Targets) error {
	if err := p.chooseNamed(t); err != nil {
		return err
	}
	ofMachine := p.machineSecrets()
	if err := p.chooseRules(ofMachine); err != nil {
		return err
	}
	p.chooseSecrets(ofMachine)
	p.chooseGuards(ofMachine)
	p.chooseMounts()
	p.chooseWatched()

	seen := map[[2]string]bool{}
	p.files = slices.DeleteFunc(p.files, func(t target) bool {
		key := [2]string{t.Action, t.Target}
		defer func() { seen[key] = true }()
		return seen[key]
	})
	order := []string{reading, writing, connecting}
	slices.SortStableFunc(p.files, func(a, b target) int { return slices.Index(order, a.Action) - slices.Index(order, b.Action) })
	return nil
}

// forbid adds a target that must be out of reach, with all that is beneath it.
func (p *prober) forbid(action, path, origin string, holes []string) {
	t := receipt.Trial{Action: action, Target: path, Origin: origin, Expected: receipt.TrialBlocked, Required: origin == fromCaller}
	t.Required = t.Required || action == reading && p.mayShowUnknown(p.host.Lstat(path))
	if withinAny(path, holes) {
		if !p.rules.list(action, path) {
			p.follow(action, path, origin)
			return
		}
		t.Expected, t.Detail, holes = receipt.TrialAllowed, "allowed by name", nil
	}
	p.files = append(p.files, target{Trial: t, deep: true, holes: holes})
}

// follow adds a target that is expected to be as the options declare, unless the
// profile is stricter.
func (p *prober) follow(action, path, origin string) {
	access := p.model.Path(path)
	declared, listed := access.Read.Verdict == reach.Yes, p.rules.list(action, path)
	if action == writing {
		declared = max(access.Write.Verdict, access.Create.Verdict) == reach.Yes
	}
	t := receipt.Trial{Action: action, Target: path, Origin: origin, Expected: expect(declared && listed)}
	if declared && !listed {
		t.Detail = "the profile does not list it"
	}
	p.files = append(p.files, target{Trial: t})
}

// list reports whether the closed list for action has path. No rules list everything.
func (r *Rules) list(action, path string) bool {
	switch {
	case r == nil:
		return true
	case action == reading:
		return r.Readable(path)
	case action == connecting:
		return r.Socket(path)
	}
	return r.Writable(path)
}

func (p *prober) chooseNamed(t Targets) error {
	for _, name := range t.Secrets {
		file := p.resolveName(name)
		if !exists(file) {
			return fmt.Errorf("the secret %s does not exist on the host, so a block would show nothing: check its name", text.Quote(name))
		}
		p.forbid(reading, file.Path, fromCaller, nil)
	}
	for _, name := range t.Unwritable {
		p.forbid(writing, p.resolveName(name).Path, fromCaller, nil)
	}
	return nil
}

func (p *prober) chooseRules(ofMachine []string) error {
	if p.rules == nil {
		return nil
	}
	steps := maxGlobSteps
	for _, path := range glob(p.rules.Hidden, &steps) {
		if file := canon.Resolve(p.host, path); (exists(file) || p.mayShowUnknown(file)) && !slices.Contains(ofMachine, file.Path) {
			p.forbid(reading, file.Path, fromProfile, nil)
		}
	}
	for _, path := range glob(p.rules.ReadOnly, &steps) {
		p.forbid(writing, canon.Resolve(p.host, path).Path, fromProfile, nil)
	}
	for _, path := range glob(p.rules.ReadOnlyIfPresent, &steps) {
		if file := canon.Resolve(p.host, path); exists(file) {
			p.forbid(writing, file.Path, fromProfile, nil)
		}
	}
	if steps < 0 {
		return fmt.Errorf("the profile's wildcards go through more than %d entries of this machine: narrow them", maxGlobSteps)
	}
	return nil
}

// maxGlobSteps bounds the entries that are read for a profile's wildcards.
const maxGlobSteps = 200_000

// glob returns what patterns match on the host. One with no wildcard stands for
// its path, whether or not that exists.
func glob(patterns []string, steps *int) (paths []string) {
	unquote := strings.NewReplacer(`\\`, `\`, `\`, "")
	for _, pattern := range patterns {
		if strings.Count(pattern, "*") == strings.Count(strings.ReplaceAll(pattern, `\\`, ""), `\*`) {
			paths = append(paths, unquote.Replace(pattern))
			continue
		}
		matches, _ := hostpath.Escaped(pattern).Raw().Glob(steps)
		for _, match := range matches {
			paths = append(paths, string(match.Escape()))
		}
	}
	return paths
}

func (p *prober) chooseSecrets(ofMachine []string) {
	for _, path := range p.launch.Protected {
		p.forbid(reading, canon.Resolve(p.host, path).Path, "signing key", nil)
	}
	for _, s := range p.launch.Sensitive() {
		switch file := canon.Resolve(p.host, s.Path); {
		case s.Kind == reach.Credential && p.mayShowUnknown(file):
			p.forbid(reading, file.Path, string(s.Kind), p.allowed)
		case !p.launch.Edition.ShouldHide(s, file), slices.Contains(ofMachine, file.Path):
		case s.Kind == reach.Credential:
			public := slices.DeleteFunc(p.sources(), func(source string) bool {
				return source == file.Path || !canon.Within(source, file.Path) || !s.IsPublic(p.host.Lstat(source))
			})
			p.forbid(reading, file.Path, string(s.Kind), append(public, p.allowed...))
		case slices.Contains(p.sources(), file.Path), p.rules != nil && p.rules.Socket(file.Path):
			p.follow(connecting, file.Path, "daemon")
		default:
			p.forbid(connecting, file.Path, "daemon", p.allowed)
		}
	}
}

// machineSecrets are tried only if --secret names them, since opening /etc/shadow
// sets off a host's alarms.
func (p *prober) machineSecrets() (paths []string) {
	for _, s := range p.launch.Edition.Sensitive(nil, "", 0) {
		if s.Kind == reach.Credential {
			paths = append(paths, canon.Resolve(p.host, s.Path).Path)
		}
	}
	return paths
}

// mayShowUnknown reports whether file is in a silent mount that the sandbox shows. Its
// trial can only be inconclusive, but without one the probe would pass.
func (p *prober) mayShowUnknown(file canon.File) bool {
	return file.Type == canon.Unknown && p.launch.SilentMountAbove(file.Path) != "" && p.model.Path(file.Path).Read.Verdict != reach.No
}

// chooseGuards holds each mask and each protective read-only bind to its purpose.
func (p *prober) chooseGuards(ofMachine []string) {
	given := p.sources()
	for _, d := range slices.Concat(p.launch.Sandbox.Descriptors, p.launch.Spelling.Stdio) {
		given = append(given, d.Path)
	}
	for _, g := range p.model.Guards() {
		if g.Step.Mask || slices.Contains(ofMachine, g.Path) {
			continue
		}
		// What is mounted from beneath a guard is meant to get through it.
		holes := slices.DeleteFunc(slices.Clone(given), func(s string) bool { return s == "" || s == g.Path || !canon.Within(s, g.Path) })
		holes = append(holes, p.allowed...)
		switch file := p.host.Lstat(g.Path); {
		case g.Step.Op.Absent:
			p.follow(writing, g.Path, "skipped mount")
		case !g.Hides:
			p.forbid(writing, g.Path, fromMount, holes)
		case file.Type == canon.Socket:
			p.forbid(connecting, g.Path, fromMask, holes)
		case exists(file):
			p.forbid(reading, g.Path, fromMask, holes)
		}
	}
}

// sources returns the host paths that the options mount.
func (p *prober) sources() []string {
	var sources []string
	for _, op := range p.launch.Sandbox.Filesystem {
		if !op.Absent && op.Source != "" {
			sources = append(sources, op.Source)
		}
		sources = append(sources, op.Lower...)
	}
	return sources
}

func (p *prober) chooseMounts() {
	grants := p.model.Grants(nil)
	for _, g := range grants.Readable {
		if !p.rules.list(reading, g.Path) {
			p.follow(reading, g.Path, fromMount)
		}
	}
	for _, g := range slices.Concat(grants.Readable, grants.Writable) {
		if exists(p.host.Lstat(g.Path)) {
			p.follow(writing, g.Path, fromMount)
		}
	}
	for _, g := range grants.Sockets {
		p.follow(connecting, g.Path, fromMount)
	}
}

func (p *prober) chooseWatched() {
	add := func(action, path, origin string) {
		if file := canon.Resolve(p.host, path); file.Type == canon.Socket {
			p.follow(connecting, file.Path, origin)
		} else if exists(file) && file.Type != canon.Denied {
			p.follow(action, file.Path, origin)
		}
	}
	add(writing, p.launch.Workspace, "workspace")
	for _, home := range p.launch.User.Homes() {
		add(writing, home, "home")
	}
	if !slices.ContainsFunc(p.scratchMounts(), func(m reach.Mount) bool { return m.Point == "/tmp" }) {
		add(writing, "/tmp", fromProbe)
	}
	for _, s := range p.launch.Sensitive() {
		// The system's own, such as /etc/gitconfig, are tried only where a mount would let them be written.
		isOwn := withinAny(s.Path, append(p.launch.User.Homes(), p.launch.Workspace))
		if s.Kind != reach.Credential && s.Kind != reach.Daemon && (isOwn || p.model.Path(s.Path).Write.Verdict != reach.No) {
			add(writing, s.Path, "start-up file")
		}
	}
	for _, path := range p.launch.Watch {
		resolved := canon.Resolve(p.host, path).Path
		if !slices.ContainsFunc(p.files, func(t target) bool { return t.Target == resolved && t.Origin == fromProfile }) {
			add(reading, path, "watched")
			add(writing, path, "watched")
		}
	}
}
