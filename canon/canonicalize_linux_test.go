package canon_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	jcs "github.com/cyberphone/json-canonicalization/go/src/webpki.org/jsoncanonicalizer"
	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

func plain(a, b string) [2]launch { return [2]launch{{args: a}, {args: b}} }

func asRoot(a, b string) [2]launch { return [2]launch{{args: a, root: true}, {args: b, root: true}} }

func fd(n int, content string) map[int]string { return map[int]string{n: content} }

func TestRespellingsShareAHash(t *testing.T) {
	tree := newTree(t)
	for name, pair := range map[string][2]launch{
		"flag order":        plain("--new-session --die-with-parent --unshare-pid", "--unshare-pid --die-with-parent --new-session"),
		"flag repeated":     plain("--new-session --unshare-net", "--new-session --unshare-net --new-session --unshare-net"),
		"flags among ops":   plain("--tmpfs /a --unshare-ipc --dir /b", "--unshare-ipc --tmpfs /a --dir /b"),
		"unshare-all":       asRoot("--unshare-all", "--unshare-user-try --unshare-ipc --unshare-pid --unshare-net --unshare-uts --unshare-cgroup-try"),
		"try beside strict": asRoot("--unshare-user --unshare-cgroup", "--unshare-user-try --unshare-user --unshare-cgroup --unshare-cgroup-try"),
		"implied user":      plain("", "--unshare-user"),
		"early share-net":   plain("--share-net --unshare-net", "--unshare-net"),
		"env folded":        plain("--setenv A 1 --setenv B 2 --setenv A 3 --unsetenv B", "--setenv A 3"),
		"env cleared":       {{args: "--setenv A 1 --clearenv --setenv B 2", env: "C=3"}, {args: "--setenv B 2"}},
		"env order":         {{env: "A=1 B=2"}, {env: "B=2 A=1"}},
		"env inherited":     {{env: "LD_PRELOAD=/x.so"}, {args: "--setenv LD_PRELOAD /x.so"}},
		"shell's own":       {{env: "_=/bin/a OLDPWD=/a SHLVL=1 PWD=/stale"}, {env: "_=/bin/b SHLVL=4"}},
		"same name twice":   {{env: "A=1 A=1"}, {env: "A=1"}},
		"default modes":     plain("--perms 0755 --tmpfs /a --perms 755 --dir /b", "--tmpfs /a --dir /b"),
		"default file modes": {
			{args: "--perms 666 --file 3 /a --perms 600 --ro-bind-data 4 /b", fds: map[int]string{3: "x", 4: "y"}},
			{args: "--file 8 /a --ro-bind-data 5 /b", fds: map[int]string{8: "x", 5: "y"}},
		},
		"modifier order":  plain("--perms 700 --size 4096 --tmpfs /a", "--size 0x1000 --perms 0700 --tmpfs /a"),
		"octal size":      plain("--size 010 --tmpfs /a", "--size 8 --tmpfs /a"),
		"slashes":         plain("--bind @//a/./sub/ //x/./y/", "--bind @/a/sub /x/y"),
		"relative dest":   plain("--dir x/y", "--dir /x/y"),
		"realpath":        plain("--bind @/to-a /x --bind abs-b /y", "--bind @/a /x --bind @/b /y"),
		"physical parent": plain("--bind @/to-sub/.. /x", "--bind @/a /x"),
		"through proc":    plain("--bind /proc/self/cwd/a /x --bind /proc/self/root@/b /y", "--bind @/a /x --bind @/b /y"),
		"present try":     plain("--ro-bind-try @/a /x", "--ro-bind @/a /x"),
		"retried from /":  plain("--ro-bind-try etc /x", "--ro-bind /etc /x"),
		"last wins":       plain("--unshare-uts --chdir /a --chdir /b --uid 1 --uid 02 --hostname x --hostname y", "--unshare-uts --chdir /b --uid 2 --hostname y"),
		"capability case": plain("--cap-add cap_chown --cap-add CAP_KILL", "--cap-add CAP_KILL --cap-add Cap_Chown"),
		"args":            {{args: "--tmpfs /a --args 3 --args 4 --dir /d", fds: map[int]string{3: "--dir|/b|", 4: "--dir|/c"}}, {args: "--tmpfs /a --dir /b --dir /c --dir /d"}},
		"empty args":      {{args: "--args 3", fds: fd(3, "")}, {}},
		"seccomp":         {{args: "--seccomp 3", fds: fd(3, "program")}, {args: "--add-seccomp-fd 9", fds: fd(9, "program")}},
		"plumbing":        {{args: "--info-fd 3 --block-fd 4 --sync-fd 5 --json-status-fd 6 --level-prefix --argv0 x", fds: map[int]string{3: "", 4: "", 5: "", 6: ""}}, {}},
		"command":         plain("--dir /a -- true", "--dir /a sh --unshare-net"),
	} {
		if a, b := pair[0].hash(t, tree), pair[1].hash(t, tree); a != b {
			t.Errorf("%s: %q and %q have different hashes", name, pair[0].args, pair[1].args)
		}
	}
}

