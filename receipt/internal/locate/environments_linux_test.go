package locate_test

import (
	"os/exec"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// condaState is what `conda env config vars set` leaves.
const condaState = `{"env_vars": {"API_TOKEN": "` + secret + `"}}`

func TestTokensThatAProjectsEnvironmentsSet(t *testing.T) {
	w := newWorld(t, "VIRTUAL_ENV=$H/envs/app")
	for _, name := range []string{"$W/.venv/pyvenv.cfg", "$W/api/py312/pyvenv.cfg", "$W/.conda/conda-meta/history"} {
		w.Write(name, "\n")
	}
	w.Write("$W/env/conda-meta/state", condaState)
	w.Write("$W/.conda/etc/conda/env_vars.d/a.json", condaState)
	w.closesFiles(append(w.withToken("$W/.venv/bin/activate", "$W/.venv/bin/activate.fish", "$W/api/py312/bin/activate", "$W/untagged-env/bin/activate",
		"$H/envs/app/bin/activate", "$W/.conda/etc/conda/activate.d/env_vars.sh"), "$W/env/conda-meta/state", "$W/.conda/etc/conda/env_vars.d/a.json")...)
}

func TestPlainEnvironmentsStayReadable(t *testing.T) {
	w := newWorld(t)
	if out, err := exec.Command(sandboxtest.Program(t, "/usr/bin/python3"), "-m", "venv", "--without-pip", w.Work+"/.venv").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	w.Write("$W/env/conda-meta/state", `{"env_vars": {"API_TOKEN": "***unset***", "MODE": "test"}}`)
	w.leavesReadable("$W/.venv/bin/activate", "$W/.venv/bin/activate.fish", "$W/.venv/bin/activate.csh", "$W/env/conda-meta/state")
}
