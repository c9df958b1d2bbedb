package locate

import (
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func (f *finder) readEnvrc(name hostpath.Raw) {
	f.readShell(name, name.Dir(), shell{"PWD": string(name.Dir())})
}

// addEnvrc adds what source_env loads, from the file's own directory. A directory stands for its .envrc.
func (f *finder) addEnvrc(file hostpath.Raw, variables shell) {
	if file.Base() != ".envrc" && typeOf(file) == unix.S_IFDIR {
		if file = file.Child(".envrc"); f.isWritable(file) {
			f.record(file, reach.Startup, "")
		}
	}
	f.loadInItsDir(file, variables)
}

// loadInItsDir is [finder.addLoaded] for direnv, which first enters the file's directory.
func (f *finder) loadInItsDir(file hostpath.Raw, variables shell) bool {
	defer func(dir string) { variables["PWD"] = dir }(variables["PWD"])
	variables["PWD"] = string(file.Dir())
	return f.addLoaded(file, file.Dir(), variables)
}

func (f *finder) isWritable(name hostpath.Raw) bool {
	return f.workspace != "" && name.Within(f.workspace) || name.Within(f.writable...)
}

// loadAbove adds the nearest file of that name above dir, which direnv loads from its own directory.
// It adds each place on the way where the command could make a nearer one.
func (f *finder) loadAbove(name string, dir hostpath.Raw, variables shell) {
	if file := f.absolute("", name); file != "" {
		f.loadInItsDir(file, variables)
		return
	}
	for len(dir) > 1 && name != "" && !strings.Contains(name, unknown) {
		dir = dir.Dir()
		switch file := dir.Join(name); {
		case name == ".envrc" && !f.isWritable(dir): // Those above the workspace are found anyway.
			return
		case f.loadInItsDir(file, variables):
			return
		case f.isWritable(file) && f.mayLoad(dir):
			f.record(file, reach.Startup, "")
		}
	}
}
