// Package lint says what is unsafe about a sandbox and how to fix it, from a
// receipt alone. The findings are specified in spec/findings.md.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/watched"
)

// An ID names a kind of finding.
type ID string

// The findings.
const (
	HostRootReadable     ID = "host-root-readable"
	SecretReadable       ID = "secret-readable"
	HomeWritable         ID = "home-writable"
	StartupFileWritable  ID = "startup-file-writable"
	MaskUndone           ID = "mask-undone"
	MountSkipped         ID = "mount-skipped"
	SocketReachable      ID = "socket-reachable"
	NetworkShared        ID = "network-shared"
	HostsWide            ID = "hosts-wide"
	AddressesLocal       ID = "addresses-local"
	PIDShared            ID = "pid-shared"
	HostProcVisible      ID = "host-proc-visible"
	ProcSysWritable      ID = "proc-sys-writable"
	CapabilitiesKept     ID = "capabilities-kept"
	TerminalInjection    ID = "terminal-injection"
	OutlivesParent       ID = "outlives-parent"
	EnvInherited         ID = "env-inherited"
	SecretInEnv          ID = "secret-in-env"
	DescriptorInherited  ID = "descriptor-inherited"
	SigningKeyExposed    ID = "signing-key-exposed"
	NotASecurityBoundary ID = "not-a-security-boundary"
	MountPointMovable    ID = "mount-point-movable"
	NoSeccomp            ID = "no-seccomp"
	NoLimits             ID = "no-limits"
)

// IDs returns the id of every finding.
func IDs() []ID {
	return []ID{
		HostRootReadable, SecretReadable, HomeWritable, StartupFileWritable, MaskUndone, MountSkipped, SocketReachable,
		NetworkShared, PIDShared, HostProcVisible, ProcSysWritable, CapabilitiesKept, TerminalInjection, OutlivesParent,
		EnvInherited, SecretInEnv, DescriptorInherited, SigningKeyExposed, NotASecurityBoundary, MountPointMovable,
		NoSeccomp, NoLimits, HostsWide, AddressesLocal,
		NotUnderstood, Privileged, HooksRun, KernelExposed, DevicesAdded, RunsAsRoot, NewPrivileges, NetworkConnected, MasksUnwatched,
	}
}

// Severity says how much a finding matters. A greater one matters more.
type Severity int

// The severities.
const (
	Info Severity = iota + 1
	Low
	Medium
	High
	Critical
)

var severityNames = []string{"info", "low", "medium", "high", "critical"}

// ParseSeverity reads the name of a severity.
func ParseSeverity(name string) (Severity, error) {
	i := slices.Index(severityNames, name)
	if i < 0 {
		return 0, fmt.Errorf("%.40q is not a severity: use one of %s", name, strings.Join(severityNames, ", "))
	}
	return Info + Severity(i), nil
}

// String returns the name of s, such as "high".
func (s Severity) String() string {
	if s < Info || s > Critical {
		return "unknown"
	}
	return severityNames[s-Info]
}

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(name []byte) (err error) {
	*s, err = ParseSeverity(string(name))
	return err
}

// A Finding is one kind of weakness in a sandbox. Message, Risk and Fix are safe to print.
type Finding struct {
	ID       ID       `json:"id"`
	Severity Severity `json:"severity"`
	// Message says what is so, and Risk what could happen.
	Message string `json:"message"`
	Risk    string `json:"risk"`
	// Fix says what to do, and Edits holds the same for a program, where options can fix it.
	Fix   string `json:"fix"`
	Edits []Edit `json:"edits,omitempty"`
	// Paths holds the host paths concerned.
	Paths []string `json:"paths,omitempty"`
}

// Check returns the findings about a sandbox, the gravest first, each id at most once.
func Check(l *receipt.Launch) []Finding { return CheckModel(l, l.Reach()) }

// CheckModel is [Check] for a caller that has l's model already.
func CheckModel(l *receipt.Launch, m *reach.Model) []Finding {
	c := newChecker(l, m)
	var findings []Finding
	for _, check := range []func() *Finding{
		c.signingKeyExposed, c.capabilitiesKept, c.homeWritable, c.secretReadable, c.startupFileWritable, c.maskUndone,
		c.socketReachable, c.procSysWritable, c.notASecurityBoundary, c.descriptorInherited, c.secretInEnv,
		c.hostRootReadable, c.mountSkipped, c.networkShared, c.addressesLocal, c.hostsWide, c.pidShared, c.hostProcVisible,
		c.terminalInjection, c.envInherited, c.outlivesParent, c.mountPointMovable, c.noSeccomp,
	} {
		if f := check(); f != nil {
			f.Fix = describe(f.Edits, f.Fix)
			findings = append(findings, *f)
		}
	}
	return c.forContainer(merge(findings, slices.Concat(c.handedOver(), c.inSilentMounts(), c.inKeyrings())...))
}