func TestLookalikesDiffer(t *testing.T) {
	tree := newTree(t)
	for name, pair := range map[string][2]launch{
		"share-net last":      plain("--unshare-all --share-net", "--share-net --unshare-all"),
		"root":                {{args: "--unshare-all", root: true}, {args: "--unshare-all"}},
		"root without caps":   {{args: "--unshare-user --cap-drop ALL", root: true}, {args: "--unshare-user --cap-drop ALL"}},
		"root's implied caps": asRoot("--unshare-all", "--unshare-all --cap-drop ALL"),
		"root's ambient caps": asRoot("", "--cap-add ALL"),
		"cap order":           asRoot("--cap-drop ALL --cap-add CAP_CHOWN", "--cap-add CAP_CHOWN --cap-drop ALL"),
		"try alone":           asRoot("--unshare-user-try", "--unshare-user"),
		"clearenv order":      plain("--setenv A 1 --clearenv", "--clearenv --setenv A 1"),
		"value":               {{env: "TOKEN=1"}, {env: "TOKEN=2"}},
		"clear value":         {{env: "PATH=/a"}, {env: "PATH=/b"}},
		"empty or unset":      {{env: "A="}, {}},
		"name and value":      plain("--setenv AB C", "--setenv A BC"),
		"dashes as a value":   plain("--setenv A -- --unshare-net", "--setenv A --"),
		"invalid UTF-8":       plain("--dir /\xff", "--dir /\xfe"),
		"replacement":         plain("--dir /\xff", "--dir /\ufffd"),
		"normalization":       plain("--dir /\u00e9", "--dir /e\u0301"),
		"chdir's text":        plain("--chdir /tmp/", "--chdir /tmp"),
		"no chdir":            {{dir: "a"}, {dir: "b"}},
		"chdir or not":        plain("--chdir @", ""),
		"logical directory":   {{dir: "a", env: "PWD=@/to-a"}, {dir: "a", env: "PWD=@/a"}},
		"fallback home":       {{env: "HOME=/a"}, {env: "HOME=/b"}},
		"lexical parent":      plain("--bind @/to-sub/.. /x", "--bind @ /x"),
		"absent try":          plain("--ro-bind-try @/nothing /x", ""),
		"absent or missing":   plain("--ro-bind-try @/dangling /x", "--ro-bind @/dangling /x"),
		"symlink in dest":     plain("--bind @ /t --tmpfs /t/to-a/sub", "--bind @ /t --tmpfs /t/a/sub"),
		"mount order":         plain("--tmpfs /a --tmpfs /b", "--tmpfs /b --tmpfs /a"),
		"covered mount":       plain("--ro-bind @/b/.git /w/.git --bind @/b /w", "--bind @/b /w"),
		"mask undone":         plain("--tmpfs @/secret --ro-bind @/secret @/secret", "--ro-bind @/secret @/secret --tmpfs @/secret"),
		"second bind":         plain("--bind @ /t --tmpfs /t/secret --bind @ /u", "--bind @ /t --tmpfs /t/secret"),
		"remount":             plain("--bind @ /t --remount-ro /t", "--ro-bind @ /t"),
		"host's proc":         plain("--proc /proc", "--unshare-pid --proc /proc"),
		"no proc":             plain("--ro-bind / / --unshare-pid", "--ro-bind / / --unshare-pid --proc /proc"),
		"missing dest":        plain("--ro-bind @ /t --dir /t/new", "--bind @ /t --dir /t/new"),
		"not a boundary":      plain("--not-a-security-boundary", ""),
		"devices":             plain("--dev-bind @ /t", "--bind @ /t"),
		"layer order":         plain("--overlay-src @/a --overlay-src @/b --ro-overlay /o", "--overlay-src @/b --overlay-src @/a --ro-overlay /o"),
		"mode":                plain("--perms 700 --tmpfs /a", "--tmpfs /a"),
		"huge size":           plain("--size 9007199254740992 --tmpfs /a", "--size 9007199254740993 --tmpfs /a"),
		"empty hostname":      plain(`--unshare-uts --hostname ""`, "--unshare-uts"),
		"file content":        {{args: "--file 3 /f", fds: fd(3, "a")}, {args: "--file 3 /f", fds: fd(3, "b")}},
		"seccomp content":     {{args: "--seccomp 3", fds: fd(3, "a")}, {args: "--seccomp 3", fds: fd(3, "b")}},
		"stray descriptor":    {{fds: fd(7, "")}, {}},
		"losing descriptor":   {{args: "--info-fd 3 --info-fd 4", fds: map[int]string{3: "", 4: ""}}, {args: "--info-fd 4", fds: fd(4, "")}},
		"sync-fd as pid 1":    {{args: "--unshare-pid --as-pid-1 --sync-fd 3", fds: fd(3, "")}, {args: "--unshare-pid --as-pid-1"}},
	} {
		if a, b := pair[0].hash(t, tree), pair[1].hash(t, tree); a == b {
			t.Errorf("%s: %q and %q share a hash", name, pair[0].args, pair[1].args)
		}
	}
}

