package locate_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

const privateKey = "-----BEGIN EC PRIVATE" + " KEY-----\n" + secret + "\n"

func TestStoreThatComesByADescriptor(t *testing.T) {
	const system = "--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 "
	for _, c := range []struct {
		name            string
		fd              int
		options, script string
	}{
		{"$H/.config/acme/token", 0, "", "cat"}, {"$H/.zshrc.local", 3, "", "cat <&3"}, {"$H/.credentials/npm", 3, "--ro-bind-data 3 /k", "cat /k"},
		{"$W/web/sub/.env", 0, "", "cat"}, {"$W/api/.env", 0, "", "cat"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Repository()
			w.Write(c.name, export)
			w.Write("$W/web/a", "")
			w.Config.Dir = w.Work + "/web"
			open := func() *os.File {
				file, err := os.Open(w.Expand(c.name))
				w.Must(err)
				t.Cleanup(func() { _ = file.Close() })
				return file
			}
			options := w.Words(system + c.options)
			bare := exec.Command(sandboxtest.Program(t, "bwrap"), append(options, "sh", "-c", c.script)...)
			bare.Stdin, bare.ExtraFiles = open(), []*os.File{open()}
			if out, _ := bare.CombinedOutput(); string(out) != export {
				t.Fatalf("no leak: %s", out)
			}
			w.Config.Files = map[int]*os.File{c.fd: open()}
			e, _ := w.Shell(options, c.script)
			if found := findingPaths(&e.Launch, lint.SecretReadable); len(found) != 1 || !strings.HasPrefix(w.Expand(c.name), found[0]) {
				t.Errorf("readable: %q", found)
			}
		})
	}
}

func TestVariablesWhereverTheyStand(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Repository()
	w.writeAll(map[string]string{
		"$H/.bashrc": `alias a='export KUBECONFIG=~/1' b="KUBECONFIG=\"$HOME/2\" kubectl" c='HOME=/tmp c'
function d { D=~; export KUBECONFIG=$D/3; }
e () { env -i KUBECONFIG=$HOME/4 kubectl; }
KUBECONFIG+=":$HOME/5"
f(){ . ~/6; }
alias g='source ~/7' h='cd ~/work && source 8' i='cd ` + w.Work + ` && . .venv/bin/activate'
j() ( export NETRC=~/9; curl )
k=$(NETRC=~/10 curl)
sh -c 'NETRC=~/11 curl'
export "NETRC=$HOME/12" PGPASSFILE=~/1\ 3`,
		"$H/.zshrc.local": "alias a='KUBECONFIG=~/14 kubectl'", "$H/.config/fish/config.fish": "abbr -a k 'set -gx KUBECONFIG ~/15'",
		"$W/.venv/bin/activate": "true\n",
		"$W/a/.env":             "\ufeffKUBECONFIG=./My key (1).json # dev\r\nKEYS=my keys\r\nNETRC: b\r\nPGPASSFILE=`c`\r\n", "$W/a/.env.local": "KUBECONFIG=${KEYS}/d",
		"$W/b/config/.env": "KUBECONFIG=config/a\nNETRC=b/b\nJWT_PRIVATE_KEY=file://d\nFIREBASE_CREDENTIALS=e.json",
		"$W/c/.env":        "\xff\xfeN\x00E\x00T\x00R\x00C\x00=\x00a\x00", "$W/d/cypress.env.json": `{"KUBECONFIG": "a"}`,
		"$W/e/.env": "PUBSUB_KEY_FILE=a\nTOKEN_FILE_PATH=b\nPASSWORD_ADMIN_FILE=c\nKEY_FOR_CI=./d\nCREDENTIALS_JSON=./e\nDATABASE_URL_FILE=f",
	})
	w.Write("$W/b/config/.env.local", "JWT_SECRET_KEY=%kernel.project_dir%/c")
	w.withToken("$H/6", "$H/7", "$H/work/8")
	w.writeAll(map[string]string{"$W/b/config/e.json": login, "$W/e/c": generated, "$W/e/d": privateKey})
	w.closesFiles(strings.Fields(`$H/1 $H/2 $H/3 $H/4 $H/5 $H/6 $H/7 $H/work/8 $H/9 $H/10 $H/11 $H/12 $H/14 $H/15 $W/a/b $W/a/c $W/c/a $W/d/a
		$W/b/config/a $W/b/b $W/b/config/c $W/b/config/d $W/b/config/e.json $W/e/a $W/e/b $W/e/c $W/e/d $W/e/e $W/e/f`)...)
	w.writeAll(map[string]string{"$H/1 3": secret, "$W/a/My key (1).json": secret, "$W/a/my keys/d": secret})
	const script = `cat $H/1\ 3 a/My* a/my*/d; rm .venv/bin/activate && echo removed`
	if out := w.bare(w.Words("--ro-bind / /"), script); strings.Count(out, secret) != 3 {
		t.Fatalf("no leak: %s", out)
	}
	if _, out := w.Shell(w.options(preset.Agent), script); strings.Contains(out, secret) || !strings.HasSuffix(out, "removed\n") {
		t.Error(out)
	}
}

