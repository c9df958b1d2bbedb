package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A module holds the importable packages by their directory.
type module struct {
	path     string
	packages map[string]*types.Package
}

// listed is what `go list` says of a package.
type listed struct {
	ImportPath, Name, Dir string
	GoFiles               []string
	ImportMap             map[string]string
	DepOnly               bool
	Module                struct{ Path string }
}

type importer func(path string) (*types.Package, error)

func (f importer) Import(path string) (*types.Package, error) { return f(path) }

// load checks declarations from source. Export data would need every dependency
// compiled for each system, which takes minutes.
func load(dir, goos string) (module, error) {
	m := module{packages: map[string]*types.Package{}}
	all, err := list(dir, goos, "-e", "./...")
	if err != nil {
		return m, err
	}
	args := []string{"-deps"}
	for _, p := range all {
		if p.Name != "main" && len(p.GoFiles) > 0 && !slices.Contains(strings.Split(p.ImportPath, "/"), "internal") {
			args = append(args, p.ImportPath)
		}
	}
	needed, err := list(dir, goos, args...)
	if err != nil {
		return m, err
	}
	fset, checked := token.NewFileSet(), map[string]*types.Package{"unsafe": types.Unsafe}
	for _, p := range needed { // each comes after its imports
		if checked[p.ImportPath] != nil {
			continue
		}
		if checked[p.ImportPath], err = p.check(fset, checked); err != nil {
			return m, fmt.Errorf("for %s: %w", goos, err)
		}
		if !p.DepOnly {
			m.path = p.Module.Path
			m.packages[strings.TrimPrefix(p.ImportPath, m.path+"/")] = checked[p.ImportPath]
		}
	}
	return m, nil
}

func list(dir, goos string, args ...string) (packages []listed, err error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", append([]string{"list", "-json=ImportPath,Name,Dir,GoFiles,ImportMap,DepOnly,Module"}, args...)...)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, append(os.Environ(), "GOOS="+goos, "GOARCH=amd64", "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go list for %s: %w\n%s", goos, err, &stderr)
	}
	for d := jsontext.NewDecoder(bytes.NewReader(out)); d.PeekKind() == '{'; {
		var p listed
		if err := json.UnmarshalDecode(d, &p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func (p listed) check(fset *token.FileSet, checked map[string]*types.Package) (*types.Package, error) {
	var files []*ast.File
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(fset, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	config := types.Config{IgnoreFuncBodies: true, Importer: importer(func(path string) (*types.Package, error) {
		if vendored, ok := p.ImportMap[path]; ok {
			path = vendored
		}
		return checked[path], nil
	})}
	return config.Check(p.ImportPath, fset, files, nil)
}

// exported returns the names of m, such as "canon/reach.Access", in order.
func (m module) exported() (names []string) {
	for _, dir := range slices.Sorted(maps.Keys(m.packages)) {
		for _, name := range m.packages[dir].Scope().Names() {
			if token.IsExported(name) {
				names = append(names, dir+"."+name)
			}
		}
	}
	return names
}

// lookup returns nil for a name that m does not have.
func (m module) lookup(name string) types.Object {
	if dir, base, _ := strings.Cut(name, "."); m.packages[dir] != nil {
		return m.packages[dir].Scope().Lookup(base)
	}
	return nil
}

// typeNames returns the exported names of types, with the aliases last.
func (m module) typeNames() []string {
	var defined, aliases []string
	for _, name := range m.exported() {
		if t, ok := m.lookup(name).(*types.TypeName); ok && t.IsAlias() {
			aliases = append(aliases, name)
		} else if ok {
			defined = append(defined, name)
		}
	}
	return append(defined, aliases...)
}
