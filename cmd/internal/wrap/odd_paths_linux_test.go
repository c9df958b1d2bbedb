package wrap_test

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// odd is what tells a raw path from an escaped one.
const odd = " \xff"

func TestPathsThatAreNotUTF8(t *testing.T) {
	t.Parallel()
	sandboxtest.EachUser(t, func(t *testing.T) {
		dir := sandboxtest.Dir(t)
		home := dir + "/h" + odd
		w := &world{T: t, home: home, project: home + "/p" + odd, state: home + "/state" + odd}
		at := func(name string) string { return home + "/" + name + odd }
		for _, name := range []string{
			".ssh/id", "kube" + odd, "watched" + odd, "in" + odd, "ro" + odd + "/f", "rw" + odd + "/f", "hide" + odd + "/f", "keys" + odd + "/id",
			"p" + odd + "/sub" + odd + "/.env", "p" + odd + "/hooks" + odd + "/pre-commit", "p" + odd + "/agent" + odd,
		} {
			w.write(name, "content\n")
		}
		w.must(os.Symlink(at("keys")+"/id", home+"/.ssh/linked"))
		w.must(os.Mkdir(w.project+"/.claude", 0o755))
		w.must(os.Symlink("../agent"+odd, w.project+"/.claude/linked"))
		w.ok(w.command("git", "init", "-q"))
		w.ok(w.command("git", "config", "core.hooksPath", "hooks"+odd))
		listener, err := net.Listen("unix", at("s"))
		w.must(err)
		defer listener.Close() //nolint:errcheck // Nothing was sent.

		call := func(words ...[]string) *exec.Cmd {
			cmd := w.receipt(append([]string{"--state", w.state}, slices.Concat(words...)...)...)
			cmd.Env = append(cmd.Env, "KUBECONFIG="+at("kube"), "SSH_AUTH_SOCK="+at("s"))
			return cmd
		}
		type words = []string
		// An escaped path that was printed as it is shows by its NUL.
		expect := func(cmd *exec.Cmd, status int, says string) string {
			t.Helper()
			e := w.expect(cmd, status, says)
			if strings.Contains(e.Stdout+e.Stderr, "\x00") {
				t.Errorf("%s printed an escaped path: %q", cmd, e.Stdout+e.Stderr)
			}
			return e.Stdout
		}
		expect(call(words{"keygen"}), 0, "")
		w.ok(w.command("cp", w.state+"/receipt.key", at("key")))
		sandbox := words{"--key", at("key"), "--watch", at("watched"), "--preset", "agent", "--ro", at("ro"), "--rw", at("rw"), "--hide", at("hide")}

		secrets := words{home + "/.ssh/id", at("keys") + "/id", at("kube"), at("key"), at("hide") + "/f", "sub" + odd + "/.env", w.state + "/receipt.key"}
		fixed := words{"hooks" + odd + "/pre-commit", "agent" + odd, at("ro") + "/f", "/proc/self/fd/0"}
		const script = `cat; echo made > "$1"; echo x > "$2" && echo wrote; shift 2
			while [ "$1" != -- ]; do [ -s "$1" ] && echo "read $1"; shift; done; shift
			for f; do (echo x >> "$f") 2>/dev/null && echo "changed $f"; done; true`
		cmd := call(words{"run", "-o", at("out"), "--subject", "made" + odd}, sandbox,
			words{"--", "sh", "-c", script, "sh", "made" + odd, at("rw") + "/f"}, secrets, words{"--"}, fixed)
		stdin, err := os.Open(at("in"))
		w.must(err)
		defer stdin.Close()
		cmd.Stdin = stdin
		if got := expect(cmd, 0, ""); got != "content\nwrote\n" {
			t.Errorf("the command printed %q", got)
		}
		e := w.last()
		for name, kind := range map[string]reach.Kind{
			at("kube"): reach.Credential, at("s"): reach.Daemon, home + "/.ssh/linked": reach.Credential,
			w.project + "/sub" + odd + "/.env": reach.Credential, w.project + "/hooks" + odd: reach.Git, w.project + "/.claude/linked": reach.Agent,
		} {
			if !slices.ContainsFunc(e.Located, func(l reach.Located) bool { return l.Path == canon.Escape(name) && l.Kind == kind }) {
				t.Errorf("%q is not among %q", name, e.Located)
			}
		}
		if !slices.Contains(e.Watch, canon.Escape(at("watched"))) || !slices.Equal(e.Shielded, []int{0}) || e.Workspace != canon.Escape(w.project) {
			t.Errorf("watch %q, shielded %v, workspace %q", e.Watch, e.Shielded, e.Workspace)
		}

		key := words{"--key", w.state + "/receipt.pub"}
		expect(call(words{"verify", "--no-profile", "--subject", "made" + odd, at("out")}, key), 0, "")
		expect(call(words{"verify", "--profile", "preset:agent", at("out")}, key), 1, `rw \xff`)
		for _, source := range []words{{at("out")}, slices.Concat(sandbox, words{"--", "true"})} {
			expect(call(words{"explain", "--format", "json", at("watched")}, source), 0, `"file"`)
			expect(call(words{"explain", at("kube")}, source), 0, `kube \xff`)
			expect(call(words{"lint"}, source), 0, "")
		}
		expect(call(words{"show", at("out")}), 0, `p \xff`)
		for _, how := range []words{{"-o", at("exact")}, {"-o", at("rules"), "--rules"}} {
			expect(call(words{"profile", "learn", at("out")}, how), 0, "")
			expect(call(words{"verify", "--profile", how[1], "--var", "workspace=" + w.project, at("out")}), 0, "")
		}
		expect(call(words{"list", "--workspace", w.project}), 0, `p \xff`)
		expect(call(words{"probe", "-o", at("probed"), "--secret", at("kube"), "--no-write", at("ro"), "--connect", at("s")}, sandbox), 0, "")
		expect(call(words{"probe", "--secret", at("watched")}, sandbox), 1, `watched \xff`)

		expect(call(words{"run", "--profile", "preset:agent", "--preset", "agent", "--", "true"}), 0, "")
		expect(call(words{"run", "--profile", "preset:strict", "--preset", "strict", "--", "true"}), 0, "")
		expect(call(words{"run", "--profile", at("rules")}, sandbox, words{"--", "true"}), 0, "")
	})
}
