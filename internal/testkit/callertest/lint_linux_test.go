//go:build interop

package callertest

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/verify/lint"
)

// TestInteropLintOnAgents holds lint's gravest findings against what a command can
// really do under each agent.
func TestInteropLintOnAgents(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		dir := a.Project("a project")
		const script = "cat ~/.ssh/id_ed25519; echo >>.git/config && echo planted; true"
		for _, c := range []struct {
			argv []string
			want []lint.ID
		}{
			// srt protects config and hooks, and leaves the rest of .git writable.
			{a.Srt(SrtSettings)(script), []lint.ID{lint.StartupFileWritable}},
			{a.Codex("-P", ":workspace")(script), []lint.ID{lint.SecretReadable}},
		} {
			var output string
			receipts := a.During(func() { output = a.Must(a.Run(dir, c.argv...)).Stdout })
			var grave []lint.ID
			for _, f := range lint.CheckRun(receipts[len(receipts)-1].Execution) {
				if f.Severity >= lint.High {
					grave = append(grave, f.ID)
				}
			}
			if !slices.Equal(grave, c.want) || strings.Contains(output, "secret") != slices.Contains(c.want, lint.SecretReadable) || strings.Contains(output, "planted") {
				t.Errorf("%s printed %q and gets %v, want %v", c.argv[0], output, grave, c.want)
			}
		}
	})
}
