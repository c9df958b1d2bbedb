package profile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func matchText(t testing.TB, text string, e *receipt.Execution) profile.Result {
	t.Helper()
	p, err := profile.Load([]byte(text), nil)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return p.Assess(&e.Launch).Match(e)
}

// wantCause checks that id is the first cause, or that there is none if it is empty.
func wantCause(t *testing.T, what string, r profile.Result, id profile.CauseID) {
	t.Helper()
	if (id == "") != (len(r.Causes) == 0) || id != "" && r.Causes[0].ID != id {
		t.Errorf("%s: got %+v, want the cause %q", what, r.Causes, id)
	}
}

func inProject(dir string, files ...canon.File) receipttest.Run {
	return receipttest.Run{Options: receipttest.Isolated, Words: []string{"--bind", dir, dir}, Dir: dir, Files: files}
}

func TestWorkspace(t *testing.T) {
	text := learnText(t, profile.LearnOptions{}, inProject("/srv/a").Execution(t))
	for _, dir := range []string{"/home/alice/src", "/home/alice/.sshd", "/tmp/x", "/usr/src/app", "/var/lib/ci/job", "/work", "/srv/${home}", "/srv/*"} {
		wantCause(t, dir, matchText(t, text, inProject(dir).Execution(t)), "")
	}
	for _, dir := range []string{
		"/", "/home", "/home/alice", "/home/bob", "/root", "/etc", "/etc/ssh", "/usr", "/usr/bin", "/var", "/var/lib", "/tmp", "/run/user/1000",
		"/home/alice/.ssh", "/home/alice/.ssh/keys", "/home/bob/.ssh", "/home/alice/.config", "/home/alice/.kube",
		"/data", "/data/kube", "/accounts", "/accounts/alice", "/state/receipts", "/srv/a/.git", "/srv/a/.git/hooks",
	} {
		run := inProject(dir, canon.File{Path: "/accounts/alice/.kube", Type: canon.Link, Target: "/data/kube"})
		run.AccountHome = "/accounts/alice"
		e := run.Execution(t)
		e.Protected = []string{"/state"}
		wantCause(t, dir, matchText(t, text, e), profile.WorkspaceRefused)
	}

	text += `workspace: {within: ["/srv/ci-*", "${home}/src"], not_within: ["/srv/*/vendor"]}`
	for dir, id := range map[string]profile.CauseID{
		"/srv/ci-1": "", "/srv/ci-1/a/vendor": "", "/home/alice/src/a": "",
		"/srv/a": profile.WorkspaceRefused, "/home/alice/srcs": profile.WorkspaceRefused, "/srv/ci-1/vendor/a": profile.WorkspaceRefused,
	} {
		wantCause(t, dir, matchText(t, text, inProject(dir).Execution(t)), id)
	}
}

func TestVariableCannotUndoAProtection(t *testing.T) {
	run := func(dir, home string) *receipt.Execution {
		return receipttest.Run{
			Options: "--unshare-all --ro-bind / / --tmpfs /data/secrets --bind /pool /pool --ro-bind /pool/tools /pool/tools",
			Words:   []string{"--bind", home, home, "--bind", dir, dir, "--tmpfs", "/late/mask"}, Dir: dir, Home: home,
		}.Execution(t)
	}
	text := learnText(t, profile.LearnOptions{}, run("/srv/a", "/home/alice"))
	for dir, id := range map[string]profile.CauseID{
		"/data/app": "", "/pool/app": "", "/late": "",
		"/data": profile.WorkspaceRefused, "/data/secrets": profile.WorkspaceRefused, "/pool/tools": profile.WorkspaceRefused,
	} {
		wantCause(t, dir, matchText(t, text, run(dir, "/home/alice")), id)
	}
	if causes := matchText(t, text, run("/", "/home/alice")).Causes; len(causes) != 1 {
		t.Errorf("a workspace that is refused outright: got %+v", causes)
	}
	wantCause(t, "a home above the mask", matchText(t, text, run("/srv/a", "/data")), profile.HomeRefused)
}

