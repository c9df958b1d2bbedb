package verify_test

import (
	"bytes"
	"crypto/ed25519"
	"syscall"
	"testing"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/sandbox-receipt/receipt/internal/testkit/corpus"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
)

func cpuTime(b *testing.B, work func()) time.Duration {
	read := func() time.Duration {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before := read()
	work()
	return read() - before
}

// BenchmarkArchive compares the CPU time of verifying an archive with that of
// the bare Ed25519 checks of such receipts. No two receipts have the same hash.
func BenchmarkArchive(b *testing.B) {
	const total, sample = 2000, 200
	for name, newCorpus := range map[string]func(testing.TB, uint64) *corpus.Corpus{"a token each": corpus.New, "a directory each": corpus.NewAgents} {
		b.Run(name, func(b *testing.B) {
			c := newCorpus(b, 1)
			c.OwnHash = 1
			var zip bytes.Buffer
			c.WriteArchive(&zip, total)
			key := receipt.PublicKey(c.Key)
			var messages, signatures [][]byte
			for _, bundle := range c.Receipts(1, sample, total) {
				s := bundle.Signed(key)
				messages, signatures = append(messages, dsse.PAE(s.PayloadType, s.Payload)), append(signatures, s.Signature)
			}
			var bare, whole time.Duration
			for b.Loop() {
				bare += cpuTime(b, func() {
					for i := range total {
						if !ed25519.Verify(key, messages[i%sample], signatures[i%sample]) {
							b.Fatal("bad signature")
						}
					}
				})
				whole += cpuTime(b, func() {
					if s := verifySet(b, c.Profile, verify.SetOptions{}, zip.Bytes()); s.Counts.Passed != total {
						b.Fatalf("%+v", s.Causes)
					}
				})
			}
			b.ReportMetric(float64(whole)/float64(bare), "x-ed25519")
			b.ReportMetric(float64(whole.Microseconds())/total/float64(b.N), "cpu-µs/receipt")
		})
	}
}
