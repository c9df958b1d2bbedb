package lint_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/verify/lint"
)

func TestEveryFindingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range lint.IDs() {
		if !strings.Contains(string(page), "| `"+string(id)+"` |") {
			t.Errorf("docs/findings.md lacks %s", id)
		}
	}
}
