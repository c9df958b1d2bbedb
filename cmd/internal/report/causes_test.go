package report

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestCausesKeepToTheirLines(t *testing.T) {
	phrase := rapid.Custom(func(t *rapid.T) string {
		word := rapid.SampledFrom([]string{"", "a ", "/path", "é\x1b", "'x y' "}).Draw(t, "word")
		return strings.Repeat(word, rapid.IntRange(0, 150).Draw(t, "times"))
	})
	ids := []profile.CauseID{profile.SandboxDiffers, profile.BadOutcome, verify.Contradiction}
	cause := rapid.Custom(func(t *rapid.T) verify.Cause {
		return verify.Cause{ID: rapid.SampledFrom(ids).Draw(t, "id"), Direction: canon.NotComparable, Subject: phrase.Draw(t, "subject"),
			Text: "x" + phrase.Draw(t, "text"), Want: phrase.Draw(t, "want"), Got: phrase.Draw(t, "got"), Hint: phrase.Draw(t, "hint")}
	})
	rapid.Check(t, func(t *rapid.T) {
		var p page
		lines := rapid.IntRange(leastCauseLines, screenLines).Draw(t, "lines")
		if p.causes(rapid.SliceOfN(cause, 1, 8).Draw(t, "causes"), lines); p.height() > lines || p.Len() == 0 {
			t.Fatalf("it does not take 1 to %d lines:\n%s", lines, p.String())
		}
	})
}
