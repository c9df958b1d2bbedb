package testvectors

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// A findingRow is a row of spec/findings.md, with a run that raises it and twins that do not.
type findingRow struct {
	id       lint.ID
	severity lint.Severity
	edition  reach.Edition
	name     string
	runs     []scene
}

func findingRows() []findingRow {
	row := func(id lint.ID, severity lint.Severity, edition reach.Edition, name string, runs ...scene) findingRow {
		return findingRow{id, severity, edition, name, runs}
	}
	var (
		none      = on("")
		state     = shown.has("/a/receipt.key file").protecting("/a")
		keys      = none.has("/h/.ssh/id file", "/h/.ssh/id.pub file")
		netrc     = on("--ro-bind /b /b").has("/h/.netrc file")
		bashrc    = none.has("/h/.bashrc file")
		project   = on("--bind /w /w")
		twice     = covered.with("--ro-bind /a /b")
		layered   = writable.with("--ro-bind /a/d /a/d")
		run       = on("--ro-bind /run /run")
		sysctls   = on("--proc /proc").mounting(hostProc)
		processes = on("--ro-bind /proc /proc").mounting(hostProc)
		skipped   = "--ro-bind-try /a/n /a/n"
		limited   = func(name string) scene {
			return none.edit(func(e *receipt.Execution) { e.Resources.Limits = []receipt.Limit{{Name: name, Value: 1}} })
		}
	)
	return []findingRow{
		row(lint.SigningKeyExposed, lint.Critical, 1, "the key is readable", state, state.masking(0, canon.Op{Kind: canon.Tmpfs, Dest: "/a", Perms: "0755"})),
		row(lint.CapabilitiesKept, lint.High, 1, "CAP_SYS_ADMIN", on("--cap-add CAP_SYS_ADMIN")),
		row(lint.CapabilitiesKept, lint.Medium, 1, "another capability", on("--cap-add CAP_KILL"), none),
		row(lint.HomeWritable, lint.High, 1, "a directory above the home", on("--bind / / --tmpfs /h"), on("--bind /h/p /h/p")),
		row(lint.SecretReadable, lint.High, 1, "a part of a store", keys.with("--ro-bind /h/.ssh/id /k"),
			keys.with("--ro-bind /h/.ssh/id.pub /k"), on("--ro-bind /h /h").has("/h/.ssh empty")),
		row(lint.SecretReadable, lint.High, 2, "a hard link", netrc.has("/h/.netrc file links 2"), netrc),
		row(lint.SecretReadable, lint.High, 2, "a descriptor", keys.holding(3, "file read /h/.ssh/id"), keys.holding(3, "file read /h/.ssh/id.pub")),
		row(lint.SecretReadable, lint.High, 2, "the variables of a process", none.mounting(hostProc).holding(3, "file read /proc/7/environ"),
			none.mounting(hostProc).holding(3, "file read /proc/7/status")),
		row(lint.SecretReadable, lint.High, 2, "a silent mount", on("--ro-bind /h /h").silent("/h/.aws"), shown.silent("/h/.aws"), on("--ro-bind /h /h").silent("/h/p")),
		row(lint.SecretReadable, lint.High, 2, "a key in a keyring", none.edit(func(e *receipt.Execution) { e.ReadableKeys = 1 }), none),
		row(lint.SecretReadable, lint.High, 1, "it appeared", none.appearing("/h/.netrc"), none.appearing("/h/.bashrc")),
		row(lint.SecretReadable, lint.High, 2, "a later search found it", none.appearing("/h/.acme").edit(func(e *receipt.Execution) {
			e.FoundLater = []reach.Located{{Path: "/h/.acme", Kind: reach.Credential}}
		}), none.appearing("/h/.acme")),
		row(lint.StartupFileWritable, lint.High, 1, "a shell's file", bashrc.with("--bind /h /h"), bashrc.with("--ro-bind /h /h")),
		row(lint.StartupFileWritable, lint.High, 2, "a git directory", project.has("/w/.git"), project.with("--ro-bind /w/.git /w/.git")),
		row(lint.StartupFileWritable, lint.High, 1, "a planted file", project.planting("/w/d/.git/config")),
		row(lint.StartupFileWritable, lint.High, 2, "a descriptor", bashrc.holding(3, "file write /h/.bashrc"), bashrc.holding(3, "file read /h/.bashrc")),
		row(lint.StartupFileWritable, lint.High, 2, "a silent mount", project.silent("/w/.vscode"), on("--ro-bind /w /w").silent("/w/.vscode")),
		row(lint.StartupFileWritable, lint.Info, 1, "a latent path", project.has("/w lacks .vscode"), on("--ro-bind /w /w").has("/w lacks .vscode")),
		row(lint.StartupFileWritable, lint.Info, 2, "a git directory that is searched", project.has("/w/.git").searched()),
		row(lint.MaskUndone, lint.High, 1, "a second bind", twice, twice.has("/a empty")),
		row(lint.MaskUndone, lint.High, 1, "a later writable bind", layered.with("--bind /a /a"), layered.with("--bind /a/d /a/d")),
		row(lint.SocketReachable, lint.High, 1, "a daemon", run.has("/run/docker.sock socket"), run.has("/run/docker.sock file")),
		row(lint.SocketReachable, lint.High, 1, "it appeared", none.appearing("/run/docker.sock")),
		row(lint.SocketReachable, lint.High, 2, "a silent mount", run.silent("/run/podman"), shown.silent("/run/podman")),
		row(lint.SocketReachable, lint.Low, 1, "the host's /run", run, run.has("/run empty")),
		row(lint.ProcSysWritable, lint.High, 1, "root with a new procfs", sysctls.asRoot(), sysctls, sysctls.asRoot().with("--ro-bind /proc/sys /proc/sys")),
		row(lint.NotASecurityBoundary, lint.High, 1, "the option", on("--not-a-security-boundary"), none),
		row(lint.DescriptorInherited, lint.High, 1, "a directory", bare.holding(3, "directory read /a")),
		row(lint.DescriptorInherited, lint.Medium, 1, "a file", bare.holding(3, "file read /a/f"), bare.holding(3, "char-device read /dev/null")),
		row(lint.SecretInEnv, lint.Medium, 1, "a name", none.inheriting("API_TOKEN=x"), none.inheriting("MODE=x")),
		row(lint.SecretInEnv, lint.Medium, 2, "a value", none.inheriting("MODE=x").edit(func(e *receipt.Execution) { e.SecretValues = []string{"MODE"} })),
		row(lint.HostRootReadable, lint.Medium, 1, "the root", on("--ro-bind / /"), shown),
		row(lint.MountSkipped, lint.Medium, 1, "it can be created", writable.with(skipped).has("/a/n absent"), shown.with(skipped).has("/a/n absent")),
		row(lint.NetworkShared, lint.Medium, 1, "shared again", on("--share-net"), none),
		row(lint.AddressesLocal, lint.Medium, 1, "every address", none.reaching("a.example.com", "0.0.0.0/0"), none.reaching("a.example.com", "127.0.0.0/8")),
		row(lint.AddressesLocal, lint.Low, 1, "loopback", none.reaching("a.example.com", "::1/128"), none.reaching("a.example.com", "10.0.0.0/8")),
		row(lint.HostsWide, lint.Low, 1, "a wildcard", none.reaching("*.example.com", ""), none.reaching("a.example.com", "")),
		row(lint.PIDShared, lint.Medium, 1, "shared", none.sharing(), none),
		row(lint.HostProcVisible, lint.Medium, 1, "a bind", processes, processes.with("--proc /proc")),
		row(lint.TerminalInjection, lint.Medium, 1, "no new session", none, on("--new-session")),
		row(lint.EnvInherited, lint.Low, 1, "a variable", none.inheriting("TZ=x"), on("--setenv TZ x")),
		row(lint.OutlivesParent, lint.Low, 1, "no option", none, on("--die-with-parent")),
		row(lint.MountPointMovable, lint.Info, 1, "a pin", layered, layered.with("--unshare-user --disable-userns"), shown.with("--tmpfs /a/d")),
		row(lint.NoSeccomp, lint.Info, 1, "no filter", none, on("--seccomp 3").holding(3, "fifo read")),
		row(lint.NoLimits, lint.Info, 1, "a limit on files alone", limited("nofile"), limited("memory.max")),
	}
}

