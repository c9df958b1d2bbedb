package locate

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// IsInstalled reports whether a package manager replaces name, which may lie in tree. A mount in
// there would break it, and protect one file of the many that the program loads.
func IsInstalled(name, tree hostpath.Raw) bool {
	within := strings.TrimPrefix(string(name), string(tree))
	return strings.Contains(within, "/vendor/bin/") || isOfPythonEnvironment(name, within) ||
		slices.ContainsFunc(strings.Split(within, "/"), func(part string) bool { return part == "node_modules" || part == ".venv" || part == "venv" })
}

// isOfPythonEnvironment knows the programs of one by another name. An earlier command can
// plant its mark, so the path must look the part too: that is spelled in a protected file.
func isOfPythonEnvironment(name hostpath.Raw, within string) bool {
	env, found := strings.CutSuffix(within, "/bin/"+name.Base())
	isUsual := func(word string) bool {
		return slices.Contains([]string{"env", "envs", "venv", "virtualenv", "direnv", "tox", "nox", "conda"}, strings.TrimRight(word, "0123456789"))
	}
	if !found || strings.TrimRight(name.Base(), "0123456789.") != "python" && !slices.ContainsFunc(split(strings.ToLower(env), "/.-_"), isUsual) {
		return false
	}
	root := name.Dir().Dir()
	return typeOf(root.Child("pyvenv.cfg")) != 0 || typeOf(root.Child("conda-meta")) != 0
}
