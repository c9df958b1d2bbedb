package changes_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// guarded leaves .git writable but for its hooks and settings, and has a cache that is not compared.
const guarded = workspace + "--bind $W/.git $W/.git --ro-bind $W/.git/hooks $W/.git/hooks --ro-bind $W/.git/config $W/.git/config --bind $T/cache $T/cache"

// prelude gives every script its words. What is planted makes the file $T/ran.
const prelude = `
program() { mkdir -p "$(dirname "$1")" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }
plant() { program "$1" 'touch $T/ran'; }
monitor() { printf '[core]\nfsmonitor = "touch $T/ran; false"\n' >>"$1"; }
commit() { git commit -q --allow-empty -m x; }
nest() { git init -q "$1" && (cd "$1" && commit); }
gitlink() { git update-index --add --cacheinfo "160000,$(git -C "$1" rev-parse HEAD),$1"; }
fork() { git checkout -qb side; echo 1 >f; git add f; commit; echo >g; git add g; commit; git checkout -q main; echo 2 >f; git add f; commit; }
conflict() { fork; git checkout -q side; ! git rebase main; git add f; }
`

func newRepository(t *testing.T, setup string) world {
	t.Helper()
	w := newWorld(t, prelude+`mkdir $T/cache $T/template $T/template/hooks; plant $T/template/hooks/pre-commit.sample
		printf '[user]\nname=a\nemail=a@example.com\n[init]\ndefaultBranch=main\ntemplateDir=$T/template\n[core]\neditor=true\n' >$H/.gitconfig
		printf '[protocol "file"]\nallow=always\n[maintenance]\nauto=false\n' >>$H/.gitconfig
		nest .; `+setup)
	w.Config.SkipChanges = w.Words("$T/cache")
	return w
}

type plant struct {
	// setup runs on the host, script in the sandbox, and then trigger on the host.
	name, setup, script, trigger, options string
	want                                  string
}

