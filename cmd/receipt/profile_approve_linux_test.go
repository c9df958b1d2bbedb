package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// agentJob starts an agent from the home, as a project's own script would.
const agentJob = `agent=$H/.local/lib/agent-${version:-1.0}
env -i HOME=$H TERM=xterm PATH=$bin/usr/bin:/bin BUILD_MODE=release ${color-CLICOLOR=1} $env \
	$(command -v receipt) run --state $D/state -o $D/$name.json --allow-host registry.example.com $hosts --limit time=${time:-10m} -- bwrap \
	--unshare-all --new-session --die-with-parent --ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
	--dev /dev --proc /proc --tmpfs $H --ro-bind $agent $agent ${cache---bind $H/.cache/go $H/.cache/go} --bind $PWD $PWD --ro-bind $PWD/.git $PWD/.git \
	$more $agent/agent`

func TestApproveMendsHarmlessChanges(t *testing.T) {
	t.Parallel()
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newRuleWorld(t)
		w.must(0, `cd $H && mkdir -p .cache/go .cache/pip .local/lib/agent-1.0 .local/lib/agent-1.1 sdk/node other/.git &&
			cp /usr/bin/true .local/lib/agent-1.0/agent && cp /usr/bin/true .local/lib/agent-1.1/agent`)
		w.must(0, "name=first\n"+agentJob)
		w.must(0, "receipt profile learn $D/first.json -o $D/exact.yaml && receipt profile learn --rules $D/first.json -o $D/rules.yaml")
		failed := map[string]int{}
		for _, c := range []struct {
			what, settings string
			// fails names the learned profiles that need an edit.
			fails string
		}{
			{"a new variable", "env=GOFLAGS=-v", "exact rules"},
			{"a variable with another value", "env=BUILD_MODE=debug", "exact"},
			{"a variable that is gone", "color=", "exact"},
			{"a new toolchain on PATH", `bin=$H/sdk/node: more="--ro-bind $H/sdk/node $H/sdk/node"`, "exact rules"},
			{"a new cache folder", `more="--bind $H/.cache/pip $H/.cache/pip"`, "exact rules"},
			{"a cache folder that is gone", "cache=", "exact"},
			{"an upgraded agent", "version=1.1", "exact rules"},
			{"one more mask", `more="--tmpfs $W/dist"`, "exact"},
			{"a new allowed host", "hosts='--allow-host proxy.example.com'", "exact rules"},
			{"a raised limit", "time=30m", "exact rules"},
			{"another checkout, from a new terminal", "cd $H/other; env='TERM=screen TMUX_PANE=%4'", ""},
		} {
			w.must(0, "name=next\n"+c.settings+"\n"+agentJob)
			for _, form := range []string{"exact", "rules"} {
				const verify = "receipt verify $D/first.json $D/next.json --profile $D/p.yaml"
				w.must(0, "cp $D/"+form+".yaml $D/p.yaml")
				if !strings.Contains(c.fails, form) {
					w.must(0, verify)
					continue
				}
				failed[form]++
				w.says(w.must(1, verify), "receipt profile approve")
				var proposal struct {
					Diff            string
					Widens, Exposes []string
				}
				err := json.Unmarshal([]byte(w.must(0, "receipt profile approve $D/p.yaml $D/next.json --yes --format json")), &proposal)
				added, removed := strings.Count(proposal.Diff, "\n+")-1, strings.Count(proposal.Diff, "\n-")
				t.Logf("%s, %s: +%d -%d lines", c.what, form, added, removed)
				if err != nil || max(added, removed) > 3 || len(proposal.Widens) == 0 || len(proposal.Exposes) > 0 {
					t.Errorf("%s, %s: %v", c.what, form, cmp.Or(err, fmt.Errorf("%+v", proposal)))
				}
				w.must(0, verify)
			}
		}
		t.Logf("of 11 changes, the exact profile failed %d and the rules %d", failed["exact"], failed["rules"])
	})
}
