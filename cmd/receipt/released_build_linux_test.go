package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

const (
	releasedCommit = "5d81c26c9dcccb644b117025fe67f72cac3db376"

	// The two programs, by their names on PATH.
	releasedProgram, currentProgram = "receipt-v1", "receipt"
)

// buildReleased builds the release from git's history, beside the current program.
func buildReleased(t *testing.T) {
	program := sandboxtest.Binary(releasedProgram)
	if _, err := os.Stat(program); err == nil {
		return
	}
	archive := exec.Command(sandboxtest.Program(t, "git"), "archive", releasedCommit)
	archive.Dir = "../.."
	var problem strings.Builder
	archive.Stderr = &problem
	source, err := archive.Output()
	sandboxtest.Need(t, err == nil, "the released commit, which a shallow clone or a source tarball lacks (git fetch --unshallow): "+problem.String())
	// With -trimpath the build cache serves it from any directory.
	build := exec.Command("sh", "-ec", `tar -x; CGO_ENABLED=0 go build -trimpath -buildvcs=false -o "$0" ./cmd/receipt`, program)
	build.Dir, build.Stdin = t.TempDir(), bytes.NewReader(source)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the release: %v\n%s", err, out)
	}
}

// An account is a scratch home with a project in it. What is made there goes in $OUT.
type account struct {
	t   *testing.T
	dir string
}

func newAccount(t *testing.T) account {
	a := account{t, sandboxtest.Dir(t)}
	sandboxtest.WriteFile(t, filepath.Join(a.dir, "home/project/README.md"), "hello\n")
	a.run("mkdir $OUT; git init -q")
	return a
}

func (a account) command(script string, env ...string) *exec.Cmd {
	cmd := exec.Command("sh", "-exc", script)
	cmd.Dir = filepath.Join(a.dir, "home/project")
	cmd.Env = append([]string{
		"HOME=" + a.dir + "/home", "OUT=" + a.dir + "/out", "KEY=" + a.dir + "/home/.local/state/receipt/receipt.pub",
		"PATH=" + sandboxtest.Binary("") + ":" + os.Getenv("PATH"),
		"SOUND=--unshare-all --cap-drop ALL --new-session --die-with-parent --ro-bind /usr /usr --ro-bind-try /bin /bin " +
			"--ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --dev /dev --proc /proc --clearenv --setenv PATH /usr/bin:/bin",
	}, env...)
	return cmd
}

func (a account) run(script string, env ...string) {
	a.t.Helper()
	if out, err := a.command(script, env...).CombinedOutput(); err != nil {
		a.t.Fatalf("%v\n%s", err, out[max(0, len(out)-4000):])
	}
}

// exchange has $A write everything, $B read it and go on with its state, and $A read that.
const exchange = `
plain() { program=$1; shift; $program run --close-fds "$@" -- bwrap $SOUND --bind "$PWD" "$PWD" true; }
hashof() { $1 hash --close-fds -- bwrap $SOUND --setenv TOKEN sealed --bind "$PWD" "$PWD"; }

plain $A -o $OUT/plain.json --label team=a --subject README.md --trace --reveal-command
$A log checkpoint -o $OUT/early.checkpoint
plain $A --no-log
$A profile learn $OUT/plain.json --require-log -o $OUT/exact.yaml
$A profile learn $OUT/plain.json --rules -o $OUT/rules.yaml
# Rules may use a key that came after the release, which must then refuse them and say so.
with_rules() {
	status=0; "$@" 2>$OUT/refusal || status=$?
	test $status = 0 || { test "$B" = "$RELEASED" && test $status = 2 && grep 'unknown key\|is not a clean absolute path' $OUT/refusal; }
}
$B verify $OUT/plain.json --profile $OUT/exact.yaml --label team=a --subject README.md
with_rules $B verify $OUT/plain.json --profile $OUT/rules.yaml --label team=a --subject README.md
for preset in strict agent; do
	run=$OUT/$preset.json
	$A run --close-fds --preset $preset -o $run -- true
	$A profile show preset:$preset >$OUT/$preset.yaml
	$A profile learn $run -o $OUT/$preset-exact.yaml
	$A profile learn $run --rules -o $OUT/$preset-rules.yaml
	for profile in preset:$preset $OUT/$preset-exact.yaml; do $B verify $run --profile $profile --key $KEY; done
	for profile in $OUT/$preset.yaml $OUT/$preset-rules.yaml; do with_rules $B verify $run --profile $profile --key $KEY; done
	$B show $run
done
$A probe --close-fds --preset strict -o $OUT/probe.json
$B verify $OUT/strict.json $OUT/probe.json --profile preset:strict --key $KEY
$A export -o $OUT/picked.zip $OUT/plain.json
$B verify $OUT/picked.zip --profile $OUT/exact.yaml --expect 1
$A export -o $OUT/first.zip
$B verify $OUT/first.zip --no-profile --key $KEY --since $OUT/early.checkpoint --expect 4

a=$(hashof $A); b=$(hashof $B)
test "$a" = "$b"
plain $B -o $OUT/later.json --label team=a --profile $OUT/exact.yaml
for profile in exact rules; do $A verify $OUT/later.json --profile $OUT/$profile.yaml; done
$B export -o $OUT/second.zip
plain $A
$B export -o $OUT/third.zip
for program in $A $B; do
	$program list | grep '^6 receipts'
	$program log check --since $OUT/early.checkpoint
	$program verify $OUT/second.zip --no-profile --key $KEY --since $OUT/early.checkpoint --expect 5
	$program verify $OUT/third.zip --no-profile --key $KEY --since $OUT/early.checkpoint --expect 6
done
`

