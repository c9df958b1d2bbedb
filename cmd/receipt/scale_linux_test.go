package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/go-json-experiment/json"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/internal/testkit/corpus"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify"
)

// A quarter is an archive with one receipt removed, one edited and one weaker.
type quarter struct {
	*corpus.Corpus
	dir                            string
	total, removed, edited, weaker uint64
}

// newQuarter writes whole.zip, audit.zip with the faults, and good.yaml.
func newQuarter(t *testing.T, total uint64, ownHash float64) *quarter {
	q := &quarter{corpus.New(t, 1), cmp.Or(os.Getenv("RECEIPT_SCALE_DIR"), sandboxtest.Dir(t)), total, total / 5, total / 2, total * 4 / 5}
	q.OwnHash, q.Weaker[q.weaker] = ownHash, true
	sandboxtest.WriteFile(t, filepath.Join(q.dir, "good.yaml"), string(q.Profile))
	create := func(name string) *os.File {
		f, err := os.Create(filepath.Join(q.dir, name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { f.Close() })
		return f
	}
	whole := create("whole.zip")
	q.WriteArchive(whole, total)
	info, err := whole.Stat()
	if err != nil {
		t.Fatal(err)
	}
	each := info.Size() / int64(total)
	if t.Logf("%d bytes in the archive for each receipt", each); each > 5000 {
		t.Error("that is more than 5 KB")
	}
	edits := map[string]corpus.Edit{}
	for n, edit := range map[uint64]corpus.Edit{q.removed: corpus.Remove, q.edited: corpus.Forge} {
		member, edit := q.EditRun(n, total, edit)
		edits[member] = edit
	}
	q.Repack(create("audit.zip"), whole, info.Size(), edits)
	return q
}

// verify returns the report on audit.zip, and the most memory that it took.
func (q *quarter) verify(t *testing.T, format string) (report []byte, peak int64) {
	cmd := exec.Command(sandboxtest.Binary("receipt"), "verify", "audit.zip", "--profile", "good.yaml", "--format", format)
	var out bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = q.dir, &out, os.Stderr
	peak, _ = sandboxtest.RunForPeak(cmd)
	report = out.Bytes()
	if code := cmd.ProcessState.ExitCode(); code != 3 {
		t.Fatalf("exit status %d, want 3\n%s", code, report)
	}
	t.Logf("%s: %d bytes, %v of CPU", format, len(report), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return report, peak
}

// TestQuarter has 600 receipts, or as many as RECEIPT_SCALE says. RECEIPT_SCALE_DIR
// keeps its files.
func TestQuarter(t *testing.T) {
	total, err := strconv.ParseUint(cmp.Or(os.Getenv("RECEIPT_SCALE"), "600"), 10, 64)
	if err != nil {
		t.Fatal(err)
	}
	t.Run("few sandboxes", func(t *testing.T) { newQuarter(t, total, 0.02).check(t) })
	t.Run("a hash each", func(t *testing.T) { newQuarter(t, total, 1).check(t) })
}

func (q *quarter) check(t *testing.T) {
	report, peak := q.verify(t, "json")
	limit := int64(200e6)
	if q.total > 100_000 {
		limit = 400e6
	}
	if t.Logf("%d MB at most", peak/1e6); peak >= limit || peak == 0 {
		t.Errorf("that is not under %d MB", limit/1e6)
	}
	if len(report) > 1e6 {
		t.Errorf("the report has %d bytes", len(report))
	}
	var got verify.Summary
	if err := json.Unmarshal(report, &got); err != nil {
		t.Fatal(err)
	}
	var named []string
	for _, g := range got.Causes {
		for _, e := range g.Examples {
			named = append(named, fmt.Sprint(g.Count, " ", g.ID, " ", g.Direction, " ", e.Sequence))
		}
	}
	want := []string{
		fmt.Sprint("1 bad-signature  ", q.edited), fmt.Sprint("1 sandbox-differs wider ", q.weaker), fmt.Sprint("1 missing  ", q.removed),
	}
	if diff := gocmp.Diff(want, named); diff != "" {
		t.Errorf("the exceptions (-want +got):\n%s", diff)
	}
	n := int(q.total)
	if c := got.Counts; c.Total != n-1 || c.Passed != n-3 || c.OffProfile != 1 || c.NotAuthentic != 1 || q.OwnHash == 1 && c.Sandboxes != n-2 {
		t.Errorf("the counts are %+v", c)
	}
	if got.Sandboxes[0].Failed != 1 || !got.Sandboxes[0].Reach.Network {
		t.Errorf("the first sandbox is not the weaker one: %+v", got.Sandboxes[0])
	}
}

func TestProgressOnlyOnATerminal(t *testing.T) {
	q := newQuarter(t, 300, 0)
	verify := func(stderr io.Writer) {
		cmd := exec.Command(sandboxtest.Binary("receipt"), "verify", "audit.zip", "--profile", "good.yaml")
		cmd.Dir, cmd.Stderr = q.dir, stderr
		if out, _ := cmd.Output(); !strings.HasPrefix(string(out), "FAIL  299 receipts") {
			t.Errorf("the verdict is:\n%s", out)
		}
	}
	var piped strings.Builder
	if verify(&piped); piped.Len() > 0 {
		t.Errorf("a pipe got %q", piped.String())
	}
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	verify(terminal)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // ends with EIO
	if !regexp.MustCompile(`^(\rverifying \d+ of 300\x1b\[K)+\r\x1b\[K$`).Match(shown) {
		t.Errorf("the terminal got %q", shown)
	}
}
