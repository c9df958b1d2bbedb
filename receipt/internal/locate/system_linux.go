package locate

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// IsSystemSettings reports whether name holds settings for all users of a machine, or of an installation of npm.
func IsSystemSettings(name hostpath.Raw) bool {
	return strings.HasSuffix(string(name), "/etc/npmrc") || strings.HasSuffix(string(name), "/etc/gitconfig") ||
		name.Within("/etc") && slices.ContainsFunc(slices.Concat(systemSettings, systemShells), func(pattern hostpath.Raw) bool {
			matched, _ := path.Match(string(pattern), string(name))
			return matched
		})
}

// inSystem adds the machine's stores, and its settings with a secret, that the caller may read.
func (f *finder) inSystem() {
	// A machine has few of them, and one listing spares a lookup for each of the rest.
	etc := f.listIn(newTree("/etc", ""), "")
	candidates := func(patterns []hostpath.Raw) (names []hostpath.Raw) {
		for _, pattern := range patterns {
			if rest, inEtc := strings.CutPrefix(string(pattern), "/etc/"); !inEtc || etc.mayHave(rest) {
				names = append(names, f.matching(pattern)...)
			}
		}
		return names
	}
	for _, name := range candidates(ofSystem) {
		if !errors.Is(name.Access(unix.R_OK), unix.EACCES) {
			f.add(name, storeFile, "")
		}
	}
	for _, name := range append(candidates(systemSettings), f.globalNpmrcs()...) {
		f.addOfSystem(name, func(content string) bool { return spellsSecret(name, content) })
	}
	for _, name := range candidates(systemShells) {
		f.addOfSystem(name, setsSecret)
	}
}

// globalNpmrcs returns where an npm on PATH would keep the settings of its installation.
func (f *finder) globalNpmrcs() (names []hostpath.Raw) {
	for _, dir := range split(strings.Join(f.valuesOf("PATH"), ":"), ":") {
		if prefix, found := strings.CutSuffix(path.Clean(dir), "/bin"); found && path.IsAbs(prefix) {
			name := hostpath.Raw(prefix).Join("etc/npmrc")
			if !slices.Contains(systemSettings, name) && !slices.Contains(names, name) && !name.Within(f.workspace) {
				names = append(names, name)
			}
		}
	}
	return names
}

// addOfSystem adds a file if it holds a secret. It is a start-up file too, so that a tool can still open it.
func (f *finder) addOfSystem(name hostpath.Raw, holds func(content string) bool) {
	switch content, err := readSettings(name); {
	case err != nil && !errors.Is(err, errTooLarge):
	case holds(content):
		f.record(name, reach.Credential, "")
		f.record(name, reach.Startup, "")
	default:
		f.dependOn(name)
	}
}

// setsSecret reports whether a shell's file gives a variable a secret.
func setsSecret(content string) bool { return secret.InShell(content) }