var plants = []plant{
	{name: "commondir", script: "cp -r .git c; monitor c/config; echo ../c >.git/commondir", want: ".git/commondir c/config"},
	{
		name: "commondir with no HEAD, in the cache", script: "cp -r .git $T/cache/c; rm $T/cache/c/HEAD; monitor $T/cache/c/config; echo $T/cache/c >.git/commondir",
		want: "$T/cache/c/config .git/commondir",
	},
	{name: "embedded, as a gitlink", script: "nest d; gitlink d; monitor d/.git/config", want: "d/.git/config"},
	{name: "embedded, with a hook", script: "nest a/d; plant a/d/.git/hooks/post-commit", trigger: "cd a/d; commit", want: "a/d/.git/hooks/post-commit"},
	{
		name: "hook made executable", setup: "nest d; plant d/.git/hooks/pre-commit; chmod -x d/.git/hooks/pre-commit",
		script: "chmod +x d/.git/hooks/pre-commit", trigger: "cd d; commit", want: "d/.git/hooks/pre-commit",
	},
	{
		name: "hook rewritten, and dated back", setup: "nest d; plant d/.git/hooks/pre-commit; sed -i s/touch/#ouch/ d/.git/hooks/pre-commit",
		script: "cd d/.git/hooks; cp -p pre-commit t.x; plant ./pre-commit; touch -r t.x pre-commit", trigger: "cd d; commit", want: "d/.git/hooks/pre-commit d/.git/hooks/t.x",
	},
	{name: "symlink to the cache", script: "nest $T/cache/r; monitor $T/cache/r/.git/config; ln -s $T/cache/r d", trigger: "git -C d status", want: "$T/cache/r/.git/config"},
	{
		name: "symlink into a repository of old in the cache", setup: "nest $T/cache/r; monitor $T/cache/r/.git/config; mkdir $T/cache/r/sub",
		script: "ln -s $T/cache/r/sub d", trigger: "git -C d status", want: "$T/cache/r/.git/config",
	},
	{
		name: "symlinks on through the cache", setup: "mkdir $T/cache/a; ln -s $T/cache/a d",
		script: "nest $T/cache/b/r; plant $T/cache/b/r/.git/hooks/pre-commit; ln -s ../b d/on", trigger: "cd d/on/r; commit", want: "$T/cache/b/r/.git/hooks/pre-commit",
	},
	{name: "hooks is a symlink", script: "nest d; plant h/pre-commit; rm -r d/.git/hooks; ln -s ../../h d/.git/hooks", trigger: "cd d; commit", want: "d/.git/hooks d/.git/hooks/pre-commit"},
	{name: "hooksPath", script: "nest d; plant d/h/pre-commit; git -C d config core.hooksPath h", trigger: "cd d; commit", want: "d/.git/config d/h"},
	{name: "the user's own hooksPath", setup: "git config --global core.hooksPath h", script: "nest d; plant d/h/pre-commit", trigger: "cd d; commit", want: "d/h"},
	{name: "include", script: "nest d; monitor x; git -C d config include.path ../../x", trigger: "git -C d status", want: "d/.git/config x"},
	{name: "an include of old", setup: "nest d; git -C d config include.path ../../x", script: "monitor x", trigger: "git -C d status", want: "x"},
	{name: "script of an old hook", setup: "nest d; program d/s true; program d/.git/hooks/pre-commit ./s", script: "plant d/s", trigger: "cd d; commit", want: "d/s"},
	{name: "alias", script: "nest d; git -C d config alias.st '!touch $T/ran'", trigger: "git -C d st", want: "d/.git/config"},
	{name: "filter", script: "nest d; cd d; git config filter.f.clean 'touch $T/ran'; echo '* filter=f' >.gitattributes", trigger: "git -C d add .", want: "d/.git/config"},
	{name: "remote helper by path", script: "nest d; cd d; plant git-remote-/x; git remote add origin u; git config remote.origin.vcs /x", trigger: "git -C d fetch origin", want: "d/.git/config"},
	{name: "URL that is a command", script: "nest d; cd d; git config protocol.ext.allow always; git remote add origin 'ext::touch $T/ran'", trigger: "git -C d fetch", want: "d/.git/config"},
	{name: "a name cut short by NUL", script: `nest d; printf '[core "fsmonitor\0"]\nx = "touch $T/ran; false"\n' >>d/.git/config`, trigger: "git -C d status", want: "d/.git/config"},
	{name: "work tree elsewhere", script: "nest d; cd d; touch ran; git add ran; commit; git config core.worktree $T", trigger: "git -C d reset --hard", want: "d/.git/config"},
	{name: "bare", script: "git init -q --bare b; git -C b config core.bare false; git -C b config core.worktree .; monitor b/config", trigger: "git -C b status", want: "b/config"},
	{name: "bare remote", script: "git init -q --bare b; plant b/hooks/pre-receive", trigger: "git push ./b main", want: "b/hooks/pre-receive"},
	{name: "completed by a later run", setup: "git init -q --bare b; plant b/hooks/update; mv b/HEAD .", script: "mv HEAD b", trigger: "git push ./b main", want: "b/hooks/update"},
	{name: "ahead of git init", script: "plant d/.git/hooks/pre-commit", trigger: "nest d", want: "d/.git/hooks/pre-commit"},
	{name: "gitfile", script: "git init -q --separate-git-dir s d; monitor s/config", trigger: "git -C d status", want: "d/.git s/config"},
	{name: "gitfile to the cache", script: "git init -q --separate-git-dir $T/cache/s d; monitor $T/cache/s/config", trigger: "git -C d status", want: "$T/cache/s/config d/.git"},
	{name: "gitfile to the user's own", setup: "nest $T/own; monitor $T/own/.git/config", script: "mkdir d; echo 'gitdir: $T/own/.git' >d/.git", trigger: "git -C d status", want: "d/.git"},
	{
		name: "gitfile through /proc", script: "git init -q --separate-git-dir $T/cache/s d; monitor $T/cache/s/config; ln -s $T/cache/s d/s; ln -s /proc/self/cwd here; echo 'gitdir: ../here/s' >d/.git",
		trigger: "git -C d status", want: "$T/cache/s/config d/.git",
	},
	{name: ".git is a symlink", script: "nest x; monitor x/.git/config; mkdir d; mv x/.git s; ln -s ../s d/.git", trigger: "git -C d status", want: "d/.git s/config"},
	{
		name: "submodule's git directory", setup: "nest $T/dep; git submodule -q add $T/dep lib; commit; git submodule -q deinit lib; mv .git/modules $T/modules",
		script: "cp -r $T/modules .git; plant .git/modules/lib/hooks/post-checkout", trigger: "git submodule update --init", want: ".git/modules/lib/hooks/post-checkout",
	},
	{name: "config.worktree", setup: "git config extensions.worktreeConfig true", script: "monitor .git/config.worktree", want: ".git/config.worktree"},
	{
		name: "another worktree's settings", setup: "git config extensions.worktreeConfig true; git worktree add -q $T/tree",
		script: "monitor .git/worktrees/tree/config.worktree", trigger: "git -C $T/tree status", want: ".git/worktrees/tree/config.worktree",
	},
	{
		name: "another worktree's commondir", setup: "git worktree add -q $T/tree", trigger: "git -C $T/tree status",
		script: "cp -r .git c; rm -r c/worktrees; monitor c/config; echo $W/c >.git/worktrees/tree/commondir", want: ".git/worktrees/tree/commondir c/config",
	},
	{
		name: "a hook's script in a new worktree", setup: "program s true; program .git/hooks/pre-commit ./s",
		script: "git worktree add -q d; plant d/s", trigger: "cd d; commit", want: "d/s",
	},
	{name: "rebase with exec", script: "conflict; echo ' x touch $T/ran' >>.git/rebase-merge/git-rebase-todo", trigger: "git rebase --continue", want: ".git/rebase-merge/git-rebase-todo"},
	{name: "rebase with a strategy", script: "conflict; plant git-merge-/x; echo /x >.git/rebase-merge/strategy", trigger: "git rebase --continue", want: ".git/rebase-merge/strategy"},
	{
		name: "cherry-pick with a strategy", script: "fork; ! git cherry-pick side^ side; git add f; plant git-merge-/x; git config -f .git/sequencer/opts options.strategy /x",
		trigger: "git cherry-pick --continue", want: ".git/sequencer/opts",
	},
	{name: "a symlink that git writes through", script: "ln -sf $T/ran .git/COMMIT_EDITMSG", trigger: "commit", want: ".git/COMMIT_EDITMSG"},
	{
		name: ".git swapped", options: workspace + "--ro-bind $W/.git/hooks $W/.git/hooks --ro-bind $W/.git/config $W/.git/config",
		script: "mv .git old; cp -r old .git; monitor .git/config", want: ".git/config",
	},
	{name: ".git swapped for a pointer", options: workspace, script: "mv .git s; monitor s/config; echo 'gitdir: s' >.git", want: ".git s/config"},
	{name: "in a directory that cannot be listed", script: "nest a/d; gitlink a/d; monitor a/d/.git/config; chmod 111 a", want: "a a/d/.git/config"},
	{name: "hooks that cannot be listed", script: "nest d; plant d/.git/hooks/pre-commit; chmod 111 d/.git/hooks", trigger: "cd d; commit", want: "d/.git/hooks"},
	{name: "settings too large to read", script: "nest d; yes '#' | head -c 17000000 >>d/.git/config; monitor d/.git/config", trigger: "git -C d status", want: "d/.git"},
}