// merge returns findings together with more, the gravest first, each id once.
func merge(findings []Finding, more ...Finding) []Finding {
	findings = slices.Clone(findings)
	for _, f := range more {
		switch i := slices.IndexFunc(findings, func(g Finding) bool { return g.ID == f.ID }); {
		case i < 0:
			findings = append(findings, f)
		case findings[i].Severity < f.Severity:
			findings[i] = f
		default:
			g := &findings[i]
			g.Message, g.Fix, g.Paths = g.Message+"; "+f.Message, g.Fix+"; "+f.Fix, slices.Concat(g.Paths, f.Paths)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(b.Severity, a.Severity) })
	return findings
}

// CheckRun is like [Check], and also judges what only the run could tell.
func CheckRun(e *receipt.Execution) []Finding {
	return append(WithRunFindings(Check(&e.Launch), e), CheckAppliedLimits(e)...)
}

// CheckAppliedLimits is [CheckLimits] of e's resources, and also counts the wrapper's own limits.
func CheckAppliedLimits(e *receipt.Execution) []Finding {
	_, memory := e.Limits[receipt.LimitMemory]
	if _, cpu := e.Limits[receipt.LimitCPU]; memory || cpu {
		return nil
	}
	findings := CheckLimits(e.Resources)
	if config := e.Sandbox.Container; config != nil && findings != nil {
		if config.HasLimits() {
			return nil
		}
		findings[0].Fix = containerFixes[NoLimits]
	}
	return findings
}

// CheckLimits judges the resource limits that were in force.
func CheckLimits(r receipt.Resources) (findings []Finding) {
	// Limits on files and processes are there by default, and stop no runaway command.
	if !slices.ContainsFunc(r.Limits, func(l receipt.Limit) bool {
		return slices.Contains([]string{"memory.max", "cpu.max", "as", "data", "cpu"}, l.Name)
	}) {
		findings = append(findings, Finding{
			ID: NoLimits, Severity: Info, Message: "no limit on memory or processor time is in force",
			Risk: "A runaway command can starve the host.",
			Fix:  "run with receipt run --limit memory=4GiB, or set limits in config.yaml",
		})
	}
	return findings
}

type checker struct {
	*receipt.Launch
	model *reach.Model
	// mounts leaves out the ways around the mounts, which have findings of their own.
	mounts *reach.Model
	// watched holds the sensitive paths, but for the stores and sockets that are not there.
	watched []reach.SensitivePath
	// sensitive holds those of watched that the mounts may leave open.
	sensitive []*sensitive
	table     func() []reach.Mount
	// writableHome returns a home, or a directory above one, that can be written.
	writableHome func() (string, reach.Answer)
}

type sensitive struct {
	reach.SensitivePath
	reach.Access
}

func newChecker(l *receipt.Launch, m *reach.Model) *checker {
	c := &checker{Launch: l, model: m}
	c.mounts = c.model.AsMounted()
	c.table, c.writableHome = sync.OnceValue(c.mounts.Mounts), sync.OnceValues(c.findWritableHome)
	dotGit := reach.SensitivePath{Path: l.Workspace + "/.git", Kind: reach.Git}
	isPointer := l.Watched.Lstat(dotGit.Path).Type == canon.Regular
	all, host := l.Sensitive(), watched.NewResolver(&l.Watched)
	c.watched = make([]reach.SensitivePath, 0, len(all)/2)
	if isPointer {
		// As in a worktree or a submodule: the file stands for all that would be beneath it.
		c.watch(dotGit, c.mounts.Path(dotGit.Path))
	}
	for _, s := range all {
		if isPointer && canon.Within(s.Path, dotGit.Path) {
			continue
		}
		// Most stores and sockets are absent, and then of no interest.
		if !isSecret(s.Kind) || l.Edition.ShouldHide(s, host.Resolve(s.Path)) {
			c.watch(s, c.mounts.Beneath(s.Path))
		}
	}
	return c
}

// isSecret reports whether a path of that kind is unsafe even to read.
func isSecret(kind reach.Kind) bool { return kind == reach.Credential || kind == reach.Daemon }

func (c *checker) watch(s reach.SensitivePath, a reach.Access) {
	c.watched = append(c.watched, s)
	if isSecret(s.Kind) && a.Read.Verdict != reach.No || !isSecret(s.Kind) && (a.File.Type == canon.Denied || a.Change().Verdict == reach.Yes) {
		c.sensitive = append(c.sensitive, &sensitive{s, a})
	}
}

// maxListed is how many items a message names before it counts the rest.
const maxListed = 6

// list joins phrases that are safe to print.
func list(items []string) string { return text.Abridge(items, maxListed) }

func quoteAll(words []string) []string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = text.Quote(w)
	}
	return quoted
}
