package secret_test

import (
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/secret"
)

func TestOrdinaryVariablesAreHarmless(t *testing.T) {
	for entry := range strings.Lines(`A=
NODE_ENV=production
NODE_OPTIONS=--max-old-space-size=4096 --enable-source-maps --require ts-node/register --dns-result-order=ipv4first -r ./x.js
NODE_PATH=/usr/lib/node_modules:./lib:
NODE_VERSION=v22.11.0-rc.1+build
GOFLAGS=-mod=mod -trimpath -tags=netgo,osusergo -count=1
GOPROXY=https://proxy.example/go|http://localhost:3000,direct
GOPRIVATE=*.corp.example,example.com/acme/*
GODEBUG=http2client=0,gctrace=1
CFLAGS=-O2 -g -Wall -std=c11 -I/usr/include -D_FORTIFY_SOURCE=2 -Wl,-z,relro
RUSTFLAGS=-C target-cpu=native -D warnings
MAKEFLAGS=-j 8
JAVA_OPTS=-Xmx2g -XX:+UseG1GC -XX:MaxRAMPercentage=75.0 -Dfile.encoding=UTF-8 -Djava.awt.headless=true
LC_PAPER=de_DE.UTF-8@euro
EDITOR=code --wait
DISPLAY=:0.0
IFS=:
NO_PROXY=localhost,127.0.0.1,.example.com,10.0.0.0/8
WINDIRS=/mnt/c/Program Files/Git/cmd:/home/zoë/bin
GITHUB_REF=refs/pull/12/merge
GITHUB_RUN_ID=12345678901
GITHUB_SHA=da39a3ee5e6b4b0d3255bfef95601890afd80709
GITHUB_WORKFLOW=Build & test (linux)
GITHUB_WORKFLOW_REF=acme/app/.github/workflows/ci.yml@refs/heads/main
GITHUB_ACTOR=dependabot[bot]
CI_JOB_STARTED_AT=2026-01-02T03:04:05Z
CI_JOB_IMAGE=golang:1.24
CI_JOB_URL=https://git.example/acme/app/-/jobs/12
GREETING=hello world
GIT_AUTHOR_NAME=Zoë O'Neil
REMOTE=git@git.example:acme/app.git
npm_config_user_agent=npm/10.9.0 node/v22.11.0 linux x64`) {
		if name, value, _ := strings.Cut(strings.TrimSuffix(entry, "\n"), "="); !secret.Harmless(name, value) {
			t.Errorf("%s=%s would be sealed", name, value)
		}
	}
}

// None of these forms is on a list of signs.
func TestUnknownFormsAreNotHarmless(t *testing.T) {
	for _, form := range []string{
		"redis-cli -a %", "/usr/bin/redis-cli -a %", "/usr/bin/login ada %", "-Dacme.login=%", "--acme=%", "-w%", "--acme %", "ada:%", "a=1,b=%",
		"https://r.example/?k=%", "https://r.example/#%", "https://r.example/;k=%", "amqp://ada:1/%@mq.example", `{"k":"%"}`, "k: %",
		"-g\n%", "/bin:%", "-XX:k=%", "-javaagent:/a.jar=%",
	} {
		for _, password := range []string{"tiger", "hunter2", "s3cr3t!", "Tr0ub4dor"} {
			if value := strings.ReplaceAll(form, "%", password); secret.Harmless("OPTS", value) {
				t.Errorf("%q would be revealed", value)
			}
		}
	}
	for name, value := range map[string]string{"A": "-a 123456", "B": "p@ss!word", "API_TOKEN": "1", "ID": "da39a3ee5e6b4b0d3255bfef95601890afd80709"} {
		if secret.Harmless(name, value) {
			t.Errorf("%s=%s would be revealed", name, value)
		}
	}
}

func TestKeyIDsAndWebhookPathsAreNotHarmless(t *testing.T) {
	for _, value := range []string{
		"qzkfhwpxmvbnrtlc7dgsjyae", "qzkfhwpxmvbnrtlc", "QZKFHWPXMVBNRTL47", "https://r.example/v2/qzkfhwpxmvbnrtlc7dgs",
		"AKIAIOSFODNN7EXAMPLE", "/services/T0/B0/a8Kd93LmQp0Zx7Vb2Nc5Rt1Y", "/hooks/9f86d081884c7d659a2feaa0c55ad015",
	} {
		if secret.Harmless("A", value) {
			t.Errorf("%s would be revealed", value)
		}
	}
}

