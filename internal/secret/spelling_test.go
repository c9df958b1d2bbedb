package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/secret"
)

const (
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	generated    = "q8Zr3LmX0vT7bN2kWp5YcH9dF4sJ6aEu"
)

var judges = map[string]func(string) bool{
	"shell": secret.InShell, "commands": secret.InCommands, "settings": secret.InSettings, "tool": secret.HoldsLogin, "variable": secret.Sure,
}

func asIs(s string) string { return s }

func singleQuoted(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func inJSON(s string) string {
	quoted, _ := json.Marshal(s)
	return strings.ReplaceAll(string(quoted), "/", `\/`)
}

// escaped spells each sign by format.
func escaped(format string) func(string) string {
	return func(s string) (out string) {
		for _, r := range s {
			if strings.ContainsRune(alphanumeric, r) {
				out += string(r)
			} else {
				out += fmt.Sprintf(format, r)
			}
		}
		return out
	}
}

func TestGeneratedSecretsAreFoundWhateverTheyBeginWith(t *testing.T) {
	t.Parallel()
	const draws = 12
	random := rand.New(rand.NewPCG(1, 2))
	var values []string
	for _, alphabet := range []string{
		alphanumeric + "+/", alphanumeric + "-_", "0123456789abcdef", alphanumeric + "!@#$%^&*", alphanumeric + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
	} {
		for _, first := range strings.TrimPrefix(alphabet, alphanumeric) + "01" {
			for range draws {
				value := string(first)
				for range 19 + random.IntN(25) {
					value += string(alphabet[random.IntN(len(alphabet))])
				}
				values = append(values, value)
			}
		}
	}
	for _, c := range []struct {
		judges, form string
		quote        func(string) string
	}{
		{"shell commands settings tool", "export SECRET_KEY=%s\n", singleQuoted},
		{"shell", "export SECRET_KEY=%s\n", escaped(`\%c`)},
		{"shell", "export SECRET_KEY=$'%s'\n", escaped(`\x%02x`)},
		{"shell", "set -gx SECRET_KEY %s\n", singleQuoted},
		{"shell", "SETUVAR --export SECRET_KEY:%s\n", escaped(`\x%02x`)},
		{"shell commands variable", "db() { env MYSQL_PWD=%s mysql; }", singleQuoted},
		{"commands settings tool variable", `{"env":{"DD_APP_KEY":%s}}`, inJSON},
		{"commands settings tool variable", `{"password": %s}`, inJSON},
		{"commands tool variable", `["--token", %s]`, inJSON},
		{"commands settings tool", "API_TOKEN = { value = %s, redact = true }", inJSON},
		{"commands settings tool", `<env name="DB_PASS" value="%s" />`, html.EscapeString},
		{"settings tool", "<password>%s</password>", html.EscapeString},
		{"settings tool variable", "password=%s", asIs},
		{"commands settings", "DB_PASS: %s\n", asIs},
	} {
		for name := range strings.FieldsSeq(c.judges) {
			var missed []string
			for _, value := range values {
				if text := fmt.Sprintf(c.form, c.quote(value)); !judges[name](text) {
					missed = append(missed, text)
				}
			}
			// A few have all the shape of something else. An unlisted tool's must also look generated.
			allowed := len(values) / 100
			if name == "tool" {
				allowed = len(values) / 20
			}
			if len(missed) > allowed {
				t.Errorf("%s misses %d of %d, such as\n%s", name, len(missed), len(values), strings.Join(missed[:min(len(missed), 5)], "\n"))
			}
		}
	}
}

// positions are where a variable N is given a value V.
var positions = []string{
	"N=V", `export A=b N="V"`, "alias db='N=V mysql'", `alias db="N=\"V\" mysql"`, "db() { env -i N=V db; }", "sudo N=V db", "[ -n x ] && N=V db up",
	"export A=b \\\n  N=V", `: "${N:=V}"`, `db "${N:-V}"`, "N=${OTHER-V}", "docker run -eN=V img", "docker run --env=N=V img", `export "N=V"`, "export\tN=V",
	`env = { A = "b", N = "V" }`, `env = {"N"='V'}`, `env.N = "V"`, `N = { value = "V", redact = true }`, `N = {redact=true,value="V"}`,
	"[env.N]\nvalue = \"V\"", `N = """V"""`, `{"args":["-e","N=V","img"]}`, `{"allow":["Bash(N=V npm test)"]}`, `{"a":1,"N" : "V"}`, `{N: 'V'}`,
	`{"name": "N", "value": "V"}`, "- name: N\n  value: V", "- N=V", `<env name="N" value="V"/>`, `<env name='N' value='V'/>`,
	`<a b="{&quot;N&quot;: &quot;V&quot;}"/>`, `"{\"N\":\"V\"}"`, `"cd a\nN=V db up"`, `"N\u003dV"`, `vim.env.N = "V"`, `os.environ["N"] = "V"`, `$env:N = "V"`,
	`Environment="A=b" "N=V"`, "N := \"V\"", "N=V\r\n", "\ufeffN=V",
}

func placed(position, name, value string) string {
	return strings.NewReplacer("N", name, "V", value).Replace(position)
}

func TestAVariableIsFoundWhereverItStands(t *testing.T) {
	t.Parallel()
	for _, position := range positions {
		for judge, finds := range judges {
			for _, name := range []string{"MYSQL_PASS", "DD_APP_KEY", "TF_VAR_db_pass"} {
				for _, value := range []string{generated, "/" + generated + "+k", "-" + generated, "9f86d081884c7d659a2feaa0c55ad015", "hunter2"} {
					if text := placed(position, name, value); !finds(text) && (judge != "tool" || value != "hunter2" && !strings.Contains(position, "${")) {
						t.Errorf("%s misses %s", judge, text)
					}
				}
			}
			if judge == "settings" {
				continue // There a name's ending is enough.
			}
			for _, pair := range [][2]string{
				{"DD_APP_KEY", ""}, {"DD_APP_KEY", "$OTHER_KEY"}, {"DD_APP_KEY", "${OTHER}"}, {"DD_APP_KEY", "/run/secrets/dd"}, {"DD_APP_KEY", "~/.dd"},
				{"DD_KEY_ID", generated}, {"BUILD", generated},
			} {
				if text := placed(position, pair[0], pair[1]); finds(text) {
					t.Errorf("%s finds a secret in %s", judge, text)
				}
			}
		}
	}
}

func TestFurtherSpellings(t *testing.T) {
	for kinds, texts := range map[string][]string{
		"shell commands settings tool variable": {
			`SETUVAR --export PIP_INDEX_URL:https\x3a//ada\x3aG\x40pypi\x2eexample`, `"https:\/\/ada:G\u0040db.example"`, `url=https\://ada\:G@db.example`,
			"<url>https://ada:G&#64;db.example</url>", `U=$'https://ada:G\100db.example'`, "redis://:a/G@db.example", "https://ada:12/G@db.example",
			`curl -H "X-Api-Key: G"`, `curl -H 'Authorization: Bearer G'`, "curl -u ada:G x", "mysql -pG db", "sshpass -p 'G' ssh x", "db --password G",
			"apiKey: G", "db_pass: G", "password G", `(setenv "STRIPE_KEY" "G")`, `setenv("STRIPE_KEY", "G")`, "let $STRIPE_KEY = 'G'", `API_KEYS = ["G"]`,
			"{\"token\":\n  \"G\"}", "token: >-\n  G", `<entry key="password" value="G"/>`, "a=${B:-ghp_G1234}", `"a\nghp_G1234"`,
		},
		"shell commands settings variable": {
			"DB_PASS='$ecret'", "DB_PASS='$ECRET1'", `DB_PASS=\$ecret`, "DB_PASS='*hunter2'", "DB_PASS='(hunter2'", "DB_PASS='&hunter2'", "DB_PASS='1;hunter2'",
			"DB_PASS=-hunter2", "DB_PASS=~hunter2", "DB_PASS='/hunter2!'", "DB_PASS='<hunter2'", "API_KEY='^Xk3p9Lm2'", "DB_PASS=${PREFIX}G",
			"https_proxy=ada:pw@proxy.example", "DB_PASSWORD_DEV=postgres", "API_KEY_PROD=abc123", "API_KEY=abc",
			`proxy="ada:pw@proxy.example:3128"`, `x={"args":["--token","abc"]}`, "x = ['--token','abc']",
		},
	} {
		for judge := range strings.FieldsSeq(kinds) {
			for _, text := range texts {
				if text = strings.ReplaceAll(text, "G", generated); !judges[judge](text) {
					t.Errorf("%s misses %s", judge, text)
				}
			}
		}
	}
}

func TestPrivateKeyInBase64(t *testing.T) {
	for offset := range 3 {
		for kind, want := range map[string]bool{"EC PRIVATE KEY": true, "PRIVATE KEY": true, "CERTIFICATE": false, "PUBLIC KEY": false} {
			text := "data: " + base64.StdEncoding.EncodeToString([]byte(strings.Repeat("\n", offset)+"-----BEGIN "+kind+"-----\nAAAA\n"))
			for judge, finds := range judges {
				if finds(text) != want {
					t.Errorf("%s: want %t for a %s at %d", judge, want, kind, offset)
				}
			}
		}
	}
}

func TestWhatOnlyMentionsASecretIsNone(t *testing.T) {
	for text := range strings.Lines(`export API_TOKEN="$(pass show "work/api")" B_TOKEN=$(<~/b) C_TOKEN="$HOME/Keys/AuthKey_2X9R4HXF34.p8" D_TOKEN=$1 E_TOKEN="$@"
export API_TOKEN=$myRepoToken B_TOKEN="${A:-$B}" C_TOKEN=${A:?missing} D_TOKEN="${A:-}" E_TOKEN='$GITHUB_PAT' F_TOKEN=$A$B
export SIGNING_KEY=/Volumes/Keys/AuthKey_2X9R4HXF34.p8 SSH_KEY=/keys/id_ed25519 A_KEY=/tmp/tmp.q8Zr3LmX0vT7bN2k B_KEY=~ada/key KEY_FLAGS=--no-tty
set -gx API_TOKEN (pass show api)
gh() { GH_PAT= command gh "$@"; }; export WIDGET_KEY='\C-r' OTHER_KEY='^[[A'
{"env": {"API_TOKEN": "${input:token}", "B_TOKEN": "<your token>", "C_TOKEN": "{env:C}", "D_TOKEN": "{{ d }}", "E_TOKEN": "%E%", "F_TOKEN": "***"}}
{"args": ["-e", "GITHUB_TOKEN", "mcp/github@sha256:9f86d081884c7d659a2feaa0c55ad015", "-e", "DD_APP_KEY=", "img"], "env_vars": ["A_TOKEN", "B_TOKEN"]}
{"allow": ["Bash(STRIPE_KEY=* npm test)", "Bash(export STRIPE_KEY=:*)", "Bash(DATABASE_URL=postgres://localhost/app npm test)"]}
API_TOKEN = { required = true, redact = true }
grep '^STRIPE_KEY=' .env | sed 's/STRIPE_KEY=.*//'; grep "STRIPE_KEY=" .env; grep STRIPE_KEY= .env
echo "usage: STRIPE_KEY=your-key deploy KEY=VALUE"; read -rp "STRIPE_KEY: " key; echo "STRIPE_KEY: $STRIPE_KEY"
[ "$STRIPE_KEY" = "test" ] || [[ $STRIPE_KEY == live ]] || echo "${STRIPE_KEY:+set} ${STRIPE_KEY:?missing}"
alias db="MYSQL_PWD=\$MY_PASS mysql -p app"
printf 'password=%s\n' "$1"; mkdir -p q8Zr3LmX0vT7bN2k; curl -H "Authorization: token $T" -u "ada:$T"
{"host":"git@git.example:22","key":"123e4567-e89b-12d3-a456-426614174000"}
export A_KEY="op://Private/Open AI/credential" B_TOKEN=op://dev/q8zr3lmx0vt7bn2kwp5ych9df4/token C_SECRET=arn:aws:secretsmanager:eu:1:secret:a
export MCFLY_KEY_SCHEME=vim KEY_REPEAT=fast TOKEN_EXPIRY=15m PASSWORD_RESET_TEMPLATE=reset SSH_KEY=id_ed25519 A_CREDENTIALS=./sa B_KEY=keys/b.pem
export https_proxy=proxy.example:3128 http_proxy=ada:$PW@proxy.example all_proxy=socks5://ada@proxy.example
signingkey=3AA5C34371567BD2`) {
		for judge, finds := range judges {
			if judge != "settings" && finds(text) {
				t.Errorf("%s finds a secret in %s", judge, text)
			}
		}
	}
}

func TestJudgingTakesLinearTime(t *testing.T) {
	t.Parallel()
	for _, piece := range []string{`\`, "&", `"`, "A_KEY=", "A_KEY=${A:-", "A_KEY ", "A_KEY={", "--token ", "-p ", "://a:", "A_KEY\n"} {
		took := func(size int) time.Duration {
			text, start := strings.Repeat(piece, size/len(piece)), time.Now()
			for _, finds := range judges {
				finds(text)
			}
			return time.Since(start)
		}
		if short, long := took(2<<10), took(32<<10); long > 100*short+5*time.Second {
			t.Errorf("%q: %v for 16 times the text that took %v", piece, long, short)
		}
	}
}
