package locate_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
)

func TestFilesThatEditorsRun(t *testing.T) {
	w := newWorld(t)
	names := strings.Fields(`api/b.code-workspace .nvim.lua .nvimrc .lazy.lua .exrc .vimrc .lvimrc .neoconf.json .vim/coc-settings.json
		api/.dir-locals.el .dir-locals-2.el .cline/hooks/PreToolUse .kilo/mcp.json .kilo/kilo.jsonc kilo.json open.sh`)
	for _, name := range names {
		w.Write("$W/"+name, "\n")
	}
	w.link(os.Symlink, "$W/.vimrc", "$H/.vimrc")
	for name, link := range map[string]string{"vim/plugin/a.vim": ".vim/plugin/a.vim", "s.sh": ".config/hypr/scripts/bar/s.sh"} {
		w.Write("$W/"+name, "\n")
		w.link(os.Symlink, "$W/"+name, "$H/"+link)
		names = append(names, name)
	}
	w.Write("$W/a.code-workspace", `{"tasks": {"tasks": [{"command": "sh ./open.sh", "runOptions": {"runOn": "folderOpen"}}]}}`)
	script := "for f in a.code-workspace " + strings.Join(names, " ") + "; do echo >>$f && echo wrote $f; done"
	if out := w.bare(w.Words("--ro-bind / / --bind $W $W"), script); strings.Count(out, "wrote") != len(names)+1 {
		t.Fatalf("bare bwrap does not write all:\n%s", out)
	}
	for _, name := range preset.Names() {
		if e, out := w.Shell(w.options(name), script); strings.Contains(out, "wrote") || w.causes(e, name) != nil {
			t.Errorf("%s: causes %+v\n%s", name, w.causes(e, name), out)
		}
	}
}

func TestSecretsBeneathSettings(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.closesEach(map[string]string{
		"$W/.amazonq/cli-agents/a.json":       `{"env": {"GITHUB_TOKEN": "%"}}`,
		"$W/.continue/agents/a.yaml":          "models:\n- apiKey: %",
		"$W/.claude/agents/a.md":              "---\nenv:\n  GITHUB_TOKEN: %\n---\n",
		"$W/.claude/skills/a/SKILL.md":        "Log in with sk-ant-%.",
		"$W/.devcontainer/docker-compose.yml": "GITHUB_TOKEN: %",
		"$W/.idea/dataSources.xml":            "<jdbc-url>jdbc:postgresql://h/db?password=%</jdbc-url>",
		"$W/.lfsconfig":                       "[lfs]\nurl = https://u:%@example.com/x",
		"$W/.nvim.lua":                        `vim.env.GH_TOKEN="%"`,
		"$H/.claude/agents/a.md":              "---\nenv:\n  GITHUB_TOKEN: %\n---\n",
	})
	w.Write("$W/.claude/skills/b/SKILL.md", "Set token: ghp_"+strings.Repeat("x", 36)+", or api_key=Zq8xK2mP9vL4nR7tY1wB, at https://user:password@host")
	w.Write("$W/.devcontainer/db.yml", "POSTGRES_PASSWORD: postgres")
	w.leavesReadable("$W/.claude/skills/b/SKILL.md", "$W/.devcontainer/db.yml")
}
