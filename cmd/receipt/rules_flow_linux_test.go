package main

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

const localKey = " --key $D/state/receipt.pub"

func inRuleWorld(t *testing.T, test func(*ruleWorld)) {
	sandboxtest.EachUser(t, func(t *testing.T) { test(newRuleWorld(t)) })
}

func (w *ruleWorld) write(name, content string) {
	sandboxtest.WriteFile(w.t, w.expand(name), w.expand(content))
}

func TestRulesNeedFacts(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.write("$D/p.yaml", baseRules+"hidden: [$D/nowhere/key]\n")
		w.must(0, "receipt run -o $D/run.json -- bwrap $R true")
		w.says(w.must(1, "receipt verify $D/run.json --profile $D/p.yaml"+localKey), "cannot tell", "--watch $D/nowhere/key", "--ro-bind / /")

		w.must(0, "receipt run -o $D/run.json --profile $D/p.yaml -- bwrap $R true")
		w.says(w.must(0, "receipt verify $D/run.json --profile $D/p.yaml"+localKey), "the environment (the rules have no `env`)")

		// A run that never started passes no rule.
		w.must(1, "receipt run -o $D/run.json --profile $D/p.yaml -- bwrap $R /no/such/program")
		w.says(w.must(1, "receipt verify $D/run.json --profile $D/p.yaml"+localKey), "not-started")
	})
}

func TestRulesCoverBothHomes(t *testing.T) {
	t.Parallel()
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := newRuleWorld(t)
		w.write("$D/p.yaml", baseRules+`hidden: ["${home}"]`+"\n")
		run := "receipt run --profile $D/p.yaml --workspace $S -- bwrap $R --tmpfs $H --chdir / "
		w.says(w.must(125, run+"true"), "account's home")
		w.must(0, run+"--tmpfs ~root true")
	})
}

func TestRunProfileRefusesAnUntrustedKey(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.must(0, "receipt run -o $D/run.json -- bwrap $R true && receipt profile learn --env any $D/run.json -o $D/good.yaml")
		w.must(0, "receipt run --profile $D/good.yaml -- bwrap $R true")
		w.says(w.must(125, "receipt run --profile $D/good.yaml -- bwrap $R --share-net true"), "wider", "network")

		w.write("$D/p.yaml", baseRules+"\n")
		w.must(0, "receipt keygen --state $D/other && cp $D/p.yaml $D/old.yaml && receipt profile trust $D/p.yaml $D/other/receipt.pub")
		w.says(w.must(125, "receipt run --profile $D/p.yaml -- bwrap $R true"), "not among its signers")
		w.must(0, "receipt profile trust $D/old.yaml $D/state/receipt.pub --not-after 2020-01-01")
		w.says(w.must(125, "receipt run --profile $D/old.yaml -- bwrap $R true"), "validity period")
	})
}

func TestRunProfileFromConfig(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.must(0, "receipt run -- bwrap $R true")
		w.write("$D/p.yaml", baseRules+`writable: ["${cache}"]`+"\n")
		w.says(w.must(125, "receipt run --profile $D/p.yaml -- bwrap $R true"), "line 4", "unknown variable")
		w.must(0, "receipt run --profile $D/p.yaml --var cache=$S -- bwrap $R --bind $S $S true")

		w.write("$D/state/config.yaml", "profile: preset:strict\non_error: run\n")
		w.must(0, "receipt run --preset strict -- true")
		w.says(w.must(125, "receipt run --profile $D/p.yaml --var cache=$S -- bwrap $R touch $D/ran"), "preset:strict")
		w.says(w.must(125, "receipt run --profile preset:strcit -- bwrap $R true"), `did you mean "strict"`)
	})
}

func TestBuiltinProfilesHoldForTheirPresets(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.write("$H/.ssh/id", "secret")
		w.write("$W/.claude/settings.json", "{}")
		w.must(0, `mkdir -p "$H/plain one" $H/venv/.env/bin $H/tree && echo gitdir: x > $H/tree/.git &&
			mkdir -p $H/linked/.git $H/linked/tools/hooks && ln -s ../tools/hooks $H/linked/.git/hooks`)
		for _, name := range []string{"strict", "agent"} {
			run := "receipt run -o $D/run.json --preset " + name
			verify := "receipt verify $D/run.json --profile preset:" + name + localKey
			for _, dir := range []string{"$W", `"$H/plain one"`, "$H/venv", "$H/tree", "$H/linked"} {
				w.must(0, "cd "+dir+" && GH_TOKEN=x LD_LIBRARY_PATH=/x "+run+" -- true </dev/null >$D/log && "+verify)
			}
			w.must(0, "for HOME in / /tmp /nonexistent; do "+run+" -- true && "+verify+" || exit; done")
			w.must(0, run+" --no-network --hide $S --profile preset:"+name+" -- true && "+verify)
			w.says(w.must(1, run+" --rw $S -- true && "+verify), "$S is writable")
			w.says(w.must(1, run+" --rw $W/.git -- true && "+verify), "$W/.git must be read-only")
			w.says(w.must(1, run+" --ro $H/.ssh -- true && "+verify), "$H/.ssh")
			w.says(w.must(1, run+" --env GH_TOKEN=x -- true && "+verify), "GH_TOKEN")
			w.must(0, run+" -- true && receipt profile show preset:"+name+" >$D/p.yaml && "+
				"receipt profile trust $D/p.yaml $D/state/receipt.pub && receipt verify $D/run.json --profile $D/p.yaml")
		}
		w.says(w.must(1, "receipt verify $D/run.json --profile preset:strict"+localKey), "wider", "network")
	})
}

