package locate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// condaList is where conda, mamba and micromamba note each environment that they make.
const condaList = ".conda/environments.txt"

// condaUnset is what conda writes in place of the value of a variable that was unset.
const condaUnset = "***unset***"

var (
	// inVenv and inConda are where people give a Python environment its variables.
	inVenv  = []group{{shellFile, []string{venvHook, "bin/activate", "bin/activate.fish", "bin/activate.csh"}}, {settings, []string{"pip.conf"}}}
	inConda = []group{
		{shellFile, []string{"etc/conda/activate.d/*sh"}},
		{commands, []string{"conda-meta/state", "etc/conda/env_vars.d/*"}},
		{settings, []string{".condarc", "condarc", ".mambarc", "pip.conf"}},
	}
	// venvHomes are where tools keep the environments of a home.
	venvHomes = []string{".virtualenvs", ".venvs", ".local/share/virtualenvs", ".cache/pypoetry/virtualenvs"}
)

func (f *finder) inEnvironment(dir hostpath.Raw, groups []group, variable string) {
	for _, g := range groups {
		for _, pattern := range g.names {
			for _, name := range f.matching(dir.Join(pattern)) {
				f.add(name, g.role, variable)
			}
		}
	}
}

// inProjectEnvironment goes by the name as well as by a tag, which a command could remove.
func (f *finder) inProjectEnvironment(dir hostpath.Raw, l listing) {
	switch {
	case slices.Contains(l.dirs, "conda-meta"):
		f.inEnvironment(dir, inConda, "")
	case (l.tagged || strings.Contains(dir.Base(), "env")) && slices.Contains(l.dirs, "bin"):
		f.inEnvironment(dir, inVenv, "")
	}
}

// inEnvironments searches those outside the project that the sandbox shows.
func (f *finder) inEnvironments() {
	search := func(dir hostpath.Raw, groups []group, variable string) {
		if dir != "" && (f.inSight(dir) || f.sight.hasPart(f.targetOf(dir))) {
			f.inEnvironment(dir, groups, variable)
		}
	}
	for _, variable := range []string{"CONDA_PREFIX", "CONDA_ROOT", "MAMBA_ROOT_PREFIX"} {
		for _, dir := range f.pathsOf(variable) {
			search(dir, inConda, variable)
		}
	}
	for _, parent := range f.pathsOf("WORKON_HOME") {
		for _, dir := range f.dirsIn(cmp.Or(f.targetOf(parent), parent)) {
			search(dir, inVenv, "WORKON_HOME")
		}
	}
	// A listed one may lie in /opt, which every preset shows.
	for _, name := range f.condaLists {
		list, _ := f.readSettings(name)
		for line := range strings.Lines(list) {
			search(f.absolute("", strings.TrimSpace(line)), inConda, "")
		}
	}
	for _, home := range f.homes {
		for _, parent := range venvHomes {
			for _, dir := range f.dirsIn(home.Join(parent)) {
				search(dir, inVenv, "")
			}
		}
	}
}