func TestReleasedBuildReadsAndIsRead(t *testing.T) {
	buildReleased(t)
	sandboxtest.EachUser(t, func(t *testing.T) {
		t.Run("old to new", func(t *testing.T) {
			newAccount(t).run(exchange, "A="+releasedProgram, "B="+currentProgram, "RELEASED="+releasedProgram)
		})
		t.Run("new to old", func(t *testing.T) {
			newAccount(t).run(exchange, "A="+currentProgram, "B="+releasedProgram, "RELEASED="+releasedProgram)
		})
	})
}

// untidyRuns has the release sign runs, sound and leaky, among files that it
// watched and files that only later editions do.
const untidyRuns = `
for file in .ssh/config .aws/credentials .netrc .bashrc .bash_history .config/git/credentials dotfiles/id_ed25519 moved/kubeconfig \
	project/.env project/.env.local project/.env.example project/api/.env project/.husky/pre-commit; do
	mkdir -p "$(dirname ~/$file)"; echo scratch >~/$file
done
ln -s ../dotfiles/id_ed25519 ~/.ssh/id_ed25519
git config core.hooksPath .husky
export KUBECONFIG=~/moved/kubeconfig SSHPASS=scratch DOCKER_AUTH_CONFIG=scratch GITHUB_NOVEL=1 CI_NOVEL=1

sign() { name=$1; shift; $A run -o $OUT/$name.json "$@"; }
plain() { name=$1; shift; sign $name --close-fds -- bwrap $SOUND --bind "$PWD" "$PWD" "$@" true; }
plain sound
plain network --share-net
plain home-readable --ro-bind ~ ~
plain home-writable --bind ~ ~
plain dotfiles --ro-bind ~/dotfiles ~/dotfiles
plain variables --setenv API_TOKEN scratch --setenv SSHPASS scratch --setenv GITHUB_NOVEL 1
plain input <~/.bashrc
plain content --ro-bind-data 9 /run/key 9<~/.aws/credentials
sign descriptor -- bwrap $SOUND --bind "$PWD" "$PWD" true 7>>~/.bashrc
sign no-proc --close-fds -- bwrap --unshare-all --cap-drop ALL --new-session --ro-bind / / --dev /dev true
sign strict --close-fds --preset strict -- true
sign strict-input --close-fds --preset strict -- true <~/.bashrc
sign strict-git --close-fds --preset strict --rw .git -- true
sign agent --close-fds --preset agent -- true
sign agent-offline --close-fds --preset agent --no-network -- true
sign agent-store --close-fds --preset agent --ro ~/.aws -- true
$A profile learn $OUT/sound.json -o $OUT/exact.yaml
$A profile learn $OUT/sound.json --rules -o $OUT/rules.yaml
$A profile learn $OUT/agent.json --rules -o $OUT/agent-rules.yaml
`

// A judgement is a verdict without its wording.
type judgement struct {
	Exit   int    `json:"-"`
	Status string `json:"status"`
	Causes []struct {
		ID        string `json:"id"`
		Subject   string `json:"subject"`
		Direction string `json:"direction"`
	} `json:"causes"`
	Findings []struct {
		ID       string   `json:"id"`
		Severity string   `json:"severity"`
		Paths    []string `json:"paths"`
	} `json:"findings"`
}

func (a account) judge(program, receipt, profile string) (j judgement) {
	a.t.Helper()
	var stderr strings.Builder
	cmd := a.command("exec " + program + " verify --format json --key $KEY --profile " + profile + " " + receipt)
	cmd.Stderr = &stderr
	out, _ := cmd.Output() // the exit status is part of the judgement
	if err := json.Unmarshal(out, &j); err != nil {
		a.t.Fatalf("%v\n%s", err, &stderr)
	}
	j.Exit = cmd.ProcessState.ExitCode()
	return j
}

func TestReleasedReceiptsAreJudgedAsBefore(t *testing.T) {
	buildReleased(t)
	sandboxtest.EachUser(t, func(t *testing.T) {
		a := newAccount(t)
		a.run(untidyRuns, "A="+releasedProgram)
		receipts, _ := filepath.Glob(a.dir + "/out/*.json")
		for _, profile := range []string{"$OUT/exact.yaml", "$OUT/rules.yaml", "$OUT/agent-rules.yaml", "preset:strict", "preset:agent"} {
			exits, findings := map[int]int{}, 0
			for _, receipt := range receipts {
				before := a.judge(releasedProgram, receipt, profile)
				if diff := cmp.Diff(before, a.judge(currentProgram, receipt, profile)); diff != "" {
					t.Errorf("%s under %s (-released +now):\n%s", filepath.Base(receipt), profile, diff)
				}
				exits[before.Exit]++
				findings += len(before.Findings)
			}
			if exits[0] == 0 || exits[1] == 0 || len(exits) != 2 || findings == 0 {
				t.Errorf("%s should pass some runs and fail the rest, with findings: exit statuses %v, %d findings", profile, exits, findings)
			}
		}
	})
}
