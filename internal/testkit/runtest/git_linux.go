package runtest

import (
	"os/exec"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// Repository has git make the project a repository, with a directory src, a
// submodule at lib/dep and a worktree at $H/tree.
func (w *World) Repository() {
	w.t.Helper()
	w.Write("$H/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[protocol \"file\"]\nallow = always\n")
	w.Write("$W/src/file", "original\n")
	w.Git("init $T/dep", "-C $T/dep commit --allow-empty -m first",
		"init", "submodule add $T/dep lib/dep", "add src", "commit -m first", "worktree add $H/tree")
}

// Git runs git on the host, in the project, once for each list of arguments.
func (w *World) Git(commands ...string) {
	w.t.Helper()
	for _, args := range commands {
		cmd := exec.Command(sandboxtest.Program(w.t, "git"), w.Words(args)...)
		cmd.Dir, cmd.Env = w.Work, w.Config.Env
		if out, err := cmd.CombinedOutput(); err != nil {
			w.t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
}
