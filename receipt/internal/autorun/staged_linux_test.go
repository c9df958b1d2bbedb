package autorun_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
)

func TestStagedVersionsOfProtectedFiles(t *testing.T) {
	const (
		hooks = "program h/pre-commit ./s/check; program s/check true; git add .; commit; git config core.hooksPath h; " +
			"git config user.name a; git config user.email a@example.com; "
		stage = `stage() { git update-index --add --replace --cacheinfo "$1,$(printf "$3" | git hash-object -w --stdin),$2"; }
			own() { stage 100755 $1 '#!/bin/sh\ntouch $T/ran\n'; }; `
		restore = "git restore .; commit"
	)
	for name, c := range map[string]struct {
		leak
		planted string
	}{
		"staged":        {leak{attack: "own s/check", trigger: restore}, "index"},
		"committed":     {leak{attack: "own h/pre-commit; commit", trigger: "git stash; commit"}, "index"},
		"new, split":    {leak{setup: "git update-index --split-index", attack: "own h/post-commit", trigger: restore}, "index"},
		"a link above":  {leak{attack: "plant x/check; stage 120000 s x", trigger: restore}, "index"},
		"in a worktree": {leak{setup: "git worktree add -q $T/b", attack: "export GIT_INDEX_FILE=$W/.git/worktrees/b/index; own s/check", trigger: "cd $T/b; " + restore}, "worktrees/b/index"},

		"the host's edit":       {leak: leak{setup: "echo : >>s/check; ln -s pre-commit h/pre-push; printf 'a\r\n' >h/notes", attack: "git -c core.autocrlf=input -c core.safecrlf=false add -A; commit"}},
		"left unstaged":         {leak: leak{setup: "echo : >>s/check; touch h/new", attack: "echo >>file; git add file; commit; git add -N h/new"}},
		"settings that are new": {leak: leak{attack: "mkdir .vscode; echo >.vscode/a; git add -A; echo >>.vscode/a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newRepository(t, "", hooks+c.setup)
			e, out := w.Shell(presetOptions(w, preset.Dev, ""), prelude+stage+c.attack)
			var want []string
			if c.planted != "" {
				want = []string{w.Work + "/.git/" + c.planted}
			}
			if c.ran(w) != (want != nil) {
				t.Errorf("the host runs what the command wrote: %t", want == nil)
			}
			if causes := judge(w, preset.Dev, e); out != "" || !slices.Equal(e.Planted, want) || (causes != nil) != (want != nil) {
				t.Errorf("planted %q, causes %+v\n%s", e.Planted, causes, out)
			}
		})
	}
}

func TestWorktreesInAGitDirectory(t *testing.T) {
	const bare = "git clone -q --bare . $H/a.git; cd $H/a.git; git worktree add -q own; git worktree add -q --detach fix/b; cd fix/b; "
	for _, c := range []struct{ preset, setup, dir, other string }{
		{preset.Dev, bare, "$H/a.git/own", "../fix/b"},
		{preset.Agent, bare, "$H/a.git/own", "../fix/b"},
		{preset.Strict, "git worktree add -q .git/trees/b; cd .git/trees/b; ", "$W", ".git/trees/b"},
	} {
		t.Run(c.preset, func(t *testing.T) {
			t.Parallel()
			w := leak{dir: c.dir, setup: c.setup + `echo A=s3cr3t >.env; mkdir .claude; echo '{"env": {"GH_TOKEN": "s3cr3t"}}' >.claude/settings.local.json`}.world(t)
			read := "cd " + c.other + "; cat file .env .claude/*"
			if _, out := w.Shell(w.Words("--ro-bind / /"), read); strings.Count(out, "s3cr3t") != 2 {
				t.Errorf("there is no leak without a preset\n%s", out)
			}
			e, out := w.Shell(presetOptions(w, c.preset, ""), read)
			if causes := judge(w, c.preset, e); strings.Contains(out, "s3cr3t") || !strings.Contains(out, "original") || causes != nil {
				t.Errorf("causes %+v\n%s", causes, out)
			}
		})
	}
}

func TestAToolsRecordNeedsNoMount(t *testing.T) {
	t.Parallel()
	w := newRepository(t, "", "touch .git/.graphite_cache_persist")
	args := append(presetOptions(w, preset.Dev, ""), "sh", "-c", "touch .git/NEW; mv .git/NEW .git/.graphite_cache_persist")
	if e, out := w.Run(args, nil); out != "" || judge(w, preset.Dev, e) != nil {
		t.Errorf("causes %+v\n%s", judge(w, preset.Dev, e), out)
	}
}
