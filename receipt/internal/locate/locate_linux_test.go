package locate

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func newQuery(t testing.TB) Query {
	home := sandboxtest.Dir(t)
	sandboxtest.WriteFile(t, home+"/project/.env.prod", "x")
	return Query{UID: uint32(os.Getuid()), Homes: []hostpath.Escaped{hostpath.Escaped(home)}, Workspace: hostpath.Escaped(home) + "/project", WalkWorkspace: true}
}

func TestHoldsSecret(t *testing.T) {
	name := t.TempDir() + "/settings"
	for want, contents := range map[bool][]string{
		true: {
			"//example.com/:_authToken=abc", "_auth = YTpi", `npmAuthToken: "abc"`, "<password>abc</password>", "mavenPassword=abc",
			`<add key="ClearTextPassword" value="abc" />`, "aws_secret_access_key = abc", `BUNDLE_GEMS__EXAMPLE__COM: "me:abc"`,
			"GOPROXY=https://me:abc@example.com", "url = https://0123456789abcdef0123456789@example.com/", `user = "me:abc"`,
			"      pass: abc", `"//example.com/:_authToken" "abc"`, "githubPat=ghp_" + strings.Repeat("a", 36),
			"<name>Private-Token</name>\n  <value>abc</value>", `BUNDLE_GITHUB__COM: "abc"`, "  - anthropic=sk-ant-" + strings.Repeat("a", 40),
			"  - https://example.com/t/ad-0123456789abcdef0123/acme",
			"<password>\r\n  abc\r\n</password>", "<password><![CDATA[abc]]></password>", "mavenPassword abc", "signing.password\tabc", "  password 'abc'",
			"export TF_VAR_github_pat=ghp_" + strings.Repeat("a", 36),
		},
		false: {
			"", "//example.com/:_authToken=${NPM_TOKEN}", "always-auth=true", "<password>${env.P}</password>", "<password></password>",
			"registry=https://example.com:8443/@scope", "url = ssh://git@example.com/x", "use flake", "PasswordAuthentication no",
			"export TOKEN=$(pass show x)", `BUNDLE_PATH: "vendor/bundle"`, "User git", `pass: "{{ env_var('P') }}"`, "_auth = ${AUTH}",
			"<name>Job-Token</name><value>${CI_JOB_TOKEN}</value>", `BUNDLE_GEM__TEST: "rspec"`, "# see https://example.com/t/a-topic/12",
			"<password>\n  ${env.P}\n</password>\n-->", "# the token is elsewhere", "token %TOKEN%",
			"org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8",
		},
	} {
		for _, content := range contents {
			if sandboxtest.WriteFile(t, name, content); new(finder).holdsSecret(hostpath.Raw(name)) != want {
				t.Errorf("%q: want %v", content, want)
			}
		}
	}
}

