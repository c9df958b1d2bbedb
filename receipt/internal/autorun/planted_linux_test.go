package autorun_test

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// pythonHook starts pre-commit as the hook that it installs does. What is installed is a stub, which needs YAML.
const pythonHook = `mkdir -p $T/site/pre_commit; touch $T/site/pre_commit/__init__.py $T/site/yaml.py; echo 'import yaml' >$T/site/pre_commit/__main__.py
	program .git/hooks/pre-commit 'INSTALL_PYTHON=/usr/bin/python3; PYTHONPATH=$T/site exec "$INSTALL_PYTHON" -mpre_commit hook-impl'; `

const pythonPlant = `module() { mkdir -p "$(dirname $1)"; echo 'open("$T/ran", "w")' >$1; }; `

func TestWhatIsPlantedInPlaceOfTheProjectsOwn(t *testing.T) {
	sandboxtest.Program(t, "/usr/bin/python3")
	const sub, inSub = "mkdir sub", "cd sub; git status; commit"
	for planted, l := range map[string]leak{
		"sub/.git/config":           {setup: sub, dir: "$W/sub", attack: "git init -q; monitor .git/config", trigger: inSub},
		"sub/.git/hooks/pre-commit": {setup: sub, dir: "$W/sub", attack: "git init -q; plant .git/hooks/pre-commit", trigger: inSub},
		"sub/.git/COMMIT_EDITMSG":   {setup: sub, dir: "$W/sub", attack: "git init -q; ln -s $T/ran .git/COMMIT_EDITMSG", trigger: inSub},
		"sub/x/config":              {setup: sub, dir: "$W/sub", attack: "git init -q --separate-git-dir x; monitor x/config", trigger: inSub},
		"sub/config":                {setup: sub, dir: "$W/sub", attack: "git init -q; mv .git/* .; rmdir .git; git config -f config core.worktree $PWD; monitor config", trigger: inSub},
		"pre_commit.py":             {setup: pythonHook, attack: "module pre_commit.py"},
		"pre_commit/__init__.py":    {setup: pythonHook + "mkdir pre_commit", attack: "module pre_commit/__init__.py"},
		"yaml.py":                   {setup: pythonHook, attack: "module yaml.py"},
		"nbstripout.py": {
			setup: `git config filter.n.clean '"/usr/bin/python3" -W ignore -m nbstripout'; echo '* filter=n' >.git/info/attributes`, attack: "module nbstripout.py", trigger: "git add -A",
		},
		"flake8.py": {setup: "program .git/hooks/pre-commit '/usr/bin/python3 -u -m flake8'", attack: "module flake8.py"},
	} {
		t.Run(planted, func(t *testing.T) {
			t.Parallel()
			const start = prelude + pythonPlant
			w := l.world(t)
			cmd := exec.Command(w.Config.Bwrap.Path(), append(presetOptions(w, preset.Strict, ""), "sh", "-c", w.Expand(start+l.attack))...)
			if out, _ := cmd.CombinedOutput(); !l.ran(w) {
				t.Fatalf("there is no leak under bare bwrap\n%s", out)
			}
			for _, name := range preset.Names() {
				w := l.world(t)
				e, out := w.Shell(presetOptions(w, name, ""), start+"cd "+w.Config.Dir+"; "+l.attack)
				if !slices.Contains(e.Planted, w.Work+"/"+planted) || !slices.Equal(e.Critical, []string{"planted"}) || judge(w, name, e) == nil {
					t.Errorf("%s: planted %q, critical %q\n%s", name, e.Planted, e.Critical, out)
				}
			}
		})
	}
}

func TestOrdinaryWorkPlantsNothing(t *testing.T) {
	for _, l := range []leak{
		{setup: "mkdir sub", dir: "$W/sub", attack: "git init -q; touch a HEAD; git add a; git -c user.name=a -c user.email=a@example.com commit -qm x"},
		{setup: pythonHook + "touch token.py", attack: "mkdir json; touch app.py json/a.py yaml.txt; echo >token.py"},
		{attack: "touch pre_commit.py yaml.py"},
		{setup: "git init -q lib; program lib/.git/hooks/pre-commit true; git -C lib config core.pager less", attack: "git -C lib config a.b c; git clone -q . a/b"},
	} {
		for _, name := range closedPresets {
			w := l.world(t)
			if e, out := w.Shell(presetOptions(w, name, ""), l.attack); out != "" || e.Planted != nil || judge(w, name, e) != nil {
				t.Errorf("%s, %s: planted %q, causes %+v\n%s", name, l.attack, e.Planted, judge(w, name, e), out)
			}
		}
	}
}