// failingOn returns a profile that one finding alone can fail.
func failingOn(id lint.ID, severity lint.Severity) policy {
	return func(e *receipt.Execution) string {
		others, hosts := slices.DeleteFunc(lint.IDs(), func(other lint.ID) bool { return other == id }), ""
		drop := func(ids ...lint.ID) {
			others = slices.DeleteFunc(others, func(other lint.ID) bool { return slices.Contains(ids, other) })
		}
		if e.Sandbox.Container == nil {
			drop(lint.NotUnderstood, lint.Privileged, lint.HooksRun, lint.KernelExposed, lint.DevicesAdded,
				lint.RunsAsRoot, lint.NewPrivileges, lint.NetworkConnected, lint.MasksUnwatched)
		} else if id == lint.NetworkConnected {
			drop(lint.NetworkShared)
		}
		if e.Sandbox.Egress == nil {
			drop(lint.HostsWide, lint.AddressesLocal)
		} else {
			drop(lint.NetworkShared)
			hosts = "hosts: [\"*.example.com\"]\naddresses: [0.0.0.0/0, \"::/0\"]\n"
		}
		return fmt.Sprintf("%s%sfail_on: %s\nallow_findings: %s\n", byHash(e), hosts, severity, strings.ReplaceAll(fmt.Sprint(others), " ", ", "))
	}
}

