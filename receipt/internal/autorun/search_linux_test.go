package autorun_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/internal/autorun"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func search(w *runtest.World) (autorun.Found, error) {
	return autorun.Search(autorun.Input{Env: w.Config.Env, Dir: hostpath.Raw(w.Work), Homes: []hostpath.Raw{hostpath.Raw(w.Home)}, Workspace: hostpath.Raw(w.Work)})
}

// inProject returns the located paths that lie in the project, relative to it.
func inProject(w *runtest.World) (names []string) {
	found, err := search(w)
	w.Must(err)
	for _, l := range found.Located {
		if name, ok := strings.CutPrefix(l.Path, w.Work+"/"); ok {
			names = append(names, canon.Unescape(name))
		}
	}
	return names
}

func addFiles(count int) string {
	return fmt.Sprintf(`seq -f "100644 $(git rev-parse :file)	src/package/component/file-%%g.go" %d | git update-index --index-info; `, count)
}

func TestIndexAgreesWithGit(t *testing.T) {
	const links = "gitlink a; gitlink src/package/m; gitlink z/last; "
	for name, c := range map[string]struct{ env, setup string }{
		"version 2": {"", links},
		"version 3": {"", links + "git update-index --skip-worktree file"},
		"version 4": {"", links + "gitlink $(printf %0200d 1); git update-index --index-version 4"},
		"sha256":    {"GIT_DEFAULT_HASH=sha256", links},
		"long name": {"", links + `git update-index --add --cacheinfo "100644,$(git rev-parse :file),$(printf b%05000d 1)"`},
		"split":     {"", links + "git update-index --split-index; gitlink new; gitlink src/package/component/file-999.go; git update-index --force-remove a"},
	} {
		w := newRepository(t, c.env, addFiles(2000)+c.setup)
		out, err := onHost(w, `git ls-files -s | sed -n 's|^160000.*\t\(.*\)|\1/.git|p'`)
		w.Must(err)
		if got, want := inProject(w), strings.Fields(string(out)); len(want) < 3 || !slices.Equal(got, want) {
			t.Errorf("%s: found %q, and git %q", name, got, want)
		}
	}
}

func TestConfigAgreesWithGit(t *testing.T) {
	w := newRepository(t, "", "")
	for _, config := range []string{
		"\ufeff[core]hookspath=a", "[CORE]\n\tHooksPath\t=  a b  # c", "[core]\nhooksPath = \"a;#\\\"\\\\\\t \"", "[core]\r\nhooksPath = a\\\r\n b\r\n",
		"[x \"]\\\"\"] y\n[core] ; [z]\nhooksPath = a", "[core \"x\"]\nhooksPath = b\n[core.y]\nhooksPath = c\n[core]\nbare\nhooksPath = a",
		"[core]\n# x \\\nhooksPath = a \"\"", "[core]\nx = \\\nhooksPath = b\nhooksPath = a\xff",
	} {
		w.Write("$H/.gitconfig", config)
		out, err := exec.Command("git", "config", "-z", "-f", w.Home+"/.gitconfig", "core.hooksPath").Output()
		w.Must(err)
		if got, want := inProject(w), strings.TrimSuffix(string(out), "\x00"); !slices.Equal(got, []string{want}) {
			t.Errorf("%q: found %q, and git %q", config, got, want)
		}
	}
}

func TestLimitsRefuse(t *testing.T) {
	const loops = `mkdir loops; for n in $(seq 50); do ln -s . loops/$n; done; stars='loops/*/*/*/*/*/*/*/*'; `
	for want, setup := range map[string]string{
		"16 MiB in one file": "truncate -s 17M big; git config include.path ../big",
		"for wildcards":      loops + `echo lefthook run >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; echo "extends: $stars" >lefthook.yml`,
		"ssh's settings":     loops + `echo "IdentityFile $stars" >ssh.conf; git config core.sshCommand "ssh -F ssh.conf"`,
		"20000 paths":        `seq -f "160000 $(git rev-parse HEAD)	%g" 20001 | git update-index --index-info`,
	} {
		if _, err := search(newRepository(t, "", setup)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzSearch plants what an earlier command could have. The search ends, and
// reports only absolute paths, and repositories that exist.
func FuzzSearch(f *testing.F) {
	f.Add("gitdir: store\n", "", "[submodule \"a\"]\n\tpath = sub\n[include]\npath = config\npath = ../fifo/.git", "DIRC\x00\x00\x00\x04\xff\xff\xff\xff"+strings.Repeat("\xe0", 200))
	f.Add("gitdir: ./store", ".", "[submodule.a]path = .\npath=../..\npath = \"sub/\"\n[core]hooksPath=sub\nworktree=../sub/loop", "")
	f.Add("gitdir: a secret\x00\xff", "../fifo", "[submodule.a]path = fifo", "")
	f.Add("gitdir: store", "../store", "[submodule.a]"+strings.Repeat("path = sub/loop\n", 3)+"[core]pager=sh -c '$(x\\", "DIRC\x00\x00\x00\x02\x00\x00\x00\x00link\x00\x00\x00\x28"+strings.Repeat("\xff", 80))
	receipttest.InMemory(f)
	f.Fuzz(func(t *testing.T, dotGit, commondir, config, index string) {
		dir := t.TempDir()
		for name, content := range map[string]string{
			".git": dotGit, ".gitmodules": config, "store/config": config, "store/index": index, "store/hooks/x": config,
			"store/commondir": commondir, "store/HEAD": "", "store/objects/x": "", "fifo/x": "", "sub/x": "",
		} {
			sandboxtest.WriteFile(t, dir+"/"+name, content)
		}
		if unix.Mkfifo(dir+"/fifo/.git", 0o600) != nil || os.Symlink("..", dir+"/sub/loop") != nil {
			t.Fatal("cannot make a FIFO and a symlink")
		}
		found, _ := autorun.Search(autorun.Input{Dir: hostpath.Raw(dir), Workspace: hostpath.Raw(dir)})
		for _, name := range found.Repositories {
			if _, err := name.Raw().Stat(); err != nil || !name.Raw().IsAbs() || name.Raw().Clean() != name.Raw() {
				t.Errorf("found %q: %v", name, err)
			}
		}
		for _, l := range found.Located {
			if !path.IsAbs(l.Path) || len(l.Path) > canon.MaxPath {
				t.Errorf("located %q", l.Path)
			}
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	for _, files := range []int{500, 50_000} {
		b.Run(fmt.Sprint(files, " files"), func(b *testing.B) {
			w := newRepository(b, "", addFiles(files))
			for b.Loop() {
				_, err := search(w)
				w.Must(err)
			}
		})
	}
}