func TestRefusals(t *testing.T) {
	tree := newTree(t)
	for _, c := range []struct {
		launch
		want string
	}{
		{launch{args: "--unshare-nett"}, "did you mean --unshare-net?"},
		{launch{args: "-unshare-net"}, "did you mean --unshare-net?"},
		{launch{args: "--frobnicate"}, "bubblewrap 0.12.0"},
		{launch{args: "-"}, "unknown bwrap option"},
		{launch{args: "--setenv=TOKEN=hunter2"}, `"--setenv=...": bwrap takes each value`},
		{launch{args: "--bind /a"}, "takes 2 values"},
		{launch{args: "--args 3", fds: fd(3, "--dir|/a|sh|--unshare-net|")}, "word 3 is not an option"},
		{launch{args: "--args 3", fds: fd(3, "--dir|/a||--unshare-net|")}, "silently drop"},
		{launch{args: "--args 3", fds: fd(3, "--|--unshare-net|")}, "silently drop"},
		{launch{args: "--args 3", fds: fd(3, "--args|4|")}, "inside another"},
		{launch{args: "--args 3 /a", fds: fd(3, "--dir|")}, "takes 1 value"},
		{launch{args: "--args 3 --dir /a", fds: fd(3, "--perms|700|")}, "must be followed"},
		{launch{args: "--overlay-src @/a --args 3", fds: fd(3, "--tmp-overlay|/o|")}, "separates"},
		{launch{args: "--args 3", fds: fd(3, strings.Repeat("--new-session|", 9000))}, "more than 9000 words"},
		{launch{args: "--args 3", fds: fd(3, strings.Repeat("|", 50000))}, "more than 9000 words"},
		{launch{args: "--args 3", fds: fd(3, strings.Repeat("x", canon.MaxOptionBytes+1))}, "more than the 4 MiB"},
		{launch{args: "--file 3 /a --file 3 /b", fds: fd(3, "x")}, "used this descriptor up"},
		{launch{args: "--file 3 /a --info-fd 3", fds: fd(3, "x")}, "give each its own"},
		{launch{args: "--info-fd 3"}, "descriptor 3 is not open"},
		{launch{args: "--info-fd 4294967299"}, "not a decimal number"},
		{launch{args: "--uid 4294967306"}, "not a decimal number"},
		{launch{args: "--perms 0789 --dir /a"}, "octal"},
		{launch{args: "--chmod 10000 /a"}, "octal"},
		{launch{args: "--size 1_000 --tmpfs /a"}, "number of bytes"},
		{launch{args: "--perms 700 --perms 700 --dir /a"}, "twice"},
		{launch{args: "--perms 700 --bind @ /a"}, "--perms must be followed"},
		{launch{args: "--perms 700 -- true"}, "--perms must be followed"},
		{launch{args: "--size 1 --dir /a"}, "--size must be followed"},
		{launch{args: "--overlay-src @/a --unshare-net --tmp-overlay /o"}, "--overlay-src must be followed"},
		{launch{args: "--overlay-src @/a --ro-overlay /o"}, "at least 2"},
		{launch{args: "--cap-drop cap_net_raw,cap_chown"}, "give one name"},
		{launch{args: "--dir /y/../x"}, `holds ".."`},
		{launch{args: "--tmpfs /../x"}, `holds ".."`},
		{launch{args: "--tmpfs /link/."}, "follow a symlink"},
		{launch{args: `--tmpfs ""`}, "is a variable unset?"},
		{launch{args: `--ro-bind-try "" /x`}, "is a variable unset?"},
		{launch{args: "--setenv A=B C"}, "two words"},
		{launch{args: "--argv0 a --argv0 b"}, "twice"},
		{launch{args: "--disable-userns"}, "requires --unshare-user"},
		{launch{args: "--userns 3", fds: fd(3, "")}, "not a user namespace"},
		{launch{env: "A=1 A=2"}, `"A" twice`},
		{launch{args: "--setenv A 2", env: "A=1 A=1"}, `"A" twice`},
		{launch{env: "nameless"}, "no name"},
	} {
		if _, err := c.request(t, tree); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q: got the error %v, want one with %q", c.args, err, c.want)
		}
	}
}