func TestKeysByTheirContent(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "KUBE_CONFIG=$T/given")
	kube := "client-key-data: " + base64.StdEncoding.EncodeToString([]byte(privateKey)) + "\n# " + secret
	w.closesEach(map[string]string{
		"$H/.k3d/kubeconfig-dev.yaml": kube, "$H/.k0s/kubeconfig": kube, "$T/given": kube,
		"$W/.credentials/gcp.json": login, "$W/.secret/gcp.json": login, "$W/.ssh/deploy_key": privateKey, "$W/.gnupg/private-keys-v1.d/AB.key": secret,
		"$W/.aws/sso/cache/a.json": login, "$W/.config/gcloud/legacy_credentials/a/adc.json": login,
		"$H/.gitconfig": "[http]\nproxy = ada:" + secret + "@proxy.example\n",
	})
}

func TestWhatIsOnlyAboutASecretStaysReadable(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.writeAll(map[string]string{
		"$W/.env": "PASSWORD_RESET_TEMPLATE=t/reset.html\nPASSWORD_POLICY_FILE=policy.yml\nJWT_CERT_PATH=jwt.crt\nFIRST_PASS_SCRIPT=./first.py\n" +
			"DATABASE_URL=file:./dev.db\nCACHE_KEY_FILE=go.sum\nLOOKUP_KEY=package.json\n",
		"$W/jwt.crt":     base64.StdEncoding.EncodeToString([]byte("-----BEGIN CERTIFICATE-----\n"))[:12] + "\nMIIB\n",
		"$W/.envrc":      "export OPENAI_API_KEY=\"op://Private/OpenAI/credential\" GOOGLE_APPLICATION_CREDENTIALS=./sa.json\nPASSWORD_HINT=$(cat hint)\n",
		"$W/tools/.env":  "GH_CONFIG_DIR=config\n",
		"$H/.bashrc":     "export MCFLY_KEY_SCHEME=vim SSH_KEY=id_ed25519\n",
		"$W/.ssh/config": "Host a\n", "$W/tools/config/a": "a",
	})
	w.leavesReadable(strings.Fields(`$W/t/reset.html $W/policy.yml $W/jwt.crt $W/first.py $W/dev.db $W/go.sum $W/package.json $W/.envrc $W/hint $H/.bashrc
		$W/.ssh/config $W/.aws/task.json $W/config/a`)...)
}

func TestListenerInAToolsDirectoryThatLiesElsewhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "XDG_DATA_HOME=$T/data")
	w.link(os.Symlink, "$T/cache", "$H/.cache")
	w.link(os.Symlink, "$T/tool", "$H/.config/tool")
	w.link(os.Symlink, "$T/run", "$H/.other/run")
	w.Write("$W/.envrc", w.Expand("export CARGO_HOME=$T/cargo"))
	w.closesSockets("$T/cache/t/run/a", "$T/data/t/run/a", "$T/tool/run/a", "$T/run/a", "$T/cargo/run/a")
}

func TestKeyThatAFileComesToNameDuringTheRun(t *testing.T) {
	for _, c := range []struct{ name, ahead, content string }{
		{"$H/.ssh/config", "Host a", "IdentityFile ~/key"}, {"$H/.kube/other", "", "client-key: ../key"}, {"$W/.envrc", "A=1", "export NETRC=~/key"},
		{"$W/web/.env", "A=1", "NETRC=~/key"}, {"$W/web/.env.local", "", "NETRC=~/key"}, {"$W/loaded", export, "export NETRC=~/key"},
		{"$W/.vscode/settings.json", "{}", `{"env": {"NETRC": "~/key"}}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, bare := range []bool{true, false} {
				w := newWorld(t)
				w.writeAll(map[string]string{"$H/key": secret, "$H/.kube/config": "a", "$W/web/.envrc": "source ../loaded"})
				if c.ahead != "" {
					w.Write(c.name, c.ahead)
				}
				e, out := w.during(bare, w.options(preset.Agent), func() { w.Write(c.name, c.content) }, "cat $H/key")
				if !strings.Contains(out, secret) {
					t.Fatalf("no leak: %s", out)
				}
				if !bare && (len(e.FoundLater) != 1 || e.FoundLater[0].Path != w.Expand("$H/key") || w.causes(e, preset.Agent) == nil) {
					t.Errorf("found %+v, causes %+v", e.FoundLater, w.causes(e, preset.Agent))
				}
			}
		})
	}
}
