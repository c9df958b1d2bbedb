package locate_test

import (
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
)

const issued = `{"API_TOKEN": "ghp_` + `Zq8Lm3Xv7Tb2Nk9Rw4Yc6Hd1Fs5Gj0PaUe3K", "a": "` + secret + `"}`

func (w *world) closesIssued(names ...string) {
	for _, name := range names {
		w.Write(name, issued)
	}
	w.closesFiles(names...)
}

func TestSettingsInAnAgentsWorktree(t *testing.T) {
	t.Parallel()
	newWorld(t).closesIssued("$W/.claude/worktrees/a/.mcp.json", "$W/.claude/worktrees/a/.claude/settings.local.json")
}

func TestTokenOfACheckout(t *testing.T) {
	t.Parallel()
	const name = "$H/temp/git-credentials-1.config"
	w := newWorld(t, "RUNNER_TEMP=$H/temp")
	w.Write(name, "[http]\n\textraheader = AUTHORIZATION: basic "+secret+"\n")
	w.closesFiles(name)
}

func TestListenerThatStartsLate(t *testing.T) {
	t.Parallel()
	const name = "$H/.acme/run/api.sock"
	w := newWorld(t)
	w.Write("$H/.acme/run/other", "")
	e, _ := w.during(false, w.options(preset.Agent), func() { w.serve(name) }, "true")
	if len(e.FoundLater) != 1 || e.FoundLater[0].Path != w.Expand(name) {
		t.Errorf("found %+v", e.FoundLater)
	}
}

func TestNewSettingsAreThoseOfTheWalk(t *testing.T) {
	t.Parallel()
	names := []string{"$W/mise.dev.local.toml", "$W/.mise/config.local.toml", "$W/.config/mise/conf.d/a.toml", "$W/.kilo/mcp.json", "$W/.hg/hgrc"}
	w := newWorld(t)
	for _, name := range names {
		w.Write(name+".txt", "")
	}
	e, out := w.during(false, w.options(preset.Strict), func() {
		for _, name := range names {
			w.Write(name, issued)
		}
	}, "cat "+strings.Join(names, " "))
	if strings.Count(out, secret) != len(names) || len(e.FoundLater) != len(names) {
		t.Errorf("found %+v\n%s", e.FoundLater, out)
	}
}

func TestCopiesInAProject(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$W/composer.json", "{}")
	w.closesIssued(strings.Fields(`$W/.mcp.json~ $W/.opencode.json.swp $W/.kube/config.bak $W/.docker/config.json.bak $W/.bundle/config.bak
		$W/auth.json.bak $W/.npmrc-bak $W/prod.env.20240101 $W/.pgpass_old $W/schema-registry.env $W/ts.env $W/.kube/prod.yaml`)...)
}

func TestStoresAboveAProjectAndItsKubeconfigsKey(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$W/.kube/config", "client-key: ../certs/admin\n")
	w.closesIssued("$W/certs/admin")
	w = newWorld(t)
	w.Work = w.Expand("$H/work/app")
	w.Config.Dir = w.Work
	w.Write("$H/work/app/a", "")
	w.closesIssued("$H/work/.kube/config", "$H/work/.aws/credentials", "$H/work/.ssh/id_ed25519")
}

func TestReadsWithinAValue(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$H/.bashrc", `export B_TOKEN="${B_TOKEN:-$(cat ~/k/1)}"
export DATABASE_URL="postgres://ada:$(cat ~/k/2)@db/app"
export AUTH_HEADER="Bearer $(cat ~/k/3)"
export C_TOKEN=$(/bin/cat ~/k/4)
while IFS= read -r line; do export "$line"; done < ~/k/5
export $(cat ~/k/6 ~/k/7 | xargs)
`)
	w.closesIssued("$H/k/1", "$H/k/2", "$H/k/3", "$H/k/4", "$H/k/5", "$H/k/6", "$H/k/7")
}

func TestWhatOnlySpeaksOfSecretsStaysReadable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("$W/.env", "AUTH_CONFIG_PATH=config/auth.yaml\nJWT_PUBLIC_KEY_PATH=public.key\n")
	w.leavesReadable(w.writeAll(map[string]string{
		"$W/mise.toml": "[env]\nAPI_KEY = { required = true }\n", "$W/config/auth.yaml": "provider: oidc\n", "$W/public.key": "-----BEGIN PUBLIC KEY-----\n",
		"$H/.bashrc": `export DATABASE_URL=postgres://localhost/dev AWS_VAULT_PASS_PREFIX=aws-vault
export CARGO_REGISTRY_GLOBAL_CREDENTIAL_PROVIDERS="cargo:token cargo:libsecret"`,
	})...)
}
