package lint_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/verify/lint"
)

// The severities on the first page are held to the code by the test vectors.
func TestEveryFindingIsDocumented(t *testing.T) {
	want := slices.Sorted(slices.Values(lint.IDs()))
	for _, name := range []string{"spec/findings.md", "docs/findings.md"} {
		page, err := os.ReadFile("../../" + name)
		if err != nil {
			t.Fatal(err)
		}
		var got []lint.ID
		for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\|").FindAllSubmatch(page, -1) {
			got = append(got, lint.ID(row[1]))
		}
		slices.Sort(got)
		if got = slices.Compact(got); !slices.Equal(got, want) {
			t.Errorf("%s has the findings\n%s, want\n%s", name, got, want)
		}
	}
}
