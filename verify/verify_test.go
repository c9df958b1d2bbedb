package verify_test

import (
	"bytes"
	"encoding/base64"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

var exhaustive = flag.Bool("exhaustive", false, "try every value of every byte of a receipt")

func aliceRuns(t testing.TB) *receipt.Execution {
	return receipttest.Run{
		Options: receipttest.Isolated + " --tmpfs /home/alice --bind /home/alice/project /home/alice/project", Env: []string{"MODE=1", "PATH=/bin"},
	}.Execution(t)
}

// learnedVerifier trusts alice and the given logs, and approves the sandbox of e.
func learnedVerifier(t testing.TB, e *receipt.Execution, logs ...transparency.Log) *verify.Verifier {
	alice := profile.Signer{Name: "alice", Key: receipt.PublicKey(receipttest.Key("alice"))}
	learned, err := profile.Learn([]*receipt.Execution{e}, profile.LearnOptions{Signers: []profile.Signer{alice}, Logs: logs})
	receipttest.Check(t, err)
	p, err := profile.Load(learned.Text, nil)
	receipttest.Check(t, err)
	v, err := verify.New(verify.Policy{Profile: p})
	receipttest.Check(t, err)
	return v
}

func TestNothingIsSaidOfAForgery(t *testing.T) {
	e := aliceRuns(t)
	v := learnedVerifier(t, e).VerifyBundle(receipttest.Sign(t, e, "mallory"))
	if v.Status != verify.NotAuthentic || v.Findings() != nil || !reflect.ValueOf(v.Reach()).IsZero() {
		t.Errorf("got %+v", v)
	}
}

func TestEverySingleByteChange(t *testing.T) {
	e := aliceRuns(t)
	v := learnedVerifier(t, e, receipttest.Log("log"))
	verified := func(verdict *verify.Verdict) string {
		in := verdict.Inclusions[0]
		return fmt.Sprint(verdict.Bundle.Digest(), verdict.Signer.Name, len(verdict.Inclusions), in.Index, in.Time, in.Checkpoint.Origin, in.Checkpoint.Size, in.Checkpoint.Root)
	}
	for _, at := range []time.Time{{}, e.Finished} {
		b := receipttest.Logged(t, receipttest.Sign(t, e, "alice"), "alice", "log", at)
		file := receipttest.Marshal(t, b)
		want := verified(v.Verify(file))
		// Trying all 255 values everywhere takes minutes, nearly all on signatures.
		payload := base64.StdEncoding.AppendEncode(nil, b.Signed(nil).Payload)
		start := bytes.Index(file, payload)
		for i, old := range file {
			changes := []byte{old ^ 1, old ^ 0x20, old ^ 0x80, old + 2, ' ', '0', '"'}
			if start <= i && i < start+len(payload)-4 {
				changes = changes[:1]
			}
			if *exhaustive {
				changes = allBytes()
			}
			for _, file[i] = range changes {
				if verdict := v.Verify(file); verdict.Status != verify.NotAuthentic && (verdict.Status != verify.Pass || verified(verdict) != want) {
					t.Fatalf("byte %d changed from %q to %q: %s, %v", i, old, file[i], verdict.Status, verdict.Causes)
				}
			}
			file[i] = old
		}
	}
}

func allBytes() (all []byte) {
	for b := range 256 {
		all = append(all, byte(b))
	}
	return all
}

// One verifier judges launches that share a hash and differ beside it.
func TestLaunchesWithOneHashAreJudgedApart(t *testing.T) {
	good, bad := aliceRuns(t), aliceRuns(t)
	bad.Protected = []string{bad.Workspace}
	v := learnedVerifier(t, good)
	files := map[verify.Status][]byte{
		verify.Pass:       receipttest.Marshal(t, receipttest.Sign(t, good, "alice")),
		verify.OffProfile: receipttest.Marshal(t, receipttest.Sign(t, bad, "alice")),
	}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range 20 {
				for want, file := range files {
					if got := v.Verify(file); got.Status != want {
						t.Errorf("got %s, want %s: %v", got.Status, want, got.Causes)
					}
				}
			}
		})
	}
	wg.Wait()
}

func TestCoverageClaimsOnlyWhatWasChecked(t *testing.T) {
	e := aliceRuns(t)
	signed := receipttest.Sign(t, e, "alice")
	for _, c := range []struct {
		bundle              *receipt.Bundle
		logs                []transparency.Log
		checked, notChecked string
	}{
		{signed, nil, "signature", "that a log holds the receipt"},
		{signed, nil, "recomputed hash", "the sandbox that the kernel built (not observed)"},
		{receipttest.Logged(t, signed, "alice", "log", e.Finished), nil, "outcome", "proofs from logs not in the profile"},
		{receipttest.Logged(t, signed, "alice", "log", time.Time{}), []transparency.Log{receipttest.Log("log")}, "log proof", "the time (the signer's word)"},
		{receipttest.Logged(t, signed, "alice", "log", e.Finished), []transparency.Log{receipttest.Log("log")}, "the time of logging", "the command"},
	} {
		got := learnedVerifier(t, e, c.logs...).VerifyBundle(c.bundle).Coverage()
		if !slices.Contains(got.Checked, c.checked) || !slices.Contains(got.NotChecked, c.notChecked) || slices.Contains(got.Checked, "log proof") != (c.logs != nil) {
			t.Errorf("got %+v, want %q checked and %q not", got, c.checked, c.notChecked)
		}
	}
}

// FuzzSignedStatement plays a trusted signer who writes whatever they like.
func FuzzSignedStatement(f *testing.F) {
	e := aliceRuns(f)
	v := learnedVerifier(f, e)
	f.Add(receipttest.Sign(f, e, "alice").Signed(nil).Payload)
	e.Masks = []canon.Mask{{After: 1, Op: canon.Op{Kind: canon.Tmpfs, Dest: "/state", Perms: "0755"}}}
	e.Protected, e.Watch = []string{"/state"}, []string{"relative/.."}
	e.Observation = &receipt.Observation{Method: receipt.ByPtrace, Exec: &receipt.ObservedExec{}, Mounts: []receipt.ObservedMount{{Mount: e.Watched.Mounts[0]}}}
	f.Add(receipttest.Sign(f, e, "alice").Signed(nil).Payload)
	e.Changes = &receipt.Changes{Added: []string{"/w/a/"}, Modified: []string{"/w/b"}, Removed: []string{}, Complete: true}
	for _, e := range []*receipt.Execution{e, receipttest.Container{}.Execution(f)} {
		f.Add(receipttest.Sign(f, e, "alice").Signed(nil).Payload)
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		verdict := v.Verify(receipttest.Envelope(receipttest.InToto, payload, "alice"))
		if (verdict.Status == verify.Pass) != (len(verdict.Causes) == 0) {
			t.Errorf("%s, with the causes %v", verdict.Status, verdict.Causes)
		}
		if verdict.Execution != nil {
			verdict.Reach()
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	e := aliceRuns(b)
	v := learnedVerifier(b, e, receipttest.Log("log"))
	file := receipttest.Marshal(b, receipttest.Logged(b, receipttest.Sign(b, e, "alice"), "alice", "log", time.Time{}))
	for b.Loop() {
		if verdict := v.Verify(file); verdict.Status != verify.Pass {
			b.Fatal(verdict.Causes)
		}
	}
}
