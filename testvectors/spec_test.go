package testvectors

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

func readFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	receipttest.Check(t, err)
	return data
}

func TestSpecStandsAlone(t *testing.T) {
	pages, err := filepath.Glob("../spec/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	for _, page := range pages {
		// The threat model advises, and defines nothing that a verifier does.
		if filepath.Base(page) != "threat-model.md" && strings.Contains(string(readFile(t, page)), "../docs") {
			t.Errorf("%s links into docs/", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([a-z-]+\.md)?(?:#([a-z0-9_-]+))?\)`).FindAllStringSubmatch(string(readFile(t, page)), -1) {
			target := page
			if link[1] != "" {
				target = "../spec/" + link[1]
			}
			heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(link[2], "-", "[ -]") + `$`)
			if text := readFile(t, target); link[2] != "" && !heading.Match(text) {
				t.Errorf("%s: %s leads to no heading", page, link[0])
			}
		}
	}
}
