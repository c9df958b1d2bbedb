package canon_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// Launches with equal hashes get equal sandboxes from the real bwrap, and so do
// the options that the wrapper would give it in their place.
func TestEqualHashesGiveEqualSandboxes(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		cases := 200
		if testing.Short() {
			cases = 40
		}
		tree, rng := sandboxtest.Dir(t), rand.New(rand.NewPCG(2026, 1))
		equal, different := 0, 0
		for range cases {
			first := randomOptions(rng)
			second := rewrite(rng, rewrite(rng, slices.Clone(first)))
			dir := pick(rng, "", "a", "b")
			a, b := bareRun(t, tree, first, dir), bareRun(t, tree, second, dir)
			if a.hash != b.hash || a.hash == "" {
				different++
				continue
			}
			if diff := cmp.Diff(a.seen, b.seen); diff != "" {
				t.Fatalf("one hash, two sandboxes:\n%q\n%q\n%s", first, second, diff)
			}
			if diff := cmp.Diff(a.seen, inspect(t, tree, dir, a.options, nil)); diff != "" {
				t.Fatalf("the wrapper's options give another sandbox:\n%q\n%q\n%s", first, a.options, diff)
			}
			if a.seen != nil && !slices.Equal(first, second) {
				equal++
			}
		}
		t.Logf("%d pairs: %d respelled and ran, %d differ in hash", cases, equal, different)
		if equal < cases/6 || different < cases/6 {
			t.Error("too few pairs of one kind to show anything")
		}
	})
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func randomOptions(rng *rand.Rand) []string {
	options := make([]string, 2+rng.IntN(7))
	for i := range options {
		options[i] = randomOption(rng)
	}
	return options
}

func randomOption(rng *rand.Rand) string {
	source := pick(rng, "@", "@/a", "@/to-a", "@/abs-b", "@/to-sub/..", "@/a/up/.git", "@/secret", ".", "..")
	dest := pick(rng, "/x", "/x/sub", "/x/up/.git", "/y", "/y/a", "/y/to-a/sub", "@", "@/a")
	return pick(rng,
		pick(rng, "--bind", "--ro-bind", "--dev-bind", "--bind-try")+" "+source+" "+dest,
		pick(rng, "--bind", "--ro-bind-try")+" "+source+" "+dest,
		"--ro-bind-try "+pick(rng, "@/nothing", "@/dangling", "etc", "@/a/file", "@/a/file/x")+" /optional",
		pick(rng, "--tmpfs", "--dir", "--perms 700 --tmpfs", "--size 8192 --tmpfs", "--dev")+" "+dest,
		pick(rng, "--symlink /x /z --dir /x --tmpfs /z/sub", "--remount-ro /", "--chmod 700 /", "--overlay-src @/a --overlay-src @/abs-b --ro-overlay /o"),
		pick(rng, "--unshare-all", "--unshare-net", "--share-net", "--unshare-pid", "--unshare-user", "--unshare-user-try", "--unshare-cgroup-try"),
		pick(rng, "--unshare-ipc", "--unshare-cgroup", "--unshare-uts --hostname h", "--new-session", "--die-with-parent", "--unshare-user --uid 7"),
		pick(rng, "--cap-drop ALL", "--cap-add CAP_CHOWN", "--cap-drop CAP_CHOWN", "--cap-add ALL"),
		pick(rng, "--setenv A 1", "--setenv A 2", "--setenv B 1", "--unsetenv A", "--clearenv", "--setenv HOME /usr", "--setenv PWD @/to-a"),
		pick(rng, "--chdir /usr", "--chdir /usr/", "--chdir /"),
	)
}

// rewrite makes one small change, which may or may not matter.
func rewrite(rng *rand.Rand, options []string) []string {
	i, j := rng.IntN(len(options)), rng.IntN(len(options))
	switch rng.IntN(8) {
	case 0, 1:
		options[i], options[j] = options[j], options[i]
	case 2:
		return slices.Insert(options, i, options[j])
	case 3:
		return append(slices.Delete(options, i, i+1), "--die-with-parent")
	default:
		from, to, _ := strings.Cut(pick(rng,
			"@/a >@/to-a ", "@/a >@/to-sub/.. ", "@/abs-b>@/b/", " /x> //x", " /y> /./y/", "--tmpfs>--perms 755 --tmpfs", "-try @> @",
			"--bind >--bind-try ", "ALL>all", "CAP_CHOWN>cap_chown", "8192>0x2000", "--bind >--ro-bind ", "@/to-sub/..>@",
			"--unshare-all>--unshare-user-try --unshare-ipc --unshare-pid --unshare-net --unshare-uts --unshare-cgroup-try",
		), ">")
		for k := range options {
			options[k] = strings.ReplaceAll(options[k], from, to)
		}
	}
	return options
}

type bare struct {
	hash    string
	options []string
	seen    []string
}

const (
	// The command needs a shell and /proc, whatever else is mounted.
	prefix      = "--ro-bind /usr /usr --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --ro-bind-try /bin /bin --dir /proc "
	suffix      = " --proc /proc"
	environment = "A=0 C=3 HOME=/x PWD=/stale"
)

func bareRun(t *testing.T, tree string, options []string, dir string) bare {
	t.Helper()
	makeTree(t, tree)
	l := launch{args: prefix + strings.Join(options, " ") + suffix, env: environment, dir: dir, root: os.Getuid() == 0}
	r, err := l.request(t, tree)
	if err != nil {
		return bare{}
	}
	hash, err := r.Sandbox.Hash()
	must(t, err)
	return bare{string(hash), r.Options(nil), inspect(t, tree, dir, words(l.args, tree), words(l.env, tree))}
}

const report = `cd -P . && echo "cwd $PWD"; /usr/bin/cat /proc/self/status /proc/sys/kernel/hostname; echo MOUNTS; /usr/bin/cat /proc/self/mountinfo
echo NAMESPACES; /usr/bin/readlink /proc/self/ns/*; echo ENV; /usr/bin/cat /proc/$$/environ`

// inspect returns what a command finds inside, or nil if bwrap fails.
func inspect(t *testing.T, tree, dir string, options, env []string) []string {
	t.Helper()
	makeTree(t, tree)
	cmd := exec.Command("bwrap", append(options, "/bin/sh", "-c", report)...)
	cmd.Dir, cmd.Env = filepath.Join(tree, dir), append([]string{}, env...)
	out, err := cmd.Output()
	if err != nil {
		return nil
	}
	status, rest, _ := strings.Cut(string(out), "MOUNTS\n")
	mountinfo, rest, _ := strings.Cut(rest, "NAMESPACES\n")
	namespaces, environ, _ := strings.Cut(rest, "ENV\n")

	seen := slices.Sorted(strings.SplitSeq(environ, "\x00"))
	for line := range strings.Lines(status) {
		if !strings.Contains(line, ":") || strings.HasPrefix(line, "Cap") || strings.HasPrefix(line, "Uid") {
			seen = append(seen, line)
		}
	}
	for ns := range strings.FieldsSeq(namespaces) {
		name, _, _ := strings.Cut(ns, ":")
		own, _ := os.Readlink("/proc/self/ns/" + name)
		seen = append(seen, fmt.Sprint(name, " shared ", own == ns))
	}
	for line := range strings.Lines(mountinfo) {
		// Ids, device numbers and an overlay's descriptors differ from run to run.
		f := strings.Fields(line)
		kind, options := f[slices.Index(f, "-")+1], f[len(f)-1]
		if kind == "overlay" {
			options = ""
		}
		seen = append(seen, strings.Join([]string{f[4], kind, f[3], f[5], options}, " "))
	}
	return seen
}
