package witness

import (
	"strings"
	"testing"
	"unicode"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/transparency"
)

// An answer gives the one cosignature that was made, whatever else it holds, or an
// error that is safe to print.
func FuzzAnswer(f *testing.F) {
	const (
		text    = "log - 1\n2\nCsUYapGGPo4dkMgIAUqom/Xajj7h2fB2MPA3j2jxq2I=\n\n"
		signed  = text + "— log AAAAAAA=\n"
		seconds = 1_700_000_000
	)
	ours := receipttest.Witness{Name: "w.example", Key: "w"}
	key, err := transparency.ParseWitness(ours.VerifierKey())
	receipttest.Check(f, err)
	c, line := &Client{witness: key}, ours.Cosign(signed, seconds)
	f.Add(line)
	f.Add(receipttest.Witness{Name: "w.example", Key: "other"}.Cosign(signed, 1) + ours.Cosign("x"+signed, 1))
	f.Add("<html>\x1b[2J")
	f.Fuzz(func(t *testing.T, answer string) {
		found, err := c.accept(signed, []byte(answer))
		if err != nil {
			if strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Errorf("the error is %q", err)
			}
			found, err = c.accept(signed, []byte(answer+"\n"+line))
		}
		if err != nil || found.Time.Unix() != seconds || found.Checkpoint.Size != 2 || !strings.HasPrefix(found.Checkpoint.Note, signed) {
			t.Errorf("%q gives %+v: %v", answer, found, err)
		}
	})
}