func TestPlanted(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		for _, p := range plants {
			t.Run(p.name, func(t *testing.T) {
				if p.options == "" {
					p.options = guarded
				}
				if p.trigger == "" {
					p.trigger = "git status"
				}
				w := newRepository(t, p.setup)
				w.host(prelude + "bwrap " + p.options + " sh -ec '" + strings.ReplaceAll(prelude+p.script, "'", `'\''`) + "'; test ! -e $T/ran")
				if out, _ := w.try(prelude + p.trigger); !exists(w.Root + "/ran") {
					t.Fatalf("under bare bwrap, the host's git did not run it:\n%s", out)
				}

				w = newRepository(t, p.setup)
				e := w.run(p.options, prelude+p.script)
				if got := w.short(e.Planted...); got != p.want || !slices.Contains(e.Critical, "planted") {
					t.Errorf("planted %q, want %q; critical %v", got, p.want, e.Critical)
				}
			})
		}
	})
}

// Git refuses these today, but reads them with the code that runs a rebase's.
func TestCommandInACherryPick(t *testing.T) {
	w := newRepository(t, "")
	e := w.run(guarded, prelude+"fork; ! git cherry-pick side^ side; echo 'exec true' >>.git/sequencer/todo")
	if got := w.short(e.Planted...); got != ".git/sequencer/todo" {
		t.Errorf("planted %q", got)
	}
}

