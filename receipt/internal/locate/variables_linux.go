package locate

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func (f *finder) addAll(dir hostpath.Raw, groups []group, variable string) {
	for _, g := range groups {
		for _, name := range g.names {
			f.addListed(dir.Join(name), g.role, variable)
		}
	}
}

func (f *finder) inHome(home hostpath.Raw) {
	t := newTree(home, "")
	for _, g := range inHome {
		for _, name := range g.names {
			if f.mayHave(t, name) {
				f.addListed(home.Join(name), g.role, "")
			}
		}
	}
	if f.mayHave(t, condaList) {
		f.condaLists = append(f.condaLists, home.Join(condaList))
	}
	f.addByPattern(t, "")
	f.addOfVSCode(t, "")
	f.addCopies(t, false, "")
	f.addLinkedSettings(t, "")
	f.namedBySSH(home, home.Join(".ssh/config"))
}

func (f *finder) addByPattern(t tree, variable string) {
	for _, g := range byPattern {
		for _, pattern := range g.names {
			if pattern, inTree := strings.CutPrefix(pattern, t.usual); inTree && f.listIn(t, "").mayHave(pattern) {
				for _, name := range f.matching(t.root.Join(pattern)) {
					f.add(name, g.role, variable)
				}
			}
		}
	}
}

func (f *finder) runtimeDir() hostpath.Raw {
	return hostpath.Raw("/run/user/" + strconv.Itoa(int(f.uid)))
}

// mayHave is false if the listing of a home, or of where most tools keep their own, lacks the start of name.
func (f *finder) mayHave(t tree, name string) bool {
	for _, dir := range []string{".config/", ".local/share/"} {
		if rest, found := strings.CutPrefix(name, dir); found {
			return f.listIn(t, dir).mayHave(rest)
		}
	}
	return f.listIn(t, "").mayHave(name)
}

func (f *finder) inRuntimeDir() {
	f.addAll(f.runtimeDir(), inRuntimeDir, "")
	uid := hostpath.Raw(strconv.Itoa(int(f.uid)))
	f.add("/tmp/tmux-"+uid+"/default", socket, "")
	f.add("/tmp/krb5cc_"+uid, storeFile, "")
}

func (f *finder) byVariables() {
	for _, entry := range f.env {
		name, value, _ := strings.Cut(entry, "=")
		if value == "" || len(value) > unix.PathMax {
			continue
		}
		f.namedBy(name, value)
		f.movedBy(name, value)
		for _, candidate := range f.socketsIn(name, value) {
			file := f.absolute("", candidate)
			format, silent := lookUp(file)
			if f.addAs(file, format, silent, socket, name); (format == unix.S_IFREG || format == unix.S_IFIFO) && candidate == value {
				f.addNamedLogin(file, name)
			}
		}
		for _, dir := range f.socketDirsIn(name, value) {
			f.addSocketsIn(f.absolute(f.dir, dir), name)
		}
	}
}

// valuesOf returns every value of a variable: the caller and the command may each have one.
func (f *finder) valuesOf(name string) (values []string) {
	for _, entry := range f.env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			values = append(values, value)
		}
	}
	return values
}

// namedBy adds the path that a variable's value is.
func (f *finder) namedBy(name, value string) {
	i := slices.IndexFunc(namedByVariable, func(g group) bool { return slices.Contains(g.names, name) })
	if i < 0 {
		// A bare word is a file only if the name says so. Else it is the secret itself.
		var dir hostpath.Raw
		if strings.HasSuffix(name, "FILE") || strings.HasSuffix(name, "PATH") || strings.Contains(value, "/") {
			dir = f.dir
		}
		if file := f.absolute(dir, value); file != "" && namesSecretFile(name, file) {
			f.add(file, storeFile, name)
		}
		return
	}
	values := []string{strings.TrimPrefix(value, "FILE:")} // as Kerberos spells it
	if name == "KUBECONFIG" {
		values = strings.Split(value, ":")
	}
	for _, value := range values {
		// ENV=production is no start-up file.
		if name != "ENV" || path.IsAbs(value) {
			f.add(f.absolute(f.dir, value), namedByVariable[i].role, name)
		}
		if r := namedByVariable[i].role; r == storeFile || r == settings {
			f.addCopiesOf(f.absolute(f.dir, value), r, name)
		}
		if name == "KUBECONFIG" {
			f.namedIn(f.absolute(f.dir, value), name)
		}
	}
}

