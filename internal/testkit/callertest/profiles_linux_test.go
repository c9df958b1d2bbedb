//go:build interop

package callertest

import (
	"cmp"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// A profileTrial holds a learned profile and a ready one against runs of a caller.
type profileTrial struct {
	*Account
	// projects holds a git repository, a bare directory, and another repository
	// that nothing was learned from.
	projects [3]string
	profiles [2]string
}

// learnFrom learns rules from two runs in each of two projects.
func (a *Account) learnFrom(caller Caller, ready string) *profileTrial {
	a.t.Helper()
	p := &profileTrial{a, [3]string{a.Project("one"), a.Home + "/two", a.Project("the third")}, [2]string{a.Root + "/learned.yaml", ready}}
	sandboxtest.WriteFile(a.t, p.projects[1]+"/README", "no repository\n")
	sandboxtest.WriteFile(a.t, p.projects[2]+"/.claude/settings.json", "{}\n")
	sandboxtest.WriteFile(a.t, p.projects[2]+"/.vscode/settings.json", "{}\n")
	receipts := a.During(func() {
		for i := range 4 {
			a.Must(a.Run(p.projects[i%2], caller("true")...))
		}
	})
	a.Must(a.Receipt(a.Home, append([]string{"profile", "learn", "--rules", "-o", p.profiles[0]}, Paths(receipts)...)...))
	learned, err := os.ReadFile(p.profiles[0])
	a.check(err)
	a.t.Logf("learned:\n%s", learned)
	return p
}

func (p *profileTrial) verify(profile string, r Stored) Result {
	return p.Receipt(p.Home, "verify", r.Path, "--profile", profile, "--key", p.State+"/receipt.pub")
}

// acceptsNewRuns makes 20 runs: 14 one by one, and three pairs that each overlap
// in one project, so that the inner sees the outer's placeholders. If exposed is
// not empty, the inner's end lets the outer create that file, and the outer must fail.
func (p *profileTrial) acceptsNewRuns(caller Caller, sandboxesPerRun int, exposed string) {
	p.t.Helper()
	receipts := p.During(func() {
		for i := range 14 {
			p.Must(p.Run(p.projects[i%3], caller("echo x > out")...))
		}
	})
	var weakened []Stored
	for _, dir := range p.projects {
		pair := p.During(func() { p.overlap(dir, caller, cmp.Or(exposed, "out")) })
		if exposed != "" {
			weakened, pair = append(weakened, pair[0]), pair[1:]
		}
		receipts = append(receipts, pair...)
	}
	if got := len(receipts) + len(weakened); got != 20*sandboxesPerRun {
		p.t.Errorf("20 runs left %d receipts", got)
	}
	for _, profile := range p.profiles {
		for _, r := range receipts {
			if v := p.verify(profile, r); v.Status != 0 {
				p.t.Errorf("exit status %d\n%s%s", v.Status, v.Stdout, v.Stderr)
			}
		}
		for _, r := range weakened {
			p.fails(profile, r, "the sandbox did not protect it")
		}
	}
}

// await is a script that waits for a file in the working directory.
func await(file string) string {
	return "timeout 120 sh -c 'until [ -e " + file + " ]; do sleep 0.1; done'"
}

func (p *profileTrial) succeeds(dir string, argv ...string) {
	if r := p.Run(dir, argv...); r.Status != 0 {
		p.t.Errorf("%q in %s: %+v", argv, dir, r)
	}
}

// overlap makes one run from start to end while another lasts, which then writes file.
func (p *profileTrial) overlap(dir string, caller Caller, file string) {
	var outer sync.WaitGroup
	outer.Go(func() { p.succeeds(dir, caller("touch outer; "+await("ended")+" && echo x > "+file)...) })
	p.succeeds(dir, "sh", "-c", await("outer"))
	p.succeeds(dir, caller("echo x > out")...)
	p.succeeds(dir, "touch", "ended")
	outer.Wait()
	p.check(os.Remove(dir + "/" + file))
}

// refuses requires that both profiles fail the caller's last sandbox, and say why.
func (p *profileTrial) refuses(dir string, caller Caller, why string) {
	p.t.Helper()
	receipts := p.During(func() { p.Must(p.Run(dir, caller("true")...)) })
	for _, profile := range p.profiles {
		p.fails(profile, receipts[len(receipts)-1], why)
	}
}

func (p *profileTrial) fails(profile string, r Stored, why string) {
	p.t.Helper()
	v := p.verify(profile, r)
	if said := strings.Join(strings.Fields(v.Stdout), " "); v.Status != 1 || !strings.Contains(said, why) || !strings.Contains(said, "wider") {
		p.t.Errorf("want exit status 1, \"wider\" and %q; got %d\n%s%s", why, v.Status, v.Stdout, v.Stderr)
	}
}

// enforces requires that the drop-in, with either profile in config.yaml, runs
// the good caller and never starts the bad one's command.
func (p *profileTrial) enforces(good, bad Caller) {
	p.t.Helper()
	for _, profile := range p.profiles {
		p.Configure("profile: " + profile + "\n")
		p.Must(p.Run(p.projects[2], good("true")...))
		if r := p.Run(p.projects[2], bad("echo ran")...); r.Status == 0 || r.Stdout != "" || !strings.Contains(r.Stderr, "was not started") {
			p.t.Errorf("under %s: %+v", profile, r)
		}
	}
}

func TestInteropSrtProfiles(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		changed := func(old, replacement string) Caller { return a.Srt(strings.Replace(SrtSettings, old, replacement, 1)) }
		srt := a.Srt(SrtSettings)
		p := a.learnFrom(srt, "preset:srt")
		p.acceptsNewRuns(srt, 1, ".mcp.json")

		extra := a.Home + "/extra"
		sandboxtest.WriteFile(t, extra+"/file", "")
		p.refuses(p.projects[0], changed(`"~/.ssh", `, ""), a.Home+"/.ssh must be hidden")
		p.refuses(p.projects[0], changed(`, ".env"`, ""), p.projects[0]+"/.env must be hidden")
		p.refuses(p.projects[0], changed(`["."]`, `[".", "~/extra"]`), extra+" is writable")
		p.refuses(a.Home, srt, "home directory")
		p.refuses(p.projects[0], changed("{", `{"enableWeakerNestedSandbox": true,`), "--bind /proc /proc")
		p.enforces(srt, changed(`"~/.ssh", `, ""))
	})
}

