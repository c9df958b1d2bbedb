package profile

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt"
)

func loadRules(t *testing.T, rules string) *Profile {
	t.Helper()
	p, err := Load([]byte("version: 1\nrules:\n  "+rules+"\n"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestRulesErrors(t *testing.T) {
	for rules, want := range map[string]string{
		`hidden: ["${hom}/.ssh"]`:       `did you mean "home"`,
		`hidden: [.env]`:                "not a clean absolute path",
		`hidden: ["~/.ssh"]`:            "not a clean absolute path",
		`writable: [/a/../b]`:           "not a clean absolute path",
		`writable: ["*"]`:               "not a clean absolute path",
		`readable: ["/a/**"]`:           "there is no **",
		`sockets: ["/${home"]`:          "a variable is written",
		`hidden: ["/a/id_[rd]sa"]`:      "only * is a wildcard",
		`read_only: ["/a/.env?"]`:       "only * is a wildcard",
		`hidden: ["/a/{b,c}"]`:          "only * is a wildcard",
		`hidden: ["${home}/$USER"]`:     "${name}",
		`env: {deny: ["*_TOKE?"]}`:      "only * is a wildcard",
		`hidden:`:                       "found nothing",
		`readonly: [/a]`:                `did you mean "read_only"`,
		`namespaces: [network]`:         "unknown namespace",
		`require: [--new-session]`:      `did you mean "new-session"`,
		`capabilities: [CAP_NONE]`:      "CAP_NONE",
		`descriptors: [stream]`:         "fifo",
		`env: {}`:                       "`env` needs",
		`env: {allow: [A=b]}`:           "values",
		`env: {values: {A: b}, all: 1}`: "unknown key",
	} {
		_, err := Load([]byte("version: 1\nrules:\n  "+rules+"\n"), nil)
		if e, ok := errors.AsType[*Error](err); !ok || e.Line != 3 || !strings.Contains(e.Message, want) {
			t.Errorf("%s: got %v, want line 3 and %q", rules, err, want)
		}
	}
}

// bareRun is a run by root with no mounts, in which every namespace is private.
func bareRun() *receipt.Execution {
	const private = canon.Private
	e := &receipt.Execution{Outcome: receipt.Outcome{Kind: receipt.Exited}}
	e.Sandbox.Sandbox = &canon.Sandbox{Caller: canon.Root, Namespaces: canon.Namespaces{
		Cgroup: private, IPC: private, Net: private, PID: private, User: private, UTS: private,
	}}
	e.Workspace, e.User = "/home/a/w", receipt.User{Home: "/home/a", AccountHome: "/root"}
	return e
}

func TestRulesTriedNamespace(t *testing.T) {
	p := loadRules(t, "namespaces: [user]")
	seen := func(method receipt.Method, name string, private bool) *receipt.Observation {
		return &receipt.Observation{Method: method, Namespaces: []receipt.Namespace{{Name: name, Private: private}}}
	}
	for o, passes := range map[*receipt.Observation]bool{
		nil:                                     false,
		seen(receipt.ByPtrace, "user", false):   false,
		seen(receipt.ByPtrace, "net", true):     false,
		seen(receipt.NotObserved, "user", true): false,
		seen(receipt.ByPtrace, "user", true):    true,
		seen(receipt.ByBlockFD, "user", true):   true,
	} {
		e := bareRun()
		e.Sandbox.Namespaces.User, e.Observation = canon.Try, o
		a := p.Assess(&e.Launch)
		if causes := a.Admit(e.Command, nil).Causes; causes != nil {
			t.Errorf("before launch: %v", causes)
		}
		if causes := a.Match(e).Causes; passes != (len(causes) == 0) {
			t.Errorf("observed %+v: %v", o, causes)
		}
	}
}

func TestRulesJoinedNamespace(t *testing.T) {
	p := loadRules(t, "{namespaces: [user, pid], writable: [/]}")
	for option, join := range map[string]func(*canon.Sandbox){
		"--userns ":  func(s *canon.Sandbox) { s.UserNS = "user:[1]" },
		"--userns2 ": func(s *canon.Sandbox) { s.UserNS2 = "user:[1]" },
		"--pidns ":   func(s *canon.Sandbox) { s.PIDNS = "pid:[1]" },
	} {
		e := bareRun()
		join(e.Sandbox.Sandbox)
		if causes := p.Assess(&e.Launch).Match(e).Causes; len(causes) != 1 || !strings.Contains(causes[0].Text, option) {
			t.Errorf("%s: %v", option, causes)
		}
	}
}

func TestRulesWithoutAHome(t *testing.T) {
	e := bareRun()
	e.User = receipt.User{}
	e.Watched.Files = []canon.File{{Path: "/", Type: canon.Directory, Empty: true}}
	causes := loadRules(t, `hidden: ["${home}/.ssh"]`).Assess(&e.Launch).Match(e).Causes
	if len(causes) != 1 || causes[0].ID != Undecided {
		t.Error(causes)
	}

	e.User.Home = "/"
	causes = loadRules(t, `{writable: ["${home}"], hidden: ["${home}/.ssh"]}`).Assess(&e.Launch).Match(e).Causes
	if len(causes) != 1 || causes[0].ID != HomeRefused {
		t.Error(causes)
	}
}

func TestRulesWatch(t *testing.T) {
	p := loadRules(t, `{hidden: ["${home}/.ssh", "/s/k*/x"], writable: ["${home}/cache"], descriptors: [fifo], read_only_if_present: ["${workspace}/.git"]}`)
	want := []string{"/home/a/.ssh", "/home/a/cache", "/home/a/w/.git", "/root/.ssh", "/s"}
	if diff := cmp.Diff(want, p.Watch(&bareRun().Launch)); diff != "" {
		t.Error(diff)
	}
}

func TestBuiltinProfiles(t *testing.T) {
	loaded := map[string]*Profile{}
	for _, name := range BuiltinNames() {
		data, err := Builtin(name)
		if err == nil {
			loaded[name], err = Load(data, nil)
		}
		if err != nil || len(loaded[name].Signers) > 0 || strings.Contains(string(data), "- <") {
			t.Fatalf("%s: %v\n%s", name, err, data)
		}
	}
	for _, name := range preset.Names() {
		if loaded[name] == nil {
			t.Errorf("the preset %s has no profile", name)
		}
	}
	var readable []string
	for _, pattern := range loaded[preset.Strict].variants[0].rules().readable {
		readable = append(readable, pattern.expand(nil))
	}
	if diff := cmp.Diff(preset.SystemDirs(), readable); diff != "" {
		t.Error(diff)
	}
}

func TestRandomNames(t *testing.T) {
	for _, c := range []struct{ first, second, want string }{
		{"/tmp/claude-http-ee6ec0d90eb3585c.sock", "/tmp/claude-http-3e4fb914fc15e7ce.sock", "/tmp/claude-http-*.sock"},
		{"/tmp/claude-empty-kLm08H", "/tmp/claude-empty-abcdef", "/tmp/claude-empty-*"},
		{"/tmp/tmp.Xb3kQ9zLp1", "/tmp/tmp.u7RRw0aaTe", "/tmp/tmp.*"},
		{"/tmp/tmpa_1x9k2q", "/tmp/tmp8u3hh0zw", "/tmp/tmp*"},
		{"/tmp/go-build123456789", "/tmp/go-build98765432", "/tmp/go-build*"},
		{"/tmp/ssh-aB3dE9/agent.41234", "/tmp/ssh-Zx81Qq/agent.50012", "/tmp/ssh-*/agent.*"},
		{"/j/job-123e4567-e89b-12d3-a456-426614174000", "/j/job-00112233-4455-6677-8899-aabbccddeeff", "/j/job-*"},
		{"/tmp/9fK2q7Lm/proxy.sock", "/tmp/a8Zz01Qp/proxy.sock", "/tmp/*/proxy.sock"},

		{"/tmp/x-9fK2q7Lm", "/tmp/x-9fK2q7Lm", ""},
		{"/tmp/9fK2q7Lm", "/tmp/a8Zz01Qp", ""},
		{"/tmp/.9fK2q7Lm", "/tmp/.a8Zz01Qp", ""},
		{"/tmp/client-9fK2q7Lm", "/tmp/server-a8Zz01Qp", ""},
		{"/srv/app-staging", "/srv/app-production", ""},
		{"/srv/app-project1", "/srv/app-project2", ""},
		{"/srv/app-myProject", "/srv/app-OtherThing", ""},
		{"/srv/log-20260101", "/srv/log-20260102", ""},
		{"/srv/cache-1", "/srv/cache-2", ""},
	} {
		got := randomNames([][]string{{"/", c.first}, {"/", c.second}})
		if got[c.first] != c.want || got[c.second] != c.want || got["/"] != "" {
			t.Errorf("%s and %s: got %q, want %q", c.first, c.second, got, c.want)
		}
	}
	both := []string{"/tmp/x-9fK2q7Lm", "/tmp/x-a8Zz01Qp"}
	if got := randomNames([][]string{both, both, {"/other"}}); len(got) > 0 {
		t.Errorf("names that never varied became %q", got)
	}
}

// FuzzRulePattern holds matching against a regular expression, and requires that
// the stem holds all that a pattern matches.
func FuzzRulePattern(f *testing.F) {
	f.Add("/tmp/proxy-*.sock", "/tmp/proxy-1.sock", "/w")
	f.Add("/tmp/*.sock", "/tmp/a/b.sock", "/w")
	f.Add("${workspace}/*a*a", "/p*/aaa", "/p*")
	f.Add("/$[x]$?/{a$,b}", "/[x]?/{a,b}", "")
	f.Add("/*a/*/b$*", "/aa/a/b*", "")
	f.Add("/"+strings.Repeat("*a", 40)+"b", "/"+strings.Repeat("a", 200), "")
	f.Fuzz(func(t *testing.T, pattern, name, workspace string) {
		literal, err := parseTemplate(quotePattern(name), true)
		if err != nil || !literal.matches(name, nil) || literal.hasWildcard() {
			t.Fatalf("%q does not match its own quoting: %v", name, err)
		}
		var l loader
		if l.refuseShellSyntax(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: quotePattern(name)}); l.err != nil {
			t.Fatalf("the quoting of %q is refused: %v", name, l.err)
		}
		tmpl, err := parseTemplate(pattern, true)
		if err != nil || !utf8.ValidString(pattern+" "+name+" "+workspace) {
			return
		}
		vars := map[string]string{varWorkspace: workspace}
		runs := tmpl.runs(vars)
		for i := range runs {
			runs[i] = regexp.QuoteMeta(runs[i])
		}
		oracle, err := regexp.Compile(fmt.Sprintf(`\A%s\z`, strings.Join(runs, "[^/]*")))
		if err != nil {
			return
		}
		matches := tmpl.matches(name, vars)
		if matches != oracle.MatchString(name) {
			t.Fatalf("%q on %q: got %v", pattern, name, matches)
		}
		if stem := tmpl.stem(vars); matches && path.IsAbs(stem) && path.Clean(name) == name && !canon.Within(name, stem) {
			t.Fatalf("%q matches %q, which is outside %q", pattern, name, stem)
		}
	})
}

// FuzzRandomNames requires that a learned pattern loads, matches the names that it
// came from, and has as many segments.
func FuzzRandomNames(f *testing.F) {
	f.Add("/tmp/x-9fK2q7Lm", "/tmp/x-a8Zz01Qp")
	f.Add("/$a12345*/tmpa_1x9k2q", "/$a54321*/tmp8u3hh0zw")
	f.Add("/a$9fK2q7Lm", "/a$a8Zz01Qp")
	f.Add("\x00", "00000")
	f.Fuzz(func(t *testing.T, a, b string) {
		wider := randomNames([][]string{{quotePattern(a)}, {quotePattern(b)}})
		for _, name := range []string{a, b} {
			pattern, widened := wider[quotePattern(name)]
			if tmpl, err := parseTemplate(pattern, true); widened && (err != nil || !tmpl.matches(name, nil)) {
				t.Fatalf("%q became %q: %v", name, pattern, err)
			}
		}
	})
}
