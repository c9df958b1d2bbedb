package locate

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// condaUnset is what conda writes in place of the value of a variable that was unset.
const condaUnset = "***unset***"

var (
	// inVenv and inConda are where people give a Python environment its variables.
	inVenv  = []group{{shellFile, []string{venvHook, "bin/activate", "bin/activate.fish", "bin/activate.csh"}}}
	inConda = []group{
		{shellFile, []string{"etc/conda/activate.d/*sh"}},
		{commands, []string{"conda-meta/state", "etc/conda/env_vars.d/*"}},
	}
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