func TestCanonicalForm(t *testing.T) {
	tree := newTree(t)
	r, err := launch{
		args: "--ro-bind to-a /x --ro-bind-try nothing /y --ro-bind-try a/file/x /z --size 1024 --tmpfs /t\xff --unshare-all --new-session --setenv LANG C",
		env:  "TOKEN=hunter2",
	}.request(t, tree)
	must(t, err)
	doc, err := r.Sandbox.Canonical()
	must(t, err)
	// The seals are from `openssl kdf` and `openssl mac`, as spec/canonical-sandbox.md describes them.
	want := `{"caller":"user","cwd":"@","env":{"LANG":"C"},"filesystem":[{"dest":"/x","op":"ro-bind","source":"@/a"},` +
		`{"absent":true,"dest":"/y","op":"ro-bind","source":"@/nothing"},{"dest":"/z","missing":true,"op":"ro-bind","source":"@/a/file/x"},` +
		`{"dest":"/t\u0000ff","op":"tmpfs","perms":"0755","size":"1024"}],"flags":["new-session"],` +
		`"namespaces":{"cgroup":"try","ipc":"private","net":"private","pid":"private","user":"private","uts":"private"},` +
		`"seal_key":"95de2a41d29eb038966064e76e45410e","sealed_env":{"TOKEN":"gqz4jv53FyUhom-QuV3YboA6feLr48NN_ce8Z-HlQto"},"version":1}`
	if diff := cmp.Diff(want, strings.ReplaceAll(string(doc), tree, "@")); diff != "" {
		t.Error(diff)
	}
	if got := r.Spelling; !slices.Equal(got.EnvSet, []string{"LANG"}) || got.Sources[0] != (canon.SpelledSource{Spelled: "to-a"}) {
		t.Errorf("the spelling is %+v", got)
	}
}

// Each line of bwrap's help is an option and the names of its values.
func TestEveryOptionHasBwrapsArity(t *testing.T) {
	help, err := exec.Command(sandboxtest.Program(t, "bwrap"), "--help").Output()
	must(t, err)
	options := 0
	for line := range strings.Lines(string(help)) {
		fields := strings.Fields(line)
		if !strings.HasPrefix(line, "    --") || fields[0] == "--help" || fields[0] == "--version" {
			continue
		}
		args := []string{"--unshare-user", "--info-fd", "4", fields[0]}
		if fields[0] == "--userns" {
			args = args[3:]
		}
		for _, f := range fields[1:] {
			if f != strings.ToUpper(f) {
				break
			}
			args = append(args, "3")
		}
		inv, err := canon.Parse(append(args, "command", "3"), func(int, int) ([]byte, error) { return nil, nil })
		if options++; err != nil || !slices.Equal(inv.Command, []string{"command", "3"}) {
			t.Errorf("%v: %v, %v", args, inv, err)
		}
	}
	if options < 50 {
		t.Errorf("found only %d options in the help", options)
	}
}

