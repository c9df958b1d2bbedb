package verify_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// readsClock reports whether using o can tell the machine's time or its zone. Of the
// functions and variables of package time, it lets in only those that it lists.
func readsClock(o types.Object) bool {
	if o.Pkg() == nil {
		return false
	}
	switch o.Pkg().Path() {
	case "context":
		return strings.HasPrefix(o.Name(), "WithTimeout") || strings.HasPrefix(o.Name(), "WithDeadline")
	case "time":
		switch o.(type) {
		case *types.Func, *types.Var:
			if o.Parent() != o.Pkg().Scope() { // a method or a field
				return slices.Contains([]string{"Local", "Location", "Zone", "ZoneBounds", "IsDST"}, o.Name())
			}
			return !slices.Contains([]string{"Date", "Parse", "ParseDuration", "Unix", "UTC"}, o.Name())
		}
	}
	return false
}

func TestVerifierUsesNoClock(t *testing.T) {
	compiled := map[string]string{}
	for _, line := range goList(t, runtime.GOOS, "-deps", "-export", "-f={{.ImportPath}} {{.Export}}", module+"verify", "context") {
		compiled[line[0]] = strings.Join(line[1:], " ")
	}
	fset := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(fset, "gc", func(pkg string) (io.ReadCloser, error) {
		return os.Open(compiled[strings.Replace(pkg, module, "/", 1)])
	})}
	clockUses := func(files ...*ast.File) (uses []string) {
		info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
		if _, err := config.Check("p", fset, files, info); err != nil {
			t.Fatal(err)
		}
		for name, o := range info.Uses {
			if readsClock(o) {
				uses = append(uses, fset.Position(name.Pos()).String()+": "+o.String())
			}
		}
		return uses
	}
	parse := func(name string, source any) *ast.File {
		f, err := parser.ParseFile(fset, name, source, 0)
		if err != nil {
			t.Fatal(err)
		}
		return f
	}

	for _, use := range strings.Fields(`clock.Now clock.Since clock.Until clock.Local clock.LoadLocation clock.Sleep
		clock.After clock.NewTimer clock.Unix(0,0).Local() context.WithTimeout`) {
		source := `package p; import (clock "time"; "context"); var _, _, _ = clock.UTC, context.Canceled, ` + use
		if uses := clockUses(parse("p.go", source)); len(uses) != 1 {
			t.Errorf("for %s, the check finds %q", use, uses)
		}
	}

	const withFiles = `-f={{if and .Module .Module.Main}}{{.ImportPath}} {{join .GoFiles " "}}{{end}}`
	packages := goList(t, runtime.GOOS, "-deps", withFiles, module+"verify")
	for _, goos := range []string{"linux", "darwin", "windows"} {
		if !slices.EqualFunc(packages, goList(t, goos, "-deps", withFiles, module+"verify"), slices.Equal) {
			t.Errorf("on %s, the verifier is made of other files than those checked here", goos)
		}
	}
	for _, line := range packages {
		var files []*ast.File
		for _, name := range line[1:] {
			files = append(files, parse(filepath.Join("..", line[0], name), nil))
		}
		for _, use := range clockUses(files...) {
			t.Errorf("a verdict could depend on the clock: %s", use)
		}
	}
}
