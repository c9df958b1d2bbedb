package testvectors

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// counts returns what the first group of pattern names in text, with the number in the second.
func counts(t *testing.T, pattern string, text []byte) map[string]int {
	all := map[string]int{}
	for _, m := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		n, err := strconv.Atoi(string(m[2]))
		receipttest.Check(t, err)
		all[string(m[1])] = n
	}
	return all
}

func TestSpecifiedOptions(t *testing.T) {
	specified := counts(t, "(?m)^\\| `--([^`]+)` \\| (\\d) \\|", readFile(t, "../spec/options.md"))

	// The table is not exported, and no call can list it.
	table := regexp.MustCompile(`(?s)var arities = .*?\n}`).Find(readFile(t, "../canon/options.go"))
	if known := counts(t, `"([^"]+)": +(\d)`, table); len(known) == 0 || !maps.Equal(specified, known) {
		t.Errorf("spec/options.md has\n%v, and canon has\n%v", specified, known)
	}

	help, err := exec.Command(sandboxtest.Program(t, "bwrap"), "--help").Output()
	receipttest.Check(t, err)
	listed := regexp.MustCompile(`(?m)^    --(\S+)((?: [A-Z]+\b)*)`).FindAllStringSubmatch(string(help), -1)
	if !slices.ContainsFunc(listed, func(m []string) bool { return m[1] == "bind" }) {
		t.Fatalf("cannot read bwrap's help: %s", help)
	}
	for _, m := range listed {
		if n, ok := specified[m[1]]; !ok || n != len(strings.Fields(m[2])) {
			t.Errorf("bwrap has --%s%s, and spec/options.md does not", m[1], m[2])
		}
	}
}
