package locate

import (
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
	inVenv  = []group{{shellFile, []string{venvHook, "bin/activate", "bin/activate.fish", "bin/activate.csh"}}}
	inConda = []group{
		{shellFile, []string{"etc/conda/activate.d/*sh"}},
		{commands, []string{"conda-meta/state", "etc/conda/env_vars.d/*"}},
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
func (f *finder) inEnvironments(shows func(hostpath.Escaped) bool) {
	if shows == nil {
		return
	}
	inHomeThatShows := func(dir hostpath.Raw) bool {
		return slices.ContainsFunc(f.homes, func(home hostpath.Raw) bool { return dir.Within(home) && shows(home.Escape()) })
	}
	search := func(dir hostpath.Raw, groups []group, variable string) {
		if dir != "" && (shows(dir.Escape()) || inHomeThatShows(dir)) {
			f.inEnvironment(dir, groups, variable)
		}
	}
	for _, variable := range []string{"CONDA_PREFIX", "CONDA_ROOT", "MAMBA_ROOT_PREFIX"} {
		for _, value := range f.valuesOf(variable) {
			search(f.absolute("", value), inConda, variable)
		}
	}
	for _, value := range f.valuesOf("WORKON_HOME") {
		if parent := f.absolute("", value); parent != "" {
			for _, dir := range f.dirsIn(parent) {
				search(dir, inVenv, "WORKON_HOME")
			}
		}
	}
	// A listed one may lie in /opt, which every preset shows.
	for _, name := range f.condaLists {
		list, _ := readSettings(name)
		for line := range strings.Lines(list) {
			search(f.absolute("", strings.TrimSpace(line)), inConda, "")
		}
	}
	for _, home := range f.homes {
		if !shows(home.Escape()) {
			continue
		}
		for _, parent := range venvHomes {
			for _, dir := range f.dirsIn(home.Join(parent)) {
				f.inEnvironment(dir, inVenv, "")
			}
		}
	}
}
