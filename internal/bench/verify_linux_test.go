package bench

import (
	"bufio"
	"crypto/ed25519"
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/corpus"
	"github.com/sandbox-receipt/receipt/internal/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func (b *bench) size(name string) float64 {
	info, err := os.Stat(name)
	b.must(err)
	return float64(info.Size())
}

func BenchmarkOneReceipt(tb *testing.B) {
	b := newBench(tb)
	state, _ := b.state("receipt")
	program, file, p := sandboxtest.Binary("receipt"), b.dir+"/run.json", b.project
	b.run(sandbox(receiptRun(state, "-o", file), "--tmpfs", "/tmp", "--tmpfs", "/run", "--tmpfs", b.dir+"/home/.ssh", "--bind", p, p,
		"--ro-bind", p+"/.git", p+"/.git", "--ro-bind", "/dev/null", b.dir+"/home/.gitconfig", "--ro-bind", "/usr", "/usr")...)
	report("a receipt of ten mounts", b.size(file)/1000, 16, "KB", "with 30 variables and a proof")
	b.run(sandbox(receiptRun(state, "-o", file))...)

	b.run(program, "profile", "learn", "--state", state, "--require-log", file, "-o", b.dir+"/good.yaml")
	sandboxtest.WriteFile(b, b.dir+"/root.json", b.run(program, "log", "trusted-root", "--state", state))
	hash := strings.TrimSpace(b.run(sandbox([]string{program, "hash", "--state", state, "--", "bwrap"})...))
	t := b.sideBySide(101, []string{
		sandboxtest.Program(b, "cosign"), "verify-blob-attestation", "--key", state + "/receipt.pub", "--type", receipt.ExecutionType, "--bundle", file,
		"--digest", strings.TrimPrefix(hash, "sha256:"), "--digestAlg", "sha256", "--trusted-root", b.dir + "/root.json",
	}, []string{program, "verify", file, "--profile", b.dir + "/good.yaml"})
	reportRatio("verifying one receipt, proof and profile", t[1], t[0], 0.3, "cosign")
}

func BenchmarkArchive(tb *testing.B) {
	b := newBench(tb)
	const total = 100_000
	small, message := b.verifyArchive(total, 200)
	reportRatio("verifying an archive of 100,000", small, bareChecks(total, message), 3, "one Ed25519 check of each")
	if !testing.Short() {
		large, _ := b.verifyArchive(10*total, 400)
		reportRatio("verifying an archive of 1,000,000", large, small, 11, "100,000")
	}
}

// verifyArchive also returns a typical signed payload.
func (b *bench) verifyArchive(total uint64, megabytes float64) (time.Duration, []byte) {
	c := corpus.New(b, 1)
	name := fmt.Sprintf("%s/%d.zip", b.dir, total)
	f, err := os.Create(name)
	b.must(err)
	out := bufio.NewWriter(f)
	c.WriteArchive(out, total)
	b.must(out.Flush())
	b.must(f.Close())
	b.must(os.WriteFile(b.dir+"/corpus.yaml", c.Profile, 0o600))
	b.run("sync")
	took, peak := b.withPeak(sandboxtest.Binary("receipt"), "verify", name, "--profile", b.dir+"/corpus.yaml")
	report(fmt.Sprintf("memory for %d", total), peak, megabytes, "MB", "")
	report(fmt.Sprintf("a receipt in an archive of %d", total), b.size(name)/float64(total)/1000, 5, "KB", "")
	e, files := c.Run(1, total)
	return took, c.Sign(e, files...).Signed(nil).Payload
}

// bareChecks times total signature checks on every core.
func bareChecks(total int, message []byte) time.Duration {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	signature, cores := ed25519.Sign(key, message), runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	start := time.Now()
	for range cores {
		wg.Go(func() {
			for range total / cores {
				if !ed25519.Verify(receipt.PublicKey(key), message, signature) {
					panic("a good signature failed")
				}
			}
		})
	}
	wg.Wait()
	return time.Since(start)
}