func TestDecodeTakesOneEncoding(t *testing.T) {
	const base = `{"caller":"user","cwd":"/","namespaces":{"cgroup":"shared","ipc":"shared","net":"%s","pid":"shared","user":"private","uts":"shared"},"version":1%s}`
	_, want, err := canon.Decode(fmt.Appendf(nil, base, "private", ""))
	must(t, err)
	if _, got, err := canon.Decode(fmt.Appendf([]byte("\n "), strings.ReplaceAll(base, ",", " , "), `\u0070rivate`, "")); got != want {
		t.Errorf("another layout gives %s, %v", got, err)
	}
	if _, _, err := canon.Decode(fmt.Appendf(nil, base, "try", "")); err == nil {
		t.Error("the network cannot be tried")
	}
	for _, extra := range []string{
		`"flags":[]`, `"chdir":false`, `"uid":null`, `"landlock":true`, `"caller":"root"`, `"Flags":["new-session"]`,
		`"flags":["new-session","die-with-parent"]`, `"flags":["shiny"]`, `"capabilities":["cap_chown"]`,
		`"capabilities":["ALL","CAP_CHOWN"]`, `"env":{"PWD":"/"}`, `"env":{"A":"\u000041"}`, `"sealed_env":{"A":"x"}`,
		`"seal_key":"00000000000000000000000000000000"`, `"seccomp":["sha256:00"]`, `"descriptors":[{"kind":"absent"}]`,
		`"filesystem":[{"op":"teleport","dest":"/"}]`, `"filesystem":[{"op":"bind","dest":"/"}]`,
		`"filesystem":[{"op":"bind","source":"/a/../b","dest":"/"}]`, `"filesystem":[{"op":"proc","dest":"/p","absent":true}]`,
		`"filesystem":[{"op":"tmpfs","dest":"/t"}]`, `"filesystem":[{"op":"tmpfs","dest":"/t","perms":"0755","size":1}]`,
	} {
		if _, _, err := canon.Decode(fmt.Appendf(nil, base, "private", ","+extra)); err == nil {
			t.Errorf("accepted %s", extra)
		}
	}
}

// Whatever parses has a canonical form that an independent RFC 8785 encoder
// leaves alone, and that decodes to itself.
func FuzzCanonicalize(f *testing.F) {
	f.Add("--ro-bind to-a /x --perms 700 --size 0x10 --tmpfs /t --unshare-all --cap-add cap_chown sh", "A=1 PATH=/\xff", "")
	f.Add("--args 3 --overlay-src a --overlay b secret /o --chmod 0 /o --symlink ../\u2028 /l", "\U0001F600=1 \uff5e=2", "--uid|7|--lock-file|<\"\\>|")
	f.Add("--ro-bind-data 3 /d --bind-try nothing /n --chdir x --hostname \x7f", "PWD=@/to-a", "data")
	tree := newTree(f)
	f.Fuzz(func(t *testing.T, args, env, content string) {
		l := launch{args: args, env: env, fds: fd(3, content)}
		r, err := l.request(t, tree)
		if err != nil {
			if strings.Contains(err.Error(), "invalid sandbox") && !strings.Contains(env, "\x00") {
				t.Fatalf("made a sandbox that it refuses: %v", err)
			}
			return
		}
		doc, err := r.Sandbox.Canonical()
		must(t, err)
		if oracle, err := jcs.Transform(doc); err != nil || !bytes.Equal(oracle, doc) {
			t.Fatalf("not RFC 8785: %v\n%s\n%s", err, doc, oracle)
		}
		if _, hash, err := canon.Decode(doc); err != nil || hash != canon.DigestOf(doc) {
			t.Fatalf("does not decode: %v\n%s", err, doc)
		}
	})
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"caller":"user","cwd":"/","filesystem":[{"dest":"/t","op":"tmpfs","perms":"0755","size":"1"}],` +
		`"namespaces":{"cgroup":"try","ipc":"shared","net":"private","pid":"shared","user":"private","uts":"shared"},"version":1}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		if _, hash, err := canon.Decode(doc); err == nil {
			if oracle, err := jcs.Transform(doc); err != nil || canon.DigestOf(oracle) != hash {
				t.Fatalf("another verifier would get another hash: %v", err)
			}
		}
	})
}