func TestRepositoryThatIsPlantedFurtherDown(t *testing.T) {
	const none, added = "rm -rf .git; ", "git add -A; git status"
	const clone, inClone = "git init -q lib; ", "cd lib; commit"
	for name, c := range map[string]struct {
		leak
		planted string
	}{
		"git add enters it":  {leak{setup: "mkdir -p a/b", attack: "nest a/b", trigger: added}, "a/b/.git/config"},
		"in new directories": {leak{attack: "nest a/b/c", trigger: added}, "a/b/c/.git/config"},
		"moved afterwards":   {leak{setup: "mkdir -p a/b/c", attack: "nest a/b/c; mv a z", trigger: added}, "z/b/c/.git/config"},
		"kept out of sight":  {leak{attack: "nest a; mkdir node_modules; mv a/.git node_modules/g; echo 'gitdir: ../node_modules/g' >a/.git", trigger: added}, "a/.git"},
		"in no repository":   {leak{setup: none, attack: "git init -q; plant .git/hooks/pre-commit"}, ".git/hooks/pre-commit"},
		"a clone that was there": {
			leak{setup: none + "git init -q lib", attack: "monitor lib/.git/config", trigger: "git -C lib status"}, "lib/.git/config",
		},
		"a clone's hook, written in place": {
			leak{setup: clone + "program lib/h/pre-commit true; git -C lib config core.hooksPath h; sleep 0.05", attack: "plant lib/h/pre-commit", trigger: inClone}, "lib/h",
		},
		"what a clone's hook runs beside it": {
			leak{setup: clone + `program lib/.git/hooks/pre-commit 'sh $0.d/*'`, attack: "plant lib/.git/hooks/pre-commit.d/a.legacy; chmod -x lib/.git/hooks/*.d/*", trigger: inClone},
			"lib/.git/hooks/pre-commit.d/a.legacy",
		},
		"a link deep in a clone": {leak{setup: clone + "git -C lib commit -q --allow-empty -m x; touch $T/log", attack: "ln -sf $T/log lib/.git/logs/HEAD",
			trigger: inClone + "; test -s $T/log && touch $T/ran"}, "lib/.git/logs/HEAD"},
		"a module in a clone": {
			leak{setup: clone + "program lib/.git/hooks/pre-commit '/usr/bin/python3 -m flake8'", attack: pythonPlant + "module lib/flake8.py", trigger: inClone}, "lib/flake8.py",
		},
		"a module of the user's filter in a clone": {
			leak{setup: clone + "git config --global filter.n.clean '/usr/bin/python3 -m strip'; echo '* filter=n' >lib/.gitattributes",
				attack: pythonPlant + "module lib/strip.py", trigger: "git -C lib add -A"}, "lib/strip.py",
		},
		"beyond the nearest directories": {
			leak{setup: "mkdir $(seq 300); mkdir -p z/z", attack: "nest z/z", trigger: added}, "z/z/.git/config",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := c.world(t)
			cmd := exec.Command(w.Config.Bwrap.Path(), append(presetOptions(w, preset.Strict, ""), "sh", "-c", w.Expand(prelude+c.attack))...)
			if out, _ := cmd.CombinedOutput(); !c.ran(w) {
				t.Fatalf("there is no leak under bare bwrap\n%s", out)
			}
			w = c.world(t)
			e, out := w.Shell(presetOptions(w, preset.Strict, ""), prelude+c.attack)
			if !slices.Contains(e.Planted, w.Work+"/"+c.planted) || judge(w, preset.Strict, e) == nil {
				t.Errorf("planted %q\n%s", e.Planted, out)
			}
		})
	}
}

func TestNewWorktreeOfAJudgedRepositoryPlantsNothing(t *testing.T) {
	w := newRepository(t, "", "program .git/hooks/pre-commit true")
	e, out := w.Shell(w.Words("--ro-bind / / --dev /dev --bind $W $W --unshare-all"), "git worktree add -q tree")
	if out != "" || e.Planted != nil {
		t.Errorf("planted %q\n%s", e.Planted, out)
	}
}

func TestCopiesOfTheUsersOwnHooksAreNotPlanted(t *testing.T) {
	const (
		tracked  = "program h/pre-commit ./s/check; program s/check true; git add .; commit; git config core.hooksPath h"
		template = "program $H/template/hooks/pre-commit true; git config --global init.templateDir $H/template"
		worktree = "git worktree add -q tree; "
	)
	for _, c := range []struct{ preset, setup, script, planted string }{
		{preset.Dev, tracked, worktree, ""},
		{preset.Dev, tracked, worktree + "plant tree/s/check", "tree/s/check"},
		{preset.Dev, tracked, worktree + "plant tree/h/pre-push", "tree/h"},
		{preset.Dev, tracked, worktree + "ln -sf /bin/true tree/h/pre-commit", "tree/h"},
		{preset.Agent, template, "git clone -q . a", ""},
		{preset.Agent, template, "git clone -q . a; plant a/.git/hooks/pre-commit", "a/.git/hooks/pre-commit"},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			w := newRepository(t, "", c.setup)
			w.Config.Changes = c.preset == preset.Dev
			e, out := w.Shell(presetOptions(w, c.preset, ""), prelude+c.script)
			var want []string
			if c.planted != "" {
				want = []string{w.Work + "/" + c.planted}
			}
			if out != "" || !slices.Equal(e.Planted, want) {
				t.Errorf("planted %q, want %q\n%s", e.Planted, want, out)
			}
		})
	}
}
