package profiles

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestLearningFromASample(t *testing.T) {
	const total = 1200
	nth := func(n int) *receipt.Execution {
		run := receipttest.Run{Options: fmt.Sprintf("%s --ro-bind /srv /srv --bind /tmp/box-%d /box --tmpfs /srv/private", receipttest.Isolated, 3000+n)}
		switch n {
		case 900: // It differs in nothing that the sample looks for.
			run.Options += " --ro-bind /opt /usr"
		case 1000:
			run.Options += " --ro-bind /opt /tools --tmpfs /opt/keys"
		}
		run.Files = []canon.File{{Path: "/srv/private/key", Type: canon.Regular}}
		return run.Execution(t)
	}
	var runs []*receipt.Execution
	for n := range total {
		runs = append(runs, nth(n))
	}
	read := 0
	learned, count, err := learnFromSample(func(each func(*receipt.Execution) error) error {
		for _, e := range runs {
			if read++; each(e) != nil {
				return errChecked
			}
		}
		return nil
	}, profile.LearnOptions{Rules: true})
	receipttest.Check(t, err)
	whole, err := profile.Learn(runs, profile.LearnOptions{Rules: true})
	receipttest.Check(t, err)
	if count != total || read > 3*total || !strings.Contains(string(learned.Text), "/tmp/box-*") {
		t.Errorf("learned from %d, having read %d:\n%s", count, read, learned.Text)
	}
	p, err := profile.Load(learned.Text, nil)
	receipttest.Check(t, err)
	for n, e := range runs {
		if causes := p.Assess(&e.Launch).Match(e).Causes; len(causes) > 0 {
			t.Fatalf("run %d: %v", n, causes)
		}
	}
	if rule := "hidden: [/srv/private]"; !strings.Contains(string(whole.Text), rule) || !strings.Contains(string(learned.Text), rule) {
		t.Errorf("from a sample:\n%s\nfrom all:\n%s", learned.Text, whole.Text)
	}
}

func TestSampleTellsNumberedNamesApart(t *testing.T) {
	s := &sample{traits: map[string]map[string]bool{}}
	consider := func(dir string) (kept bool) {
		before := len(s.runs)
		receipttest.Check(t, s.consider(receipttest.Run{Options: receipttest.Isolated + " --tmpfs /home/alice/" + dir}.Execution(t)))
		return len(s.runs) > before
	}
	for range firstRuns {
		consider(".k8s")
	}
	if again, other := consider(".k8s"), consider(".vault2"); again || !other {
		t.Errorf("the same mask is kept: %t; another: %t", again, other)
	}
}
