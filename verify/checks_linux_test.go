package verify_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/archive"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func wantCauses(t *testing.T, what string, v *verify.Verdict, want ...profile.CauseID) {
	t.Helper()
	var got []profile.CauseID
	for _, c := range v.Causes {
		got = append(got, c.ID)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %+v, want %v", what, v.Causes, want)
	}
}

func signer(name string, notBefore, notAfter time.Time) profile.Signer {
	return profile.Signer{Name: name, Key: receipt.PublicKey(receipttest.Key(name)), NotBefore: notBefore, NotAfter: notAfter}
}

func TestValidityPeriod(t *testing.T) {
	e := aliceRuns(t)
	var open time.Time
	signed, late := receipttest.Sign(t, e, "alice"), e.Finished.Add(time.Hour)
	under := func(signers ...profile.Signer) *verify.Verifier {
		return noError(verify.New(verify.Policy{Profile: profile.Any(), Signers: signers}))
	}
	wantCauses(t, "just long enough", under(signer("alice", e.Started, e.Finished)).VerifyBundle(signed))
	wantCauses(t, "valid after the start", under(signer("alice", e.Finished, open)).VerifyBundle(signed), verify.SignerNotValid)
	wantCauses(t, "expired before the end", under(signer("alice", open, e.Started)).VerifyBundle(signed), verify.SignerNotValid)
	wantCauses(t, "expired, beside a valid key",
		under(signer("alice", open, e.Started.Add(-time.Hour)), signer("bob", open, open)).VerifyBundle(signed), verify.SignerNotValid)

	policy := learnedVerifier(t, e, receipttest.Log("one"), receipttest.Log("two")).Policy()
	policy.Signers = []profile.Signer{signer("alice", open, e.Finished)}
	logged := func(one, two time.Time) *verify.Verdict {
		return noError(verify.New(policy)).VerifyBundle(receipttest.Logged(t, receipttest.Logged(t, signed, "alice", "one", one), "alice", "two", two))
	}
	wantCauses(t, "logged in time by the first log", logged(e.Finished, late))
	wantCauses(t, "logged in time by the second log", logged(late, e.Finished))
	wantCauses(t, "logged late by both", logged(late, late), verify.SignerNotValid)
}

func TestOneFaultInASignedRun(t *testing.T) {
	policy := learnedVerifier(t, aliceRuns(t)).Policy()
	policy.Labels = map[string]string{"job": "build"}
	v := noError(verify.New(policy))
	judge := func(fault func(*receipt.Execution), files ...receipt.Subject) *verify.Verdict {
		e := aliceRuns(t)
		e.Labels = map[string]string{"job": "build"}
		fault(e)
		return v.VerifyBundle(receipttest.Sign(t, e, "alice", files...))
	}
	none := func(*receipt.Execution) {}
	wantCauses(t, "no fault", judge(none))
	wantCauses(t, "a label's value", judge(func(e *receipt.Execution) { e.Labels["job"] = "test" }), profile.BadLabel)
	wantCauses(t, "a lost mask", judge(func(e *receipt.Execution) { e.LostMasks = []string{"/home/alice/.ssh"} }), verify.MaskLost)
	wantCauses(t, "a subject's digest", judge(none, receipt.Subject{Name: "app", Digest: canon.Digest("sha256:" + strings.Repeat("A", 64))}), verify.Malformed)
	for what, fault := range map[string]func(*receipt.Execution){
		"supersedes": func(e *receipt.Execution) { e.Supersedes = "sha256:0" },
		"a mask": func(e *receipt.Execution) {
			e.Masks = []canon.Mask{{Op: canon.Op{Kind: canon.Tmpfs, Dest: "relative"}}}
		},
		"a copied file":   func(e *receipt.Execution) { e.Spelling.Copied = []canon.CopiedFile{{Path: "relative"}} },
		"a located store": func(e *receipt.Execution) { e.Located = []reach.Located{{Path: "relative", Kind: reach.Credential}} },
	} {
		wantCauses(t, what, judge(fault), verify.Malformed)
	}
}

// A final receipt excuses an unfinished one from the log, and from nothing else
// that makes it authentic.
func TestNothingSupersedesABadProof(t *testing.T) {
	first, last := aliceRuns(t), aliceRuns(t)
	first.Outcome = receipt.Outcome{Kind: receipt.Unfinished}
	unfinished := receipttest.Logged(t, receipttest.Sign(t, first, "alice"), "alice", "log", time.Time{})
	unfinished.LogEntries[0].InclusionProof.Hashes[0][0] ^= 1
	last.Supersedes = unfinished.Digest()
	set := learnedVerifier(t, last, receipttest.Log("log")).NewSet(verify.SetOptions{})
	for _, b := range []*receipt.Bundle{unfinished, receipttest.Logged(t, receipttest.Sign(t, last, "alice"), "alice", "log", time.Time{})} {
		set.AddFile("run.json", bytes.NewReader(lineOf(b)))
	}
	wantSummary(t, noError(set.Close()), verify.NotAuthentic, "bad-log-proof 1 #1")
}

func TestArchiveAgainstItsStatement(t *testing.T) {
	key, e := receipttest.Key("alice"), aliceRuns(t)
	runs := []receipt.Range{{StoreID: e.StoreID, First: 1, Last: 1}}
	v := noError(verify.New(verify.Policy{Profile: profile.Any(), Signers: []profile.Signer{signer("alice", e.Started, e.Finished)}}))
	statement := func(created time.Time) *receipt.Bundle {
		return noError(receipt.Sign(receipt.Statement{Subjects: []receipt.Subject{e.Subject()}, Predicate: &receipt.Export{Created: created, Runs: runs}}, key))
	}
	exported := func(others []canon.Digest, bundles ...*receipt.Bundle) *verify.Summary {
		var zip bytes.Buffer
		w := archive.NewWriter(&zip, e.Finished)
		for _, b := range bundles {
			receipttest.Check(t, w.AddLoose(b))
		}
		receipttest.Check(t, w.Close(&receipt.Export{Created: e.Finished, Runs: runs, Others: others}, key))
		set := v.NewSet(verify.SetOptions{})
		set.AddArchive("a", noError(archive.Open(bytes.NewReader(zip.Bytes()), int64(zip.Len()))))
		return noError(set.Close())
	}
	run, other, late := receipttest.Sign(t, e, "alice"), statement(e.Finished), statement(e.Finished.Add(time.Hour))
	wantSummary(t, exported([]canon.Digest{other.Digest()}, run, other), verify.Pass)
	wantSummary(t, exported(nil, run, other), verify.OffProfile, "unlisted 1")
	wantSummary(t, exported([]canon.Digest{other.Digest()}, run), verify.Incomplete, "missing 1")
	wantSummary(t, exported(nil, run, late), verify.NotAuthentic, "signer-not-valid 1")

	set := v.NewSet(verify.SetOptions{})
	set.AddFile("other.json", bytes.NewReader(lineOf(other)))
	wantSummary(t, noError(set.Close()), verify.Incomplete, "no-runs 1")
}