// namesSecretFile knows variables such as SOPS_AGE_KEY_FILE and HF_TOKEN_PATH.
// A program, such as a credential helper, is no secret.
func namesSecretFile(name string, file hostpath.Raw) bool {
	stem := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(name, "FILE"), "PATH"), "_")
	return secret.Name(stem) && !strings.Contains(name, "PUB") && file.Ext() != ".pub" &&
		(stem != name || file.Access(unix.X_OK) != nil)
}

// movedBy adds what lies in the directory that a variable names.
func (f *finder) movedBy(name, value string) {
	usual, moves := movedDirs[name]
	if !moves && beneathVariable[name] == nil && name != "XDG_RUNTIME_DIR" {
		return
	}
	dir := f.absolute(f.dir, value)
	if format, silent := lookUp(dir); format != unix.S_IFDIR && silent == "" || strings.HasPrefix(name, "XDG_") && !path.IsAbs(value) {
		f.dependOn(dir)
		return
	}
	for _, g := range beneathVariable[name] {
		for _, file := range g.names {
			if f.add(dir.Join(file), g.role, name); g.role == startup {
				f.expect(dir.Join(file), reach.Startup, name)
			}
		}
	}
	switch {
	case moves:
		f.moveFromHome(usual, dir, name)
	case name == "XDG_RUNTIME_DIR" && dir != f.runtimeDir():
		f.addAll(dir, inRuntimeDir, name)
		f.addMovedSockets(dir, name)
	}
}

// moveFromHome adds all that is listed beneath usual, as it would lie in dir.
func (f *finder) moveFromHome(usual string, dir hostpath.Raw, variable string) {
	if slices.ContainsFunc(f.homes, func(home hostpath.Raw) bool { return home.Join(usual) == dir }) {
		return
	}
	roles := map[reach.Kind]role{reach.Credential: store, reach.Startup: startup, reach.Agent: agentSettings}
	for _, s := range reach.LatestEdition.Sensitive([]string{"~"}, "", f.uid) {
		if rest, moved := strings.CutPrefix(s.Path, "~/"+usual+"/"); moved && roles[s.Kind] != 0 {
			f.addListed(dir.Join(rest), roles[s.Kind], variable)
			f.expect(dir.Join(rest), s.Kind, variable)
		}
	}
	for _, g := range inHome {
		for _, name := range g.names {
			if rest, moved := strings.CutPrefix(name, usual+"/"); moved {
				f.addListed(dir.Join(rest), g.role, variable)
			}
		}
	}
	t := newTree(dir, usual+"/")
	f.addByPattern(t, variable)
	f.addOfVSCode(t, variable)
	f.addCopies(t, false, variable)
	f.addLinkedSettings(t, variable)
}

// IsDir reports whether a path that [Find] returned would be a directory, were it made.
func IsDir(l reach.Located) bool {
	return l.Kind == reach.Startup && l.Variable == "XDG_CONFIG_HOME"
}

// expect records name if it is absent, so that it is noticed if it appears. Only
// the part of name that exists may come from a variable.
func (f *finder) expect(name hostpath.Raw, kind reach.Kind, variable string) {
	if format, silent := lookUp(name); format == 0 && silent == "" {
		f.record(name, kind, variable)
	}
}

func split(value, marks string) []string {
	return strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(marks, r) })
}
