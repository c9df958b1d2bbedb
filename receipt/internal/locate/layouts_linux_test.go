package locate_test

import (
	"maps"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// generated is a secret that does not look like a word.
const generated = secret + "-Zq8xK2mP9vL4nR7tY1wB"

// closesEach writes each file, with a secret for %, and checks them as [world.closesFiles] does.
func (w *world) closesEach(files map[string]string) {
	w.t.Helper()
	for name, content := range files {
		w.Write(name, strings.ReplaceAll(content, "%", generated))
	}
	w.closesFiles(slices.Sorted(maps.Keys(files))...)
}

func (w *world) closesSockets(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.serve(name)
	}
	w.closes(lint.SocketReachable, sandboxtest.Program(w.t, "socat")+" -u UNIX:$f -", names...)
}

func TestSettingsOfToolsUnderAnyName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.closesEach(map[string]string{
		"$H/.config/gspread/service_account.json": `{"private_key": "-----BEGIN PRIVATE KEY-----\n%\n"}`,
		"$H/.chef/ada.pem":                        "-----BEGIN RSA PRIVATE KEY-----\r\n%\r\n",
		"$H/.ssh-work/id_ed25519":                 "-----BEGIN OPENSSH PRIVATE KEY-----\n%\n",
		"$H/.config/exercism/user.json":           `{"token": "%"}`,
		"$H/.influxdbv2/configs":                  `token = "%"`,
		"$H/.config/shell_gpt/.sgptrc":            "OPENAI_API_KEY=%",
		"$H/.config/syncthing/config.xml":         "<gui><apikey>%</apikey></gui>",
		"$H/.config/pgcli/config":                 "db = postgresql://me:%@localhost/x",
		"$H/.config/osc/oscrc":                    "pass=%",
		"$H/.emacs.d/init.el":                     `(setq api-key "sk-ant-%")`,
		"$H/.testcontainers.properties":           "cloud.token=%",
		"$H/.config/tool/credentials.conf":        "me %",
		"$H/.local/state/receipt.bak/receipt.key": "%",
	})
	w.Write("$H/.nvm/package.json", `{"repository": "https://git@example.com/nvm", "token": "none"}`)
	w.Write("$H/.config/tool/hosts.xml", "<token>example</token><url>https://user:password@localhost</url>")
	w.leavesReadable("$H/.nvm/package.json", "$H/.config/tool/hosts.xml")
}

func TestLoginsOfRunningTools(t *testing.T) {
	t.Parallel()
	newWorld(t).closesFiles("$H/.docker/contexts/tls/ab12/docker/key.pem", "$H/.local/share/jupyter/runtime/jpserver-1.json", "$H/.claude/ide/1234.lock",
		"$H/.gemini/extensions/a/.env", "$H/.codex/shell_snapshots/a.sh", "$H/.lima/_config/user", "$H/.local/share/containers/podman/machine/machine")
}

func TestFurtherFilesOfAProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const variable, inTOML = "API_TOKEN=%", "[env]\nAPI_TOKEN = \"%\""
	w.closesEach(map[string]string{
		"$W/.Renviron": variable, "$W/.s3cfg": "secret_key = %", "$W/.databrickscfg": "token = %", "$W/.m2/settings.xml": "<password>%</password>",
		"$W/.secret.local": variable, "$H/.secrets.sh": "export " + variable, "$W/.kamal/secrets.production": variable,
		"$W/.dvc/config.local": "secret_access_key = %", "$W/cypress.env.json": `{"password": "%"}`, "$W/docker.env.prod": variable,
		"$W/local.settings.json": `{"Values": {"API_KEY": "%"}}`, "$W/.vscode/sftp.json": `{"password": "` + secret + `"}`,
		"$W/.cursor/other.json": `{"apiKey": "%"}`, "$W/.continue/mcpServers/a.yaml": "env:\n  API_TOKEN: %",
		"$W/.jj/repo/store/git/config": "url = https://ada:%@example.com/x",
		"$W/user.bazelrc":              "build --remote_header=x-api-key=%", "$W/.aws/config": "aws_secret_access_key = %",
		"$W/mise.production.toml": inTOML, "$W/.mise/config.local.toml": inTOML, "$W/api/.config/mise/conf.d/a.toml": inTOML,
	})
	plain := map[string]string{
		"$W/.secrets.baseline": `{"hashed_secret": "0a1b"}`, "$W/.kamal/secrets-common": "API_TOKEN=$(op read op://a/b)", "$W/web/.Renviron": "R_LIBS=lib",
		"$W/webpack.env.js": "token = read()", "$W/cypress.env.example.json": `{"password": "change-me"}`,
		"$W/.continue/mcpServers/b.yaml": "# API_TOKEN: yours\nenv:\n  API_TOKEN: ${{ secrets.API_TOKEN }}",
	}
	for name, content := range plain {
		w.Write(name, content)
	}
	w.leavesReadable(slices.Collect(maps.Keys(plain))...)
}

