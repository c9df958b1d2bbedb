package report

import (
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// A Verdict is the report of `receipt verify`. It has one shape for one receipt
// or many, given in spec/schema/verdict.schema.json.
type Verdict struct {
	// Verdict is "pass" or "fail". Status is the worst of any receipt.
	Verdict string        `json:"verdict"`
	Notice  string        `json:"notice"`
	Status  verify.Status `json:"status"`

	// Profile is nil if none was given.
	Profile *Profile `json:"profile,omitzero"`
	// Signers holds the keys that were trusted.
	Signers   []Signer  `json:"signers"`
	Counts    Counts    `json:"counts"`
	Causes    []Cause   `json:"causes"`
	Sandboxes []Sandbox `json:"sandboxes"`

	profile.Coverage `json:",inline"`

	// Receipt is given if there is exactly one, and it is authentic.
	Receipt *Receipt `json:"receipt,omitzero"`
}

// A Profile names the profile of a verdict.
type Profile struct {
	Name   string       `json:"name"`
	Digest canon.Digest `json:"digest"`
}

// A Signer is a trusted key.
type Signer struct {
	Name        string    `json:"name,omitempty"`
	Fingerprint string    `json:"fingerprint"`
	NotBefore   time.Time `json:"not_before,omitzero"`
	NotAfter    time.Time `json:"not_after,omitzero"`
}

// Counts counts receipts by status.
type Counts struct {
	Total        int `json:"total"`
	Passed       int `json:"passed"`
	OffProfile   int `json:"off_profile"`
	NotAuthentic int `json:"not_authentic"`
}

// A Cause is one trouble, with how many receipts have it and the name of one.
type Cause struct {
	verify.Cause `json:",inline"`

	Count   int    `json:"count"`
	Example string `json:"example"`
}

// A Sandbox is one distinct sandbox among the authentic receipts.
type Sandbox struct {
	Hash    canon.Digest `json:"sandbox_profile_hash"`
	Variant string       `json:"variant,omitempty"`
	Count   int          `json:"count"`
	Failed  int          `json:"failed"`
	Example string       `json:"example"`
	// Direction is how it stands to the profile, if it is off it.
	Direction canon.Direction `json:"direction,omitempty"`
	Reach     lint.Summary    `json:"reach"`
	Findings  []lint.Finding  `json:"findings"`
}

// A Receipt is the detail of one authentic receipt.
type Receipt struct {
	Name   string       `json:"name"`
	Digest canon.Digest `json:"digest"`
	Signer Signer       `json:"signer"`

	RunID     string            `json:"run_id"`
	Started   time.Time         `json:"started"`
	Outcome   receipt.Outcome   `json:"outcome"`
	Program   string            `json:"program,omitempty"`
	Workspace string            `json:"workspace"`
	Labels    map[string]string `json:"labels,omitempty"`
	Files     []File            `json:"files,omitempty"`

	Declared receipt.Sandbox      `json:"declared"`
	Observed *receipt.Observation `json:"observed,omitzero"`

	Logs            []Inclusion `json:"logs"`
	UncheckedProofs int         `json:"unchecked_proofs"`

	run string
}

// An Inclusion is a verified proof that a log holds a receipt.
type Inclusion struct {
	Log   string `json:"log"`
	Index int64  `json:"index,string"`
	Size  int64  `json:"tree_size,string"`
	// Time is given only if the log signed it.
	Time time.Time `json:"verified_time,omitzero"`
}

// NewVerdict reports on the one receipt called name.
func NewVerdict(policy verify.Policy, profileName, name string, v *verify.Verdict) *Verdict {
	r := &Verdict{Verdict: "fail", Notice: receipt.Notice, Status: v.Status, Counts: Counts{Total: 1}, Coverage: v.Coverage()}
	if digest := policy.Profile.Digest; digest != "" {
		r.Profile = &Profile{profileName, digest}
	}
	for _, s := range policy.Signers {
		r.Signers = append(r.Signers, newSigner(s))
	}
	for _, c := range v.Causes {
		r.Causes = append(r.Causes, Cause{c, 1, name})
	}
	switch v.Status {
	case verify.NotAuthentic:
		r.Counts.NotAuthentic++
		return r
	case verify.OffProfile:
		r.Counts.OffProfile++
	case verify.Pass:
		r.Counts.Passed++
		r.Verdict = "pass"
	}
	r.Sandboxes = []Sandbox{{
		Hash: v.Execution.Hash, Variant: v.Variant, Count: 1, Failed: r.Counts.OffProfile, Example: name,
		Direction: v.Direction(), Reach: v.Reach(), Findings: v.Findings(),
	}}
	r.Receipt = newReceipt(name, v)
	return r
}

func newSigner(s profile.Signer) Signer {
	return Signer{s.Name, receipt.Fingerprint(s.Key), s.NotBefore, s.NotAfter}
}

func newReceipt(name string, v *verify.Verdict) *Receipt {
	e := v.Execution
	r := &Receipt{
		Name: name, Digest: v.Bundle.Digest(), Signer: newSigner(v.Signer),
		RunID: e.RunID, Started: e.Started, Outcome: e.Outcome, Program: e.Command.Program, Workspace: e.Workspace,
		Labels: e.Labels, Files: newFiles(v.Files), Declared: e.Sandbox, Observed: e.Observation,
		UncheckedProofs: v.UncheckedProofs, run: describeRun(e),
	}
	for _, in := range v.Inclusions {
		r.Logs = append(r.Logs, Inclusion{in.Log.Name, in.Index, in.Checkpoint.Size, in.Time})
	}
	return r
}