func TestAliases(t *testing.T) {
	run := func(options, pwd, dir, home string) *receipt.Execution {
		options = strings.NewReplacer("$PWD", pwd, "$REAL", dir, "$HOME", home).Replace(options)
		return receipttest.Run{
			Options: "--unshare-all " + options, Env: []string{"HOME=" + home, "PATH=" + pwd + "/bin:/bin"}, Dir: dir,
			Files: []canon.File{
				{Path: "/work", Type: canon.Link, Target: "/data"}, {Path: "/users", Type: canon.Link, Target: "/home"},
				{Path: dir + "/keys", Type: canon.Directory}, {Path: "/home/alice/.ssh", Type: canon.Directory},
			},
		}.Execution(t)
	}
	const script = "--bind $PWD $PWD --tmpfs $PWD/keys --tmpfs $HOME/.ssh --chdir $PWD"
	for _, base := range []string{"--ro-bind / / ", "--ro-bind /usr /usr "} {
		runs := []*receipt.Execution{
			run(base+script, "/srv/a", "/srv/a", "/home/alice"),
			run(base+script, "/work/b", "/data/b", "/home/alice"),
			run(base+script, "/work/c", "/data/c", "/users/alice"),
		}
		for _, learned := range runs {
			text := learnText(t, profile.LearnOptions{}, learned)
			for _, e := range runs {
				wantCause(t, base+learned.Workspace+" then "+e.Workspace, matchText(t, text, e), "")
			}
			wantCause(t, "no link", matchText(t, text, run(base+script, "/elsewhere", "/data/b", "/home/alice")), profile.SandboxDiffers)
		}
	}

	// Inside these sandboxes /work is no link, so a mask under one name leaves the other open.
	for approved, leaky := range map[string]string{
		"--ro-bind /data /data " + script:    "--ro-bind /data /data " + script,
		"--bind $PWD $PWD --tmpfs $PWD/keys": "--bind $PWD $PWD --tmpfs $REAL/keys",
	} {
		text := learnText(t, profile.LearnOptions{}, run(approved, "/data/a", "/data/a", "/home/alice"))
		e := run(leaky, "/work/b", "/data/b", "/home/alice")
		wantCause(t, leaky, matchText(t, text, e), profile.SandboxDiffers)
		wantCause(t, "learned as it is", matchText(t, learnText(t, profile.LearnOptions{}, e), e), "")
	}
}

func TestOptionalLoaderVariables(t *testing.T) {
	text := learnText(t, profile.LearnOptions{}, receipttest.Run{Options: receipttest.Isolated}.Execution(t))
	e := receipttest.Run{Options: receipttest.Isolated, Env: []string{"LD_PRELOAD=x", "MODE=1"}}.Execution(t)
	for list, id := range map[string]profile.CauseID{`["*"]`: profile.SandboxDiffers, `["*", "LD_*"]`: ""} {
		wantCause(t, list, matchText(t, strings.Replace(text, "  other_env:", "  optional_env: "+list+"\n  other_env:", 1), e), id)
	}
}

// Whoever starts a run chooses $HOME, and must gain nothing by it.
func TestHomeCannotBeMoved(t *testing.T) {
	run := func(home, account string) *receipt.Execution {
		return receipttest.Run{Options: "--unshare-all --ro-bind / / --tmpfs " + home, Home: home, AccountHome: account, Dir: "/srv/a"}.Execution(t)
	}
	text := learnText(t, profile.LearnOptions{}, run("/home/alice", ""))
	wantCause(t, "another user", matchText(t, text, run("/home/bob", "")), "")
	moved := run("/tmp/decoy", "/home/alice")
	wantCause(t, "a decoy", matchText(t, text, moved), profile.HomeRefused)
	wantCause(t, "a decoy, allowed", matchText(t, text+"account_home: ignore\n", moved), "")
	wantCause(t, "a system directory", matchText(t, text, run("/etc", "")), profile.HomeRefused)
	if learned := learnText(t, profile.LearnOptions{}, moved); !strings.Contains(learned, "account_home: ignore") {
		t.Errorf("learned:\n%s", learned)
	}
}

func TestEnvironment(t *testing.T) {
	base := []string{"PATH=/bin", "MODE=release", "API_TOKEN=1", "TERM=xterm"}
	first := receipttest.Run{Options: receipttest.Isolated, Env: base}.Execution(t)
	pinned, anyEnv := learnText(t, profile.LearnOptions{}, first), learnText(t, profile.LearnOptions{AnyEnv: true}, first)
	for _, c := range []struct {
		name, options, seal string
		env                 []string
		pinned, any         bool
	}{
		{name: "a new terminal and token", env: []string{"PATH=/bin", "MODE=release", "API_TOKEN=2", "TMUX=1", "GITHUB_SHA=1"}, pinned: true, any: true},
		{name: "no token", env: base[:2], any: true},
		{name: "another token", env: append(slices.Clone(base), "GITHUB_TOKEN=1"), any: true},
		{name: "an empty variable", env: append(slices.Clone(base), "NODE_OPTIONS="), any: true},
		{name: "a loader variable", env: append(slices.Clone(base), "LD_PRELOAD=x")},
		{name: "--setenv", env: base, options: " --setenv NODE_OPTIONS x"},
		{name: "another seal key", env: base, seal: "bob", any: true},
	} {
		e := receipttest.Run{Options: receipttest.Isolated + c.options, Env: c.env, SealKey: c.seal}.Execution(t)
		for text, passes := range map[string]bool{pinned: c.pinned, anyEnv: c.any} {
			if causes := matchText(t, text, e).Causes; passes != (len(causes) == 0) || len(causes) > 1 {
				t.Errorf("%s: got %+v from\n%s", c.name, causes, text)
			}
		}
	}
}