func TestFIFOIsFoundAndNotOpened(t *testing.T) {
	q := newQuery(t)
	sandboxtest.WriteFile(t, string(q.Homes[0])+"/.ssh/id", "x")
	for _, name := range []string{string(q.Workspace) + "/.npmrc", string(q.Workspace) + "/a.env", string(q.Homes[0]) + "/.ssh/config", string(q.Homes[0]) + "/.gitconfig"} {
		if err := unix.Mkfifo(name, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found, _ := Find(q)
	for _, name := range []string{"/.npmrc", "/a.env"} {
		if !slices.Contains(found, reach.Located{Path: string(q.Workspace) + name, Kind: reach.Credential}) {
			t.Errorf("%s is not among %v", name, found)
		}
	}
}

func TestDisplayNamesASocket(t *testing.T) {
	for value, want := range map[string][]string{":1.0": {"/tmp/.X11-unix/X1"}, "unix:12": {"/tmp/.X11-unix/X12"}, "localhost:10.0": nil} {
		if got := new(finder).socketsIn(variable{name: "DISPLAY", value: value}); !slices.Equal(got, want) {
			t.Errorf("%s: %q", value, got)
		}
	}
}

func TestSearchSaysWhereItStopped(t *testing.T) {
	many := func(q *Query, format string, n int) {
		for i := range n {
			sandboxtest.WriteFile(t, string(q.Workspace)+fmt.Sprintf(format, i), "x")
		}
	}
	sandboxtest.AsUser(t, func(t *testing.T) {
		for name, change := range map[string]func(*Query){
			"nothing":    nil,
			"many files": func(q *Query) { many(q, "/a/%d.env", maxFiles+1) },
			"a home":     func(q *Query) { q.Homes = []hostpath.Escaped{q.Workspace}; many(q, "/%d/x", maxDirsOfNoProject) },
		} {
			q := newQuery(t)
			var want []hostpath.Escaped
			if change != nil {
				change(&q)
				want = []hostpath.Escaped{q.Workspace}
			}
			found, unsearched := Find(q)
			if !slices.Equal(unsearched, want) || !slices.Contains(found, reach.Located{Path: string(q.Workspace) + "/.env.prod", Kind: reach.Credential}) {
				t.Errorf("%s: unsearched %q, and %d found", name, unsearched, len(found))
			}
		}
	})
}

// BenchmarkFind has ten files in each directory, and a home with a few stores.
func BenchmarkFind(b *testing.B) {
	for _, files := range []int{0, 500, 50_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			q := newQuery(b)
			q.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=" + string(q.Homes[0]), "SHELL=/bin/sh"}
			for _, name := range []string{".ssh/id", ".ssh/id.pub", ".ssh/config", ".aws/credentials", ".gitconfig", ".bash_history", ".config/gh/hosts.yml"} {
				sandboxtest.WriteFile(b, string(q.Homes[0])+"/"+name, "x")
			}
			sandboxtest.WriteFile(b, string(q.Homes[0])+"/.bashrc", strings.Repeat("# A comment on what is set.\nHISTSIZE=1000\nif [ -f ~/.more ]; then\n  alias ls='ls --color=auto'\nfi\n", 24))
			for i := range files {
				sandboxtest.WriteFile(b, fmt.Sprintf("%s/%d/%d/file%d.go", q.Workspace, i/500, i/10, i), "")
			}
			for b.Loop() {
				if _, unsearched := Find(q); unsearched != nil {
					b.Fatal(unsearched)
				}
			}
		})
	}
}

func TestSearchLeavesNoKnownSecretUnnamed(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		q := newQuery(t)
		dir := string(q.Workspace)
		sandboxtest.WriteFile(t, dir+"/volume/.env", "x")
		q.Mounts = []canon.Mount{{Point: dir + "/volume"}}
		if err := os.Mkdir(dir+"/closed", 0); err != nil {
			t.Fatal(err)
		}
		has := func(names ...string) {
			t.Helper()
			found, _ := Find(q)
			for _, name := range names {
				if !slices.Contains(found, reach.Located{Path: name, Kind: reach.Credential}) {
					t.Errorf("%s is not among the %d found", name, len(found))
				}
			}
		}
		has(dir+"/volume/.env", dir+"/closed")
		for i := range maxFiles {
			sandboxtest.WriteFile(t, fmt.Sprintf("%s/many/%d.env", dir, i), "x")
		}
		has(dir)
	})
}

func TestToolsDirectoryThatIsAMount(t *testing.T) {
	q := newQuery(t)
	dir := string(q.Homes[0]) + "/.config/acme"
	sandboxtest.WriteFile(t, dir+"/auth.json", "x")
	q.Mounts = []canon.Mount{{Point: "/persist", Type: "ext4", Device: "8:1", Root: "/"}, {Point: dir, Type: "ext4", Device: "8:1", Root: "/ada/acme"}}
	for shown, want := range map[hostpath.Raw]bool{q.Homes[0].Raw(): true, "/persist/ada": true, "/persist/ada/acme": true, "/persist/other": false} {
		q.Sight = Sight{Shown: []hostpath.Raw{shown}}
		if found, _ := Find(q); slices.Contains(found, reach.Located{Path: dir + "/auth.json", Kind: reach.Credential}) != want {
			t.Errorf("with %s shown: %v", shown, found)
		}
	}
}