// codexPermissions extends Codex's workspace profile in four ways.
const codexPermissions = `
default_permissions = "hiding"

[permissions.hiding]
extends = ":workspace"
filesystem = {"~/.ssh" = "deny", "~/private" = "deny"}

[permissions.dropped]
extends = ":workspace"
filesystem = {"~/.ssh" = "deny"}

[permissions.extra]
extends = "hiding"
filesystem = {"~/extra" = "write"}

[permissions.online]
extends = "hiding"
network = {enabled = true}
`

func TestInteropCodexProfiles(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		sandboxtest.WriteFile(t, a.Home+"/.codex/config.toml", codexPermissions)
		sandboxtest.WriteFile(t, a.Home+"/private/diary", "secret\n")
		sandboxtest.WriteFile(t, a.Home+"/extra/file", "")
		codex := a.Codex("-P", "hiding")
		p := a.learnFrom(codex, "preset:codex")
		p.acceptsNewRuns(codex, 2, "")

		p.refuses(p.projects[0], a.Codex("-P", "extra"), a.Home+"/extra is writable")
		p.refuses(p.projects[0], a.Codex("-P", "online"), "network")
		p.refuses(a.Home, codex, "home directory")
		last := func(profile string) Stored {
			receipts := a.During(func() { a.Must(a.Run(p.projects[0], a.Codex("-P", profile)("true")...)) })
			return receipts[len(receipts)-1]
		}
		// The ready profile asks for no hidden path, since Codex hides none by default.
		p.fails(p.profiles[0], last("dropped"), "--watch "+a.Home+"/private")
		plain := last(":workspace")
		p.fails(p.profiles[0], plain, a.Home+"/.ssh must be hidden")
		a.Must(p.verify("preset:codex", plain))
		a.Must(p.verify("preset:codex", last(":read-only")))
		p.enforces(codex, a.Codex("-P", "extra"))
	})
}
