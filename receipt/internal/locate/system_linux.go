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

// ofMachine returns what patterns stand for.
func (f *finder) ofMachine(etc directory, patterns []hostpath.Raw) (names []hostpath.Raw) {
	for _, pattern := range patterns {
		if rest, inEtc := strings.CutPrefix(string(pattern), "/etc/"); !inEtc || etc.mayHave(rest) {
			names = append(names, f.matching(pattern)...)
		}
	}
	return names
}

// inSystem adds the machine's stores that the caller may read. It starts to read the machine's
// settings, which takes as long as all of a home's, and returns what adds those with a secret.
func (f *finder) inSystem() (addSettings func()) {
	// A machine has few of them, and one listing spares a lookup for each of the rest.
	etc := f.listIn(newTree("/etc", ""), "")
	for _, name := range f.ofMachine(etc, ofSystem) {
		if !errors.Is(name.Access(unix.R_OK), unix.EACCES) {
			f.add(name, storeFile, "")
		}
	}
	settings, shells := f.shownOf(f.ofMachine(etc, systemSettings)), f.shownOf(f.ofMachine(etc, systemShells))
	judged := make(chan []systemFile, 1)
	go func() {
		judged <- slices.Concat(judge(settings, spellsSecret), judge(shells, func(_ hostpath.Raw, content string) bool { return secret.InShell(content) }))
	}()
	return func() {
		for _, file := range slices.Concat(judge(f.shownOf(f.globalNpmrcs()), spellsSecret), <-judged) {
			if f.dependOn(file.name); file.hasSecret {
				// It is a start-up file too, so that a tool can still open it.
				f.record(file.name, reach.Credential, "")
				f.record(file.name, reach.Startup, "")
			}
		}
	}
}

// shownOf leaves out the files that the sandbox does not show, as a container seldom does.
func (f *finder) shownOf(names []hostpath.Raw) []hostpath.Raw {
	return slices.DeleteFunc(names, func(name hostpath.Raw) bool { return !f.sight.hasPart(name) && !f.sight.hasPart(f.targetOf(name)) })
}

type systemFile struct {
	name      hostpath.Raw
	hasSecret bool
}

// judge returns those of names that the caller may read.
func judge(names []hostpath.Raw, holds func(name hostpath.Raw, content string) bool) (files []systemFile) {
	for _, name := range names {
		if content, err := readText(name, maxSettingsSize); err == nil || errors.Is(err, errTooLarge) {
			files = append(files, systemFile{name, holds(name, content)})
		}
	}
	return files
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