func TestConditions(t *testing.T) {
	const strictest = "fail_on: info\nallow_findings: [network-shared, no-seccomp]"
	bwrap := string(canon.DigestOf([]byte("bwrap")))
	reveal := func(args ...string) func(*receipt.Execution) {
		return func(e *receipt.Execution) { e.Command.Args = args }
	}
	observe := func(m receipt.Method) func(*receipt.Execution) {
		return func(e *receipt.Execution) { e.Observation = &receipt.Observation{Method: m} }
	}
	label := func(v string) func(*receipt.Execution) {
		return func(e *receipt.Execution) { e.Labels = map[string]string{"ref": v} }
	}
	for _, c := range []struct {
		yaml   string
		change func(*receipt.Execution)
		id     profile.CauseID
	}{
		{"", func(e *receipt.Execution) { e.Outcome.ExitCode = new(1) }, ""},
		{"", func(e *receipt.Execution) { e.Outcome.Kind = receipt.Unfinished }, profile.BadOutcome},
		{"outcomes: [exited, unfinished]", func(e *receipt.Execution) { e.Outcome.Kind = receipt.Unfinished }, ""},
		{"command: {program: [make, go]}", nil, ""},
		{"command: {program: mak}", nil, profile.BadCommand},
		{`command: {program: "*"}`, func(e *receipt.Execution) { e.Command.Program = "" }, profile.BadCommand},
		{"command: {args: [[make, test]]}", reveal("make", "test"), ""},
		{"command: {args: [[make, test]]}", reveal("make test"), profile.BadCommand},
		{"command: {args: [[make, test]]}", nil, profile.BadCommand},
		{"bwrap: " + bwrap, nil, ""},
		{"bwrap: " + strings.Repeat("b", 64), nil, profile.BadBwrap},
		{"seccomp: " + bwrap, nil, profile.BadSeccomp},
		{`labels: {ref: "tags/v*.*"}`, label("tags/v1.2"), ""},
		{`labels: {ref: "tags/v*.*"}`, label("tags/v1/x.2"), profile.BadLabel},
		{`labels: {ref: "$*$${"}`, label("*${"), ""},
		{`labels: {ref: "$*"}`, label("x"), profile.BadLabel},
		{`labels: {ref: "*"}`, nil, profile.BadLabel},
		{"observation: required", nil, profile.NotObserved},
		{"observation: required", observe(receipt.NotObserved), profile.NotObserved},
		{"observation: required", observe(receipt.ByBlockFD), ""},
		{"observation: full", observe(receipt.ByBlockFD), profile.NotObserved},
		{"observation: full", observe(receipt.ByPtrace), ""},
		{strictest, nil, profile.FatalFinding},
		{strictest, func(e *receipt.Execution) { e.Resources.Limits = []receipt.Limit{{Name: "as", Value: 1 << 30}} }, ""},
		{"fail_on: medium", nil, profile.FatalFinding},
		{"fail_on: medium\nallow_findings: [network-shared]", nil, ""},
	} {
		e := receipttest.Run{Options: receipttest.Isolated + " --share-net --clearenv"}.Execution(t)
		if c.change != nil {
			c.change(e)
		}
		wantCause(t, c.yaml, matchText(t, "version: 1\nsandbox_profile_hash: "+string(e.Hash)+"\n"+c.yaml, e), c.id)
	}
}

func TestEveryFormMustHold(t *testing.T) {
	e := inProject("/srv/a").Execution(t)
	wantCause(t, "a wrong hash beside the right sandbox", matchText(t, learnText(t, profile.LearnOptions{}, e)+anyHash, e), profile.HashDiffers)
}

func TestAdmitLeavesOutWhatIsNotYetKnown(t *testing.T) {
	e := inProject("/srv/a").Execution(t)
	p, err := profile.Load([]byte(learnText(t, profile.LearnOptions{}, e)+"observation: full\nlabels: {job: '${job}'}\n"), map[string]string{"job": "a*"})
	receipttest.Check(t, err)
	wantCause(t, "the label", p.Assess(&e.Launch).Admit(e.Command, map[string]string{"job": "a*"}), "")
	wantCause(t, "a variable as a wildcard", p.Assess(&e.Launch).Admit(e.Command, map[string]string{"job": "ab"}), profile.BadLabel)
}

func TestNearestVariant(t *testing.T) {
	run := func(options string) *receipt.Execution { return receipttest.Run{Options: options}.Execution(t) }
	text := learnText(t, profile.LearnOptions{}, run("--ro-bind /opt /opt"), run(receipttest.Isolated))
	r := matchText(t, text, run(receipttest.Isolated+" --share-net"))
	if r.Variant != "make-2" || len(r.Causes) != 1 || r.Causes[0].Subject != "namespace net" {
		t.Errorf("got %+v", r)
	}
}
