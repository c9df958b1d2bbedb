package transparency_test

import (
	"bytes"
	"crypto"
	"slices"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/transparency"
)

// A trusted root that is written again names the same logs, for the same periods.
func FuzzTrustedRoot(f *testing.F) {
	log := transparency.Log{Key: receipttest.Key("log").Public()}
	seed, err := transparency.MarshalTrustedRoot([]transparency.RootLog{{Log: log, URL: "https://log.example", End: time.Unix(2e9, 0).UTC()}})
	receipttest.Check(f, err)
	f.Add(bytes.Join(bytes.Fields(seed), nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		logs, err := transparency.ParseTrustedRoot(data)
		if err != nil {
			return
		}
		written, err := transparency.MarshalTrustedRoot(logs)
		receipttest.Check(t, err)
		again, err := transparency.ParseTrustedRoot(written)
		if err != nil || len(logs) == 0 || !slices.EqualFunc(logs, again, func(a, b transparency.RootLog) bool {
			key, ok := a.Log.Key.(interface{ Equal(crypto.PublicKey) bool })
			return ok && key.Equal(b.Log.Key) && a.Log.Name == b.Log.Name && a.Start.Equal(b.Start) && a.End.Equal(b.End)
		}) {
			t.Errorf("%s became %s: %v", data, written, err)
		}
	})
}
