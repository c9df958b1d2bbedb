package run_test

import (
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
)

func TestWorkspaceOfARunFromTheRoot(t *testing.T) {
	w := runtest.New(t)
	w.Write("$T/scratch/file", "")
	w.Config.Env = append(w.Config.Env, w.Expand("TMPDIR=$T/scratch"))
	for options, want := range map[string]string{
		"":             "/",
		"--bind $W $W": "$W",
		"--bind /tmp /tmp --bind $T/scratch $T/scratch --bind $W $W --bind $W $W": "$W",
		"--bind $T/scratch/file $T/scratch/file --bind $W $W":                     "$W",
		"--bind /tmp /tmp --ro-bind $W $W":                                        "/",
		"--bind $W $W --bind $H $H":                                               "/",
		"--bind $W $W --chdir $H":                                                 "$H",
	} {
		if got := w.Launch(w.Words("--ro-bind / / --chdir / " + options)).Workspace; got != w.Expand(want) {
			t.Errorf("%s: the workspace is %s, want %s", options, got, want)
		}
	}
}