// agentScript defines `agent PROJECT [OPTIONS]`, which makes a new scratch
// directory for each run, and masks what exists. The names are seeded, since
// mktemp's now and then read like words.
const agentScript = `agent() (
	cd "$1"; shift; echo >>$D/count; sum=$(sha256sum <$D/count)
	scratch=$D/scratch-$(echo $sum | cut -c-16).$(echo $sum | base64 -w0 | cut -c-6); mkdir $scratch
	set -- $R --bind "$PWD" "$PWD" --bind $scratch $scratch --ro-bind-try "$PWD/.git" "$PWD/.git" ${MASK---tmpfs $S} "$@"
	[ -e .env ] && set -- "$@" --ro-bind /dev/null "$PWD/.env"
	receipt run -o $D/${OUT-run.json} -- bwrap "$@" true
)
`

func TestLearnRules(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.must(0, agentScript+`mkdir $D/runs $H/two "$H/no. 3" && echo x >"$H/no. 3/.env" &&
			for p in $W $H/two $W $H/two; do OUT=runs agent $p; done &&
			receipt run -o $D/runs -- bwrap --ro-bind /usr /usr --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --unshare-all --cap-drop ALL /usr/bin/true`)
		w.says(w.must(0, "receipt profile learn --rules $D/runs -o $D/p.yaml"), "host-root-readable", "2 variants")
		w.says(w.must(0, "cat $D/p.yaml"), "$D/scratch-*", `${workspace}/.env`, "$S", `read_only_if_present: ["${workspace}/.git"]`)

		const verify = " && receipt verify $D/run.json --profile $D/p.yaml"
		w.must(0, agentScript+`TERM=new agent "$H/no. 3"`+verify)
		for script, want := range map[string]string{
			"MASK= agent $W":                     "--watch $S",
			"agent $W --bind $H/two $H/two":      "$H/two is writable",
			"agent $W --bind $D $D":              "$D is writable",
			"agent $W --bind $W/.git $W/.git":    "$W/.git must be read-only",
			"agent $W --share-net":               "network",
			"agent $H":                           "home directory",
			"NODE_OPTIONS=x agent $W":            "NODE_OPTIONS",
			"LD_LIBRARY_PATH=/nowhere agent $W ": "LD_LIBRARY_PATH",
		} {
			w.says(w.must(1, agentScript+script+verify), want)
		}
	})
}

func TestLearnRulesConfinesTrialRuns(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.must(0, "mkdir $D/runs; receipt run -o $D/runs -- bwrap $R /bin/true && receipt run -o $D/runs -- bwrap $R --bind $W $W --tmpfs $S ls && "+
			"receipt profile learn --rules $D/runs -o $D/p.yaml")
		w.must(0, "receipt run --profile $D/p.yaml -- bwrap $R /bin/true && receipt run --profile $D/p.yaml -- bwrap $R --tmpfs $S cat /dev/null")
		w.must(125, "receipt run --profile $D/p.yaml -- bwrap $R cat $S/key")
	})
}

func TestLearnRulesSaysWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		w.must(0, "mkdir $D/runs; receipt run -o $D/runs -- bwrap $R --tmpfs $S --ro-bind /dev/null $W/.env true && receipt run -o $D/runs -- bwrap $R true")
		w.says(w.must(0, "receipt profile learn --rules $D/runs -o $D/p.yaml"), "only some runs protected '${workspace}/.env'", "$S, and others did not watch it")

		w.must(0, "receipt run -o $D/run.json -- bwrap $R --tmpfs $H --bind $W $W true")
		w.says(w.must(0, "receipt profile learn --rules $D/run.json -o $D/p.yaml && cat $D/p.yaml"), "masked:", `"${home}"`)

		// A name that was seen once stays as it is, however random it looks.
		w.must(0, "mkdir $D/x-9fK2q7Lm; receipt run -o $D/run.json -- bwrap $R --bind $D/x-9fK2q7Lm $D/x-9fK2q7Lm true")
		w.must(0, "receipt profile learn --rules $D/run.json $D/runs -o $D/p.yaml")
		if learned, err := os.ReadFile(w.dir + "/p.yaml"); err != nil || strings.Contains(string(learned), "*") {
			w.t.Errorf("%v\n%s", err, learned)
		}
	})
}

// What a read-only directory lacked says nothing of a project that lacks the directory.
func TestLearnRulesFromOneRepository(t *testing.T) {
	t.Parallel()
	inRuleWorld(t, func(w *ruleWorld) {
		const run = `receipt run -o $D/run.json -- bwrap $R --bind "$PWD" "$PWD" --ro-bind-try "$PWD/.git" "$PWD/.git" true`
		w.must(0, run+" && receipt profile learn --rules $D/run.json -o $D/p.yaml")
		w.must(0, "mkdir $H/bare && cd $H/bare && "+run+" && receipt verify $D/run.json --profile $D/p.yaml")
	})
}