func TestNamesThatHintAtASecret(t *testing.T) {
	for _, name := range []string{"MYSQLPWD", "SMTPPASS", "APPKEY", "APP_KEYS", "CARD_PIN", "HASH_SALT", "WIFI_PSK", "APP_COOKIE", "NPM_CONFIG_OTP"} {
		if secret.Harmless(name, "4921") || !secret.Harmless(name, "/srv/a") {
			t.Errorf("%s: a wildcard must reveal a path, and no word", name)
		}
	}
}

func TestOnlyFamiliarPathsAreHarmless(t *testing.T) {
	const token = "a8Kd93LmQp0Zx7Vb2Nc5Rt1Y"
	for _, form := range []string{"%", "/usr/bin:%", "--config=%", "-I%", "run %", "a,%"} {
		for _, path := range []string{
			"/ingest/" + token, "/ingest/tiger", "/tiger", "/x9/Zk+3pQ", "/var/hooks/" + token, "/app/v1/123e4567-e89b-12d3-a456-426614174000/push",
			"/nix/store/9krlzvny65gdc8s7kpb6lkx8cd02c25b-go/" + token, "/home/ada/some/long/way/down/to/it/a8Kd93Lm-Qp0Zx7Vb_2Nc5Rt1Y", "~/" + token,
		} {
			if value := strings.ReplaceAll(form, "%", path); secret.Harmless("A", value) {
				t.Errorf("%s would be revealed", value)
			}
		}
	}
	for _, value := range []string{
		"/", "/app", "/home/runner/work/app/app", "/__w/app/app", "/builds/acme/app", "/opt/hostedtoolcache/go/1.24.3/x64", "/usr/lib/jvm/java-21-openjdk-amd64",
		"/nix/store/9krlzvny65gdc8s7kpb6lkx8cd02c25b-go-1.24/bin:/usr/bin", "/home/ada/.nvm/versions/node/v22.11.0/bin", "/usr/lib/x86_64-linux-gnu/pkgconfig",
	} {
		if !secret.Harmless("A", value) {
			t.Errorf("%s would be sealed", value)
		}
	}
}

func TestWhatDescribesASecretIsNone(t *testing.T) {
	for want, lines := range map[bool]string{
		false: `GPG_KEY_ID=3AA5C34371567BD2 GPG_KEY="0x3AA5C34371567BD2" GPG_SIGNING_KEY=ada@example.com SSH_KEY_NAME=work GCM_CREDENTIAL_STORE=gpg
			PASSWORD_STORE_CLIP_TIME=45 PASSWORD_STORE_KEY=3AA5C343 AWS_SESSION_TOKEN_TTL=8h SOPS_AGE_KEY_FILE=keys.txt AGE_PUBLIC_KEY=age1abc
			PYTHON_KEY_BACKEND=keyring.null FZF_TOGGLE_KEY=ctrl-t WIDGET_KEY='^R'`,
		true: `VAULT_SECRET_ID=abc GPG_PASSPHRASE=3AA5C343 GPG_KEY=hunter2 API_KEY=3AA5C34371567BD2 ID_TOKEN=abc DB_PASSWORD=^R
			DATABASE_URL=db USER_PASSWORD=ada@example.com TOKEN_ID=ghp_` + strings.Repeat("a", 36),
	} {
		for line := range strings.FieldsSeq(lines) {
			if secret.SetsVariable("export "+line) != want {
				t.Errorf("%s: want %t", line, want)
			}
		}
	}
}

func TestUUIDWithinAWordIsNotHarmless(t *testing.T) {
	const id = "50700492-9839-4581-8cef-ba6358203399"
	for _, value := range []string{id, "waka_" + id, "HRKU-" + id, id + "_eu"} {
		if secret.Harmless("APP", value) {
			t.Errorf("%q would be revealed", value)
		}
	}
}
