package layout

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// Whoever unescapes a path by hand has a string again, and can take it for either kind.
func TestOnlyHostpathUnescapes(t *testing.T) {
	call := regexp.MustCompile(`\bcanon\.Unescape\b`)
	const format = `-f={{range .GoFiles}}{{$.ImportPath}} {{$.Dir}}/{{.}}{{"\n"}}{{end}}`
	seen := false
	for line := range strings.Lines(goList(t, format, module+"receipt/...")) {
		pkg, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		source, err := os.ReadFile(file)
		switch {
		case err != nil:
			t.Fatal(err)
		case !call.Match(source):
		case pkg == module+"receipt/internal/hostpath":
			seen = true
		default:
			t.Errorf("%s calls canon.Unescape: use hostpath.Escaped.Raw", file)
		}
	}
	if !seen {
		t.Error("the call in hostpath itself was not found")
	}
}
