package autorun_test

import (
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
)

func TestWhatAnEditorOnlyMentionsStaysWritable(t *testing.T) {
	t.Parallel()
	w := newRepository(t, "", `program s/spelled true; program s/excluded true; program s/told true; program s/inside true
		mkdir -p .vscode .claude/agents .devcontainer build data; cp /bin/true build/app; touch s/lint.json
		echo '{"binaryPath": "build/app", "ignorePaths": ["s/spelled"], "files.exclude": {"s/excluded": true}, "configFile": "s/lint.json"}' >.vscode/settings.json
		printf -- '---\nname: a\n---\ncommand: s/told\n' >.claude/agents/a.md; echo 'command: s/inside' >.devcontainer/compose.yml
		program s/task true; echo '{"tasks": {"tasks": [{"command": "./s/task"}]}}' >a.code-workspace
		ln -s $W $H/.current; ln -s $W/data $H/data`)
	e, out := w.Shell(presetOptions(w, preset.Strict, ""), "touch s/* build/app data/new")
	if causes := judge(w, preset.Strict, e); *e.Outcome.ExitCode != 0 || causes != nil {
		t.Errorf("%+v\n%s", causes, out)
	}
}