func (c *chapter) findings() {
	c.title = "findings"
	for _, r := range findingRows() {
		name, p, run := string(r.id)+": "+r.name, failingOn(r.id, r.severity), r.runs[0]
		switch e := run.execution(c.t); {
		case e.Planted != nil:
			// It fails every profile, and so can show no severity.
			c.fails(name, failingOn(r.id, lint.Critical), verify.Planted, run)
			continue
		case e.Comparison != nil:
			c.passes(name+" (in edition 1)", p, run.edition1())
			c.fails(name, asking(p, "writable_git: searched"), profile.FatalFinding, run)
			c.passes(name+" (no more than info)", asking(failingOn(r.id, lint.Low), "writable_git: searched"), run)
			continue
		}
		if r.edition == reach.Edition1 {
			run = run.edition1()
		} else {
			c.passes(name+" (in edition 1)", p, run.edition1())
		}
		c.fails(name, p, profile.FatalFinding, run, r.runs[1:]...)
		if r.severity < lint.Critical {
			c.passes(name+" (no more than "+r.severity.String()+")", failingOn(r.id, r.severity+1), run)
		}
	}

	terminal, filtered := failingOn(lint.TerminalInjection, lint.Medium), on("").filtered(smallFilter(refuse))
	c.fails("a filter that the profile does not ask for", asking(terminal, `blocked_syscalls: ["ioctl:TIOCSTI"]`), profile.FatalFinding, filtered)
	c.fails("a filter that it asks for", asking(terminal, `blocked_syscalls: ["ioctl:TIOCSTI", "ioctl:TIOCLINUX"]`), profile.FatalFinding, filtered.edition1(), filtered)
	c.fails("a time limit bounds no memory", failingOn(lint.NoLimits, lint.Info), profile.FatalFinding,
		on("").limited(receipt.LimitTime, 1000, receipt.ByWrapper), on("").limited(receipt.LimitMemory, 1<<30, receipt.ByRlimit))
	key, link := failingOn(lint.SigningKeyExposed, lint.Critical), on("").has("/a empty", "/b/l symlink to /a").protecting("/b/l")
	c.fails("the way to the key can be replaced", key, profile.FatalFinding, link.with("--bind /b /b"), link.with("--ro-bind /b /b"))
	c.fails("a way around the mounts may lead to the key", key, profile.FatalFinding, link.joining("--pidns", "pid:[1]"))
	secret, fifo := failingOn(lint.SecretReadable, lint.High), on("--ro-bind /h /h").has("/h/.netrc fifo")
	c.fails("a FIFO holds secrets", secret, profile.FatalFinding, fifo, fifo.edition1())
	c.passes("a store behind a way around the mounts", secret, on("").has("/h/.netrc file").holding(3, "directory read /b"))
	socket := shown.has("/a/f socket")
	c.fails("a socket that is watched on request", failingOn(lint.SocketReachable, lint.High), profile.FatalFinding, socket.watching("/a/f"), socket)

	startup, project := failingOn(lint.StartupFileWritable, lint.High), on("--bind /w /w")
	hook := project.has("/w lacks x").locating("/w/x", reach.Git, "")
	c.fails("a located path is not latent", startup, profile.FatalFinding, hook, hook.edition1())
	denied := project.has("/w/d/x denied").locating("/w/d/x", reach.Git, "")
	c.fails("a located path is denied", startup, profile.FatalFinding, denied, denied.edition1())
	c.fails("only commondir is latent in a repository", startup, profile.FatalFinding, project.has("/w/.git lacks hooks").edition1(), project.has("/w/.git lacks commondir").edition1())
	c.fails("a .git file", startup, profile.FatalFinding, project.has("/w/.git file"), project.has("/w/.git file").with("--ro-bind /w/.git /w/.git"))
}

// The vectors hold findingRows to the code, and this holds the page to findingRows.
func TestSpecifiedFindingsHaveVectors(t *testing.T) {
	var got []string
	for _, r := range findingRows() {
		got = append(got, fmt.Sprintf("| `%s` | %s | %d |", r.id, r.severity, r.edition))
	}
	for _, r := range containerFindings {
		got = append(got, fmt.Sprintf("| `%s` | %s | 2 |", r.id, r.severity))
	}
	want := regexp.MustCompile("(?m)^\\| `[a-z-]+` \\| \\w+ \\| \\d+ \\|").FindAllString(string(readFile(t, "../spec/findings.md")), -1)
	if !slices.Equal(got, want) {
		t.Errorf("the vectors have the rows\n%s\nand spec/findings.md has\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
