package tomltree

import (
	"slices"
	"strings"
	"testing"
)

func lines(content string) (found []string, whole bool) {
	root, whole := Parse(content)
	Strings(root, func(keys []string, value string) { found = append(found, strings.Join(keys, "/")+"="+value) })
	return found, whole
}

func TestSpellings(t *testing.T) {
	for _, content := range []string{
		"a.b.c = 'x'", "\ufeff[a]\r\n\"b\" . c = \"\\u0078\" # y", "[a.b]\nc = \"\"\"\nx\"\"\"\nd = 1", "[[a]]\n[[a]]\n[a.b]\nc = ['x']",
		"a = {b = [{c = '''x'''}]}", "a = {\n b.c = 'x',\n}",
	} {
		if got, whole := lines(content); !whole || !slices.Equal(got, []string{"a/b/c=x"}) {
			t.Errorf("%q gives %q, whole: %v", content, got, whole)
		}
	}
}

// Whatever comes before a line, it counts, or the result is said to lack something.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"[a]\nb = [", "a = '''", "[" + strings.Repeat("a.", 100) + "a]", "a = " + strings.Repeat("[", 20_000), "[[a]]\nb.c = {d = 1}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, whole := lines(text + "\nlast = 'one'\n")
		if !slices.ContainsFunc(got, func(s string) bool { return strings.HasSuffix(s, "last=one") || !whole && strings.HasSuffix(s, "=one") }) {
			t.Errorf("after %q: %q, whole: %v", text, got, whole)
		}
	})
}
