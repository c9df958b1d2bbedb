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

func TestTokensThatEnvironmentsOfTheHomeSet(t *testing.T) {
	w := newWorld(t, "CONDA_PREFIX=$H/active", "WORKON_HOME=$H/envs")
	w.Write("$H/.conda/environments.txt", w.Expand("$H/miniconda3\n$H/miniconda3/envs/ml\n$H/gone\n"))
	states := []string{"$H/active/conda-meta/state", "$H/miniconda3/envs/ml/conda-meta/state"}
	for _, name := range states {
		w.Write(name, condaState)
	}
	w.closesFiles(append(w.withToken("$H/active/etc/conda/activate.d/a.sh", "$H/miniconda3/etc/conda/activate.d/a.fish", "$H/envs/a/bin/activate",
		"$H/.virtualenvs/a/bin/activate", "$H/.cache/pypoetry/virtualenvs/a-py3.12/bin/activate"), states...)...)
}
