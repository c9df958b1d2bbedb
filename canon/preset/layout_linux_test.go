package preset_test

import (
	"os"
	"path"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// A layout is a way to keep a project. What a preset promises holds in each.
type layout struct {
	name        string
	prepare     func(*testing.T, *runtest.World)
	dir         string
	writable    string
	may, mayNot []string
}

const commit = "git -c user.name=Test -c user.email=test@example.com commit --allow-empty -m second"

var layouts = []layout{
	{
		name: "superproject", dir: "$W", may: []string{"git status", "touch lib/dep/x"},
		mayNot: []string{"echo >> lib/dep/.git", "mv lib/dep lib/x", "mv lib x", "echo >> .gitmodules"},
	},
	{
		name: "superproject that commits", dir: "$W", writable: ".git", may: []string{commit, "cd lib/dep && " + commit},
		mayNot: []string{"echo >> .git/modules/lib/dep/config", "mv .git/modules .git/x"},
	},
	{name: "submodule", dir: "$W/lib/dep", may: []string{"touch x"}, mayNot: []string{"echo >> .git", "mv .git x"}},
	{name: "worktree", dir: "$H/tree", may: []string{"touch x"}, mayNot: []string{"echo >> .git", "mv .git x", commit}},
	{
		name: "worktree that commits", dir: "$H/tree", writable: "$W/.git", may: []string{commit},
		mayNot: []string{"echo >> $W/.git/config", "touch $W/.git/hooks/x", "echo >> $W/.git/worktrees/tree/commondir"},
	},
	{name: "subdirectory", dir: "$W/src", writable: "..", may: []string{"git status", "touch ../x"}, mayNot: []string{"touch ../.git/x"}},
	{
		name: "git directory among the files", dir: "$T/other", may: []string{"git status"}, mayNot: []string{"touch store/x", "mv store x"},
		prepare: func(_ *testing.T, w *runtest.World) { w.Git("init $T/other --separate-git-dir $T/other/store") },
	},
	{
		name: "in tmp with a space", dir: "$T/link", may: []string{"touch x", `test "$(ls /tmp/*/beside 2>/dev/null)" = ""`}, mayNot: []string{"cat .env"},
		prepare: func(t *testing.T, w *runtest.World) {
			dir, err := os.MkdirTemp("/tmp", "preset test ")
			w.Must(err)
			t.Cleanup(func() { _ = os.RemoveAll(dir) })
			w.Write(dir+"/beside", secret)
			w.Write(dir+"/my project/.env", secret)
			w.Must(os.Symlink(dir+"/my project", w.Root+"/link"))
		},
	},
	{
		name: "home is a symlink", dir: "$T/link/project", may: []string{"git status"},
		mayNot: []string{"cat $H/.ssh/key", "cat $T/link/.ssh/key", "cat $T/link/.local/state/receipt/receipt.key"},
		prepare: func(_ *testing.T, w *runtest.World) {
			w.Write("$H/.ssh/key", secret)
			w.Must(os.Symlink("home", w.Root+"/link"))
			w.Config.Env[0] = w.Expand("HOME=$T/link")
		},
	},
}

func TestLayouts(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, l := range layouts {
			t.Run(l.name, l.test)
		}
	})
}

func (l layout) test(t *testing.T) {
	w := runtest.New(t)
	w.Repository()
	if l.prepare != nil {
		l.prepare(t, w)
	}
	w.Config.Dir = w.Expand(l.dir)
	c := preset.Config{Writable: w.Words(l.writable)}
	for name, want := range map[string][]lint.ID{
		preset.Strict: nil,
		preset.Agent:  {lint.HostRootReadable, lint.NetworkShared, lint.EnvInherited},
	} {
		if path.Base(l.writable) == ".git" {
			want = append([]lint.ID{lint.StartupFileWritable}, want...)
		}
		check(t, w, name, c, l.may, l.mayNot)
		if e, _ := shell(w, name, c, "true"); !slices.Equal(warnings(e), want) {
			t.Errorf("%s gets %+v", name, lint.CheckRun(e))
		}
	}
}
