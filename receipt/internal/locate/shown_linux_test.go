package locate_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

const (
	login  = `{"token": "` + token + `"}`
	export = "export GITLAB_TOKEN=" + token + "\n"
)

// closesWith is [world.closesFiles] for strict and dev with the adjustments c, which show all of files.
func (w *world) closesWith(c preset.Config, files map[string]string) {
	w.t.Helper()
	for name, content := range files {
		w.Write(name, content)
	}
	script := "cat " + strings.Join(slices.Sorted(maps.Keys(files)), " ")
	open := "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --bind $W $W"
	for _, list := range [][]string{c.ReadOnly, c.Writable} {
		for i, name := range list {
			open, list[i] = open+" --ro-bind "+name+" "+name, w.Expand(name)
		}
	}
	if out := w.bare(w.Words(open), script); strings.Count(out, secret) != len(files) {
		w.t.Fatalf("bare bwrap does not leak all %d:\n%s", len(files), out)
	}
	for _, name := range []string{preset.Strict, preset.Dev} {
		options, err := w.Preset(run.PlanPreset, name, c)
		w.Must(err)
		e, out := w.Shell(options, strings.Replace(script, "cat", "grep -s "+secret[5:], 1))
		if out != "" || e.FoundLater != nil || findingPaths(&e.Launch, "secret-readable") != nil {
			w.t.Errorf("%s: later %v, readable %q\n%s", name, e.FoundLater, findingPaths(&e.Launch, "secret-readable"), out)
		}
	}
}

func TestHomeThatLinksIntoWhatIsShown(t *testing.T) {
	for link, c := range map[string]struct{ target, file, content string }{
		".config/acme":                   {"$W/a", "/credentials.json", secret},
		".config":                        {"$W/a", "/acme/config.toml", login},
		".local/share/acme":              {"$W/a", "/auth.json", secret},
		".config/acme/credentials.json":  {"$W/acme/a", "", secret},
		".tmux.conf":                     {"$W/a", "", "set-environment -g A " + token},
		".zshrc.local":                   {"$W/a", "", export},
		".config/fish":                   {"$W/a", "/functions/a.fish", "set -gx A_TOKEN " + secret},
		".config/systemd/user/a.service": {"$W/a", "", "Environment=A_TOKEN=" + secret},
		".acme":                          {"$T/shown/a", "/token", secret},
		".other":                         {"$T/shown/a", "/secrets/b", secret},
	} {
		t.Run(link, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Write("$T/shown/other", "")
			w.link(os.Symlink, c.target, "$H/"+link)
			w.closesWith(preset.Config{ReadOnly: []string{"$T/shown"}}, map[string]string{c.target + c.file: c.content})
		})
	}
}

func TestPartOfAHomeThatIsShown(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "RUNNER_TEMP=$T/job", "XDG_DATA_HOME=$T/data", "CARGO_HOME=$T/cargo")
	w.Write("$H/.config/Slack/Local State", "{}")
	w.closesWith(preset.Config{
		ReadOnly: []string{"$H/.config", "$H/.local/bin", "$H/.virtualenvs/a", "$H/snap/a/1", "$T/job/_runner_file_commands", "$T/cargo"},
		Writable: []string{"$H/.acme", "$T/data/acme"},
	}, map[string]string{
		"$H/.config/acme/credentials.json": secret, "$H/.config/Slack/Cookies": secret, "$H/.config/fish/functions/a.fish": export,
		"$H/.local/bin/deploy": "#!/bin/sh\n" + export, "$H/.virtualenvs/a/bin/activate": export, "$H/snap/a/1/.config/a/token": secret,
		"$H/.acme/auth.json": secret, "$T/data/acme/auth.json": secret, "$T/job/_runner_file_commands/set_env_1": export, "$T/cargo/api-token": secret,
	})
}

func TestPartOfTheRepositoryThatIsShown(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Repository()
	w.Write("$W/api/.env", secret)
	w.Write("$W/web/a", "")
	w.Config.Dir = w.Work + "/web"
	if out := w.bare(w.Words("--ro-bind / /"), "cat $W/api/.env"); out != secret {
		t.Fatalf("no leak: %s", out)
	}
	options, err := w.Preset(run.PlanPreset, preset.Strict, preset.Config{ReadOnly: []string{"../api"}})
	w.Must(err)
	if _, out := w.Shell(options, "ls -A ../api; cat ../api/.env"); !strings.HasPrefix(out, ".env\n") || strings.Contains(out, secret) {
		t.Error(out)
	}
}

func TestHomeThatIsNotShownIsNotSearched(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$H/.config/acme/credentials.json", secret)
	w.Write("$H/.cache/acme/token", secret)
	w.Write("$T/elsewhere/rc", "")
	w.link(os.Symlink, "$T/elsewhere/rc", "$H/.vimrc")
	for _, name := range []string{preset.Strict, preset.Dev} {
		for _, found := range w.Launch(w.options(name)).Located {
			if strings.Contains(found.Path, "/acme/") {
				t.Errorf("%s locates %s", name, found.Path)
			}
		}
	}
}

func TestLoginInAPartOfTheHomeOrWhereAProjectPoints(t *testing.T) {
	for _, name := range []string{"$H/.config/acme/auth.json", "$T/kube/work"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Write("$H/.config/other", "")
			w.Write("$T/kube/other", "")
			w.Write("$W/.envrc", w.Expand("export KUBECONFIG=$T/kube/work"))
			options, err := w.Preset(run.PlanPreset, preset.Strict, preset.Config{ReadOnly: []string{w.Expand("$H/.config"), w.Expand("$T/kube")}})
			w.Must(err)
			e, out := w.during(false, options, func() { w.Write(name, secret) }, "cat "+name)
			if out != secret || len(e.FoundLater) != 1 || e.FoundLater[0].Path != w.Expand(name) {
				t.Errorf("found %+v\n%s", e.FoundLater, out)
			}
		})
	}
}

func TestEntriesCountAsWhatTheyLeadTo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "SCREENDIR=$T/screens")
	w.Write("$H/.npmrc", "\n")
	w.Write("$T/6/pyvenv.cfg", "\n")
	w.Write("$T/1/work", secret)
	for link, target := range map[string]string{
		"$H/.config/zsh/secrets": "$T/1", "$H/.acme/1.0": "$T/2", "$H/.npmrc-work": "$T/3", "$W/.envs/.production": "$T/4", "$W/.streamlit": "$W/5",
		"$W/.venv": "$T/6", "$H/.virtualenvs/a": "$T/7", "$H/.var/app/a": "$T/8", "$H/.config/fish/a": "$T/9", "$T/9/b": "$T/10",
		"$H/.acme/acme": "$H/.acme", "$T/2/acme": "$H/.acme",
		"$H/.a.sock": "$T/s/1", "$H/.acme/b": "$T/s/2", "$T/screens/c": "$T/s/3", "$W/db.sock": "$T/s/4",
	} {
		w.link(os.Symlink, target, link)
	}
	w.closesFiles(append(w.withToken("$T/6/bin/activate", "$T/7/bin/activate", "$T/10/c.fish"),
		"$H/.config/zsh/secrets/work", "$T/2/credentials", "$T/3", "$T/4/.django", "$W/5/secrets.toml", "$T/8/config/a/token")...)
	w.closesSockets("$T/s/1", "$T/s/2", "$T/s/3", "$T/s/4")
}