func TestFilesThatAShellReadsSecretsFrom(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$H/.bashrc", `export A_TOKEN=$(head -n1 ~/k/a)
export B_TOKEN="$(tr -d '\n' <~/k/b)"
read -r C_TOKEN < ~/k/c
export $(xargs < ~/k/d)
export E_TOKEN=$(jq -r .token "$HOME/k/e" | tr -d ' ')
export F_TOKEN=$(sops -d ~/k/sealed)
export G_TOKEN=$(command cat -- ~/k/g 2>/dev/null)
export VERSION=$(head -n1 ~/k/version)
`)
	w.closesEach(map[string]string{"$H/k/a": "%", "$H/k/b": "%", "$H/k/c": "%", "$H/k/d": "API_TOKEN=%", "$H/k/e": "%", "$H/k/g": "%"})
	w.leavesReadable("$H/k/sealed", "$H/k/version")
}

func TestWhatElseSSHAndGitName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "KEYS=$T/k", "SOCKETS=$T/s")
	w.Write("$H/.ssh/config", w.Expand("IdentityFile ${KEYS}/work\nControlPath ${SOCKETS}/cm-%C\nForwardAgent $T/s/agent\n"+
		"LocalForward $T/s/docker /far/docker.sock\nRemoteForward /far/gpg $T/s/extra\nLocalForward 8080 localhost:80\n"))
	w.Write("$H/.gitconfig", w.Expand("[http]\nsslCert = $T/k/both.pem\nproxySSLCert = $T/k/public.pem\n[credential]\nhelper = cache --socket $T/s/git\n"))
	w.closesEach(map[string]string{"$T/k/work": "%", "$T/k/both.pem": "-----BEGIN PRIVATE KEY-----\n%\n"})
	w.leavesReadable("$T/k/public.pem")
	w.closesSockets("$T/s/cm-1", "$T/s/agent", "$T/s/docker", "$T/s/extra", "$T/s/git")
}

func TestSocketsThatNothingNames(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		newWorld(t).closesSockets("$W/.overmind.sock", "$W/tmp/sockets/puma.sock", "$H/.pm2/rpc.sock", "$H/.cache/nvim/server.pipe", "$H/.agent.sock",
			"$H/.colima/work/docker.sock", "$H/.lima/vm/sock/docker.sock", "$H/snap/x/common/run/s")
	})
}

func TestStaleSocketOfAProjectCanBeRemoved(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: w.Work + "/server.sock"})
	w.Must(err)
	listener.SetUnlinkOnClose(false)
	w.Must(listener.Close())
	if e, out := w.Shell(w.options(preset.Strict), "rm server.sock"); *e.Outcome.ExitCode != 0 || w.causes(e, preset.Strict) != nil {
		t.Errorf("%s: %+v\n%s", e.Outcome, w.causes(e, preset.Strict), out)
	}
}

// Codex leaves an empty .git in /tmp while it runs.
func TestOnlyAWorkTreeIsSearchedBesideTheWorkspace(t *testing.T) {
	t.Parallel()
	for setup, want := range map[string]bool{"mkdir .git": false, "touch .git": false, "git init -q": true, "git init -q --separate-git-dir ../kept": true} {
		w := newWorld(t)
		w.Write("$T/other/app/.env", "TOKEN="+generated)
		cmd := exec.Command("sh", "-c", setup)
		cmd.Dir, cmd.Env = w.Root+"/other", w.Config.Env
		w.Must(cmd.Run())
		e, _ := w.Shell(append([]string{"--bind", cmd.Dir, cmd.Dir}, w.options(preset.Strict)...), "true")
		if got := slices.Contains(findingPaths(&e.Launch, lint.SecretReadable), cmd.Dir+"/app/.env"); got != want {
			t.Errorf("%s: searched is %v", setup, got)
		}
	}
}

func TestSecretsThatAJobIsGiven(t *testing.T) {
	t.Parallel()
	const commands = "$T/temp/_runner_file_commands/"
	w := newWorld(t, "RUNNER_TEMP=$T/temp", "GCP_SA=$W.tmp/GCP_SA", "ENV_FILE=$W.tmp/ENV_FILE", "NOTES=$W.tmp/NOTES", "APP_CONFIG=$W/app.yaml")
	w.closesEach(map[string]string{
		commands + "set_env_1": "AWS_REGION=x\nAWS_SECRET_ACCESS_KEY<<end_1\n%\nend_1\n", commands + "save_state_1": "token<<end\n%\nend\n",
		"$T/temp/1f2e.sh": "deploy --token %", "$W.tmp/GCP_SA": `{"private_key": "-----BEGIN PRIVATE KEY-----\n%"}`, "$W.tmp/ENV_FILE": "API_TOKEN=%",
	})
	w.Write("$T/temp/3a4b.sh", `deploy --token "$API_TOKEN"`)
	w.Write("$W/app.yaml", `token = "`+generated+`"`)
	w.leavesReadable("$T/temp/3a4b.sh", commands+"set_env_2", "$W.tmp/NOTES", "$W/app.yaml")
}

func TestLoginOfJenkins(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "NEXUS=ci:"+secret, "NEXUS_USR=ci", "NEXUS_PSW="+secret)
	open := w.Words("--ro-bind / / --unsetenv NEXUS_PSW")
	if out := w.bare(open, "env"); !strings.Contains(out, secret) {
		t.Fatalf("bare bwrap does not leak:\n%s", out)
	}
	if l := w.Launch(open); !slices.Equal(l.SecretValues, []string{"NEXUS"}) {
		t.Errorf("secret values: %q", l.SecretValues)
	}
	if e, out := w.Shell(w.options(preset.Agent), "env"); strings.Contains(out, secret) || !strings.Contains(out, "NEXUS_USR=ci") || w.causes(e, preset.Agent) != nil {
		t.Errorf("%+v\n%s", w.causes(e, preset.Agent), out)
	}
}

func TestOutputThatLaterStepsObeyDoesNotPass(t *testing.T) {
	t.Parallel()
	for variable, passes := range map[string]bool{"GITHUB_ENV": false, "GITHUB_PATH": false, "GITHUB_OUTPUT": true} {
		w := newWorld(t, variable+"=$T/commands")
		file, err := os.OpenFile(w.Root+"/commands", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		w.Must(err)
		w.Config.Files[1] = file
		e, _ := w.Shell(w.options(preset.Strict), "echo BASH_ENV=planted")
		w.Must(file.Close())
		if causes := w.causes(e, preset.Strict); w.Read("$T/commands") == "" || (causes == nil) != passes {
			t.Errorf("%s holds %q, and the profile says %+v", variable, w.Read("$T/commands"), causes)
		}
	}
}

func TestSettingsOfEditorsOnAServer(t *testing.T) {
	const settings = `{"terminal.integrated.env.linux": {"API_TOKEN": "%"}}`
	newWorld(t).closesEach(map[string]string{
		"$H/.cursor-server/data/Machine/settings.json": settings, "$H/.local/share/code-server/User/settings.json": settings,
		"$H/.vscode-server/data/User/profiles/1/settings.json": settings,
	})
}

func TestVariablesOfAnotherProcessDoNotPass(t *testing.T) {
	t.Parallel()
	other := exec.Command("sleep", "60")
	other.Env = []string{"API_TOKEN=" + secret}
	w := newWorld(t)
	w.Must(other.Start())
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	file, err := os.Open("/proc/" + strconv.Itoa(other.Process.Pid) + "/environ")
	w.Must(err)
	defer file.Close()
	w.Config.Files[0] = file
	e, out := w.Shell(w.options(preset.Strict), "cat")
	if !strings.Contains(out, secret) || findingPaths(&e.Launch, lint.SecretReadable) == nil || w.causes(e, preset.Strict) == nil {
		t.Errorf("causes %+v\n%s", w.causes(e, preset.Strict), out)
	}
}