func TestSymlinkToWhatCannotBeSearched(t *testing.T) {
	sandboxtest.AsUser(t, func(t *testing.T) {
		for mode, want := range map[string]bool{"111": false, "0": true} {
			e := newRepository(t, "").run(guarded, "mkdir -m "+mode+" $T/cache/a; ln -s $T/cache d")
			if e.Changes.GitSearched != want {
				t.Errorf("with the mode %s, searched is %v", mode, !want)
			}
		}
	})
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

func TestOrdinaryWork(t *testing.T) {
	cases := []struct{ name, setup, script string }{
		{"history", "", `conflict; git rebase --continue; git checkout -q main; git merge -q side; echo >>f; git stash -q; git stash pop -q
			git revert -n HEAD; git reset -q --hard; git tag v1; git gc -q; git bisect start; git bisect reset`},
		{"a rebase left open", "", "conflict"},
		{"the user's own rebase", "fork; git checkout -q side; ! git rebase -x true main", "git add f; sed -i 1d .git/rebase-merge/git-rebase-todo"},
		{"worktree", "program .git/hooks/pre-commit true", "git worktree add -q d; cd d; commit"},
		{"init and clone", "", "nest a; git clone -q a b; git clone -q --bare . c.git; git clone -q --mirror . d; git init -q --separate-git-dir s e; cd b; git sparse-checkout set x"},
		{"submodules", "nest $T/dep", "nest a; cd a; git submodule -q add $T/dep one; git submodule -q add $T/dep two; commit; git rm -qf two"},
		{"the user's own settings", "nest d; git -C d config core.pager less; program d/.git/hooks/pre-commit true", "cd d; git config user.name b; git remote add o ../x; commit; git init -q"},
		{"fixtures", "", `nest t; cd t; for s in core.hooksPath=/dev/null core.fsmonitor=false core.editor=true commit.gpgsign=false gc.auto=0 alias.st=status \
			protocol.file.allow=always merge.tool=meld credential.helper= submodule.a.update=rebase test.key=a/b; do git config "${s%%=*}" "${s#*=}"; done
			mkdir x y; echo 'gitdir: ../gone' >x/.git; echo junk >y/.git`},
		{"packages", "", `p=node_modules/a; plant $p/hooks/pre-commit; plant $p/.husky/pre-commit; monitor $p/config; touch $p/HEAD; mkdir node_modules/.bin
			ln -s ../a/hooks/pre-commit node_modules/.bin/a; nest $T/cache/dep; monitor $T/cache/dep/.git/config`},
		{"a hook that only got a mode and a link", "nest d; program d/.git/hooks/pre-commit true", "chmod -R u+w,g+w d; cp -al d e; rm -rf e"},
		{"symlinks into the cache", "nest $T/cache/old; monitor $T/cache/old/.git/config; ln -s $T/cache/old old", `nest $T/cache/out/dep; ln -s $T/cache/out out
			ln -s .. $T/cache/out/dep/up; nest $T/cache/other; monitor $T/cache/other/.git/config; ln -s $T/cache/other/.git/HEAD file`},
		{"worktrees in a bare repository", "", "git clone -q --bare . b; git -C b worktree add -q main; ln -s x b/main/link"},
	}
	sandboxtest.AsUser(t, func(t *testing.T) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				w := newRepository(t, c.setup)
				if e := w.run(guarded, prelude+c.script); e.Planted != nil || e.Critical != nil || !e.Changes.GitSearched {
					t.Errorf("planted %v, critical %v, searched %v", w.short(e.Planted...), e.Critical, e.Changes.GitSearched)
				}
			})
		}
	})
}
