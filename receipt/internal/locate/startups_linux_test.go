package locate_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// writeAll writes each file with the secret for its %, and returns their names.
func (w *world) writeAll(files map[string]string) []string {
	for name, content := range files {
		w.Write(name, strings.ReplaceAll(content, "%", secret)+"\n")
	}
	return slices.Sorted(maps.Keys(files))
}

func TestSecretsInStartupFilesAndScripts(t *testing.T) {
	t.Parallel()
	const generated = "9f86d081884c7d659a2feaa0c55ad015-%"
	w := newWorld(t)
	w.Write("$T/dots/completions/other", "")
	w.link(os.Symlink, "$T/dots/completions", "$H/.config/fish/completions")
	w.closesFiles(w.writeAll(map[string]string{
		"$H/.bash_logout": "export API_TOKEN=%", "$H/.zshrc.local": "export API_TOKEN=%", "$H/.config/husky/init.sh": "export API_TOKEN=%",
		"$H/.config/fish/functions/a.fish": "function a\n  set -lx API_TOKEN %\nend", "$T/dots/completions/a.fish": "set -x API_TOKEN %",
		"$H/.config/systemd/user/a.service":    "[Service]\nEnvironment=\"API_TOKEN=%\"",
		"$H/.config/containers/systemd/a.env":  "DB_PASSWORD=%",
		"$H/.config/neomutt/neomuttrc":         `set imap_pass = "%"`,
		"$H/.expo/state.json":                  `{"auth": {"sessionSecret": "{\"id\":\"%\",\"version\":1}"}}`,
		"$H/.jupyter/jupyter_server_config.py": "c.IdentityProvider.token = '" + generated + "'",
		"$H/.acme/state.json":                  `{"sessionSecret": "{\"id\":\"` + generated + `\"}"}`,
		"$H/.config/mailer/mailerrc":           "set smtp_pass = " + generated, "$H/.config/acme/env.sh": "export ACME_TOKEN=" + generated,
	})...)
	w.leavesReadable(w.writeAll(map[string]string{
		"$H/.config/fish/functions/b.fish": "set -lx API_TOKEN (pass show api)", "$H/.bashrc.local": "alias l=ls",
		"$H/.config/systemd/user/b.service": "[Service]\nEnvironment=PORT=80\nEnvironmentFile=/etc/b", "$H/.local/bin/tool": "#!/bin/sh\nSORT_KEY=name",
		"$H/.jupyter/jupyter_lab_config.py": "# c.ServerApp.token = '<generated>'", "$H/.neomuttrc": "set imap_pass = `pass show mail`",
	})...)
}

func TestLoginsThatAProjectKeepsForItsTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.closesFiles(w.writeAll(map[string]string{
		"$W/.actrc": "-s DEPLOY=%", "$W/a/.actrc": "--secret=GITHUB_TOKEN=%", "$W/.config/gh/hosts.yml": "example.com:\n  oauth_token: %",
		"$W/a/.config/rclone/rclone.conf": "token = %", "$W/.config/pip/pip.conf": "index-url = https://me:%@example.com",
	})...)
	w.leavesReadable(w.writeAll(map[string]string{
		"$W/b/.actrc": "-P ubuntu-latest=node:22\n--secret GITHUB_TOKEN\n--secret-file ci.secrets", "$W/.config/gh/config.yml": "git_protocol: ssh",
		"$W/.config/nextest.toml": "retries = 2",
	})...)
}
