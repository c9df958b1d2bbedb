package locate_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestSecretsHoweverTheyAreSpelled(t *testing.T) {
	w := newWorld(t)
	files := map[string]string{
		"$H/.bashrc":                     "export AWS_SECRET_ACCESS_KEY=/q8Zr3LmX0vT7bN2kWp5YcH9d+@",
		"$H/.bash_aliases":               "alias db='MYSQL_PWD=@ mysql'",
		"$H/.config/fish/fish_variables": `SETUVAR --export PIP_INDEX_URL:https\x3a//ada\x3a@\x40pypi\x2eexample`,
		"$H/.codex/config.toml":          `env = { MYSQL_HOST = "db", MYSQL_PASS = "@" }`,
		"$H/.config/mise/config.toml":    `API_TOKEN = { value = "@", redact = true }`,
		"$W/.envrc":                      "export SECRET_KEY='$x@'",
		"$W/.mcp.json":                   `{"args":["run","-e","MYSQL_PASS=@","img"]}`,
		"$W/.claude/settings.local.json": `{"permissions":{"allow":["Bash(STRIPE_KEY=@ npm test)"]}}`,
	}
	for name, content := range files {
		w.Write(name, strings.ReplaceAll(content, "@", secret))
	}
	w.closesFiles(slices.Sorted(maps.Keys(files))...)
}
