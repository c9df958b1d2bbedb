package profile_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestBadStoresAndExceptions(t *testing.T) {
	const id, terms = "00112233445566778899aabbccddeeff", ", reason: r, approved_by: a, expires: 2027-01-01}]"
	for yaml, want := range map[string]string{
		"stores: [{id: 001122334455, name: a}]":                           "all 32 hex digits",
		"stores: [{id: " + id + "}]":                                      `"name" is missing`,
		"stores: [{id: " + id + ", name: a}, {id: " + id + ", name: b}]":  "already listed",
		"exceptions: [{run: " + id + ", reason: r, approved_by: a}]":      `"expires" is missing`,
		"exceptions: [{run: " + id + ", reason: ' ', approved_by: a}]":    "1 to 1000 bytes",
		"exceptions: [{subject: net" + terms:                              "needs `run`, `cause` or both",
		"exceptions: [{run: " + id + ", subject: net" + terms:             "goes with `cause`",
		"exceptions: [{cause: bad-signature" + terms:                      "not a cause that can be excused",
		"exceptions: [{run: " + id + ", cause: missing" + terms:           "not a cause that can be excused",
		"exceptions: [{cause: namespace" + terms:                          `did you mean "namespaces"`,
		"exceptions: [{cause: network-shared" + terms:                     "`subject: network-shared`",
		"exceptions: [{cause: sandbox-differs" + terms:                    "would approve every sandbox",
		"exceptions: [{cause: sandbox-differs, subject: mount /a" + terms: "anything that is mounted there",
		"exceptions: [{cause: hash-differs" + terms:                       "only in one run",
		"exceptions: [{cause: mounts-bypassed, subject: anything" + terms: "only in one run",
	} {
		_, err := profile.Load([]byte("version: 1\nrules: {}\n"+yaml), nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 3") {
			t.Errorf("%s gives %v, not %q", yaml, err, want)
		}
	}
}

func TestAnExposedKeyIsExcusedOnlyByName(t *testing.T) {
	causes := []profile.Cause{{ID: profile.FatalFinding, Subject: "signing-key-exposed"}, {ID: profile.FatalFinding, Subject: "no-seccomp"}}
	for subject, want := range map[string]string{"": "signing-key-exposed", ", subject: signing-key-exposed": "no-seccomp"} {
		p, err := profile.Load([]byte("version: 1\nrules: {}\nexceptions: [{cause: finding"+subject+", reason: r, approved_by: a, expires: 2027-01-01}]"), nil)
		if err != nil {
			t.Fatal(err)
		}
		if standing, _ := p.Excuse(new(receipt.Execution), "", causes); len(standing) != 1 || standing[0].Subject != want {
			t.Errorf("with %q, %+v stand, not %s", subject, standing, want)
		}
	}
}

// However it is written, no exception lasts for ever, and none approves any sandbox in a run that it does not name.
func FuzzExceptions(f *testing.F) {
	load := func(list string) (*profile.Profile, error) {
		return profile.Load([]byte("version: 1\nrules: {}\nexceptions: "+list), nil)
	}
	for _, what := range []string{"run: 00112233445566778899aabbccddeeff, cause: hash-differs", "cause: finding", "cause: sandbox-differs, subject: namespace net"} {
		seed := "[{" + what + ", reason: r, approved_by: a, expires: 2027-01-01}]"
		if _, err := load(seed); err != nil {
			f.Error(err)
		}
		f.Add(seed)
	}
	grave := []profile.Cause{
		{ID: profile.HashDiffers}, {ID: profile.MountsBypassed}, {ID: profile.HomeRefused}, {ID: profile.SandboxDiffers, Subject: "mount /home"},
	}
	f.Fuzz(func(t *testing.T, list string) {
		p, err := load(list)
		if err != nil {
			return
		}
		if standing, _ := p.Excuse(&receipt.Execution{RunID: "another"}, "", grave); len(standing) != len(grave) {
			t.Errorf("under %q, only %v stand", list, standing)
		}
		for _, x := range p.Exceptions {
			if strings.TrimSpace(x.Reason) == "" || strings.TrimSpace(x.ApprovedBy) == "" {
				t.Errorf("nobody answers for %+v", x)
			}
			late := &receipt.Execution{RunID: x.Run, Started: time.Date(10001, 1, 1, 0, 0, 0, 0, time.UTC)}
			if standing, excuses := p.Excuse(late, x.Digest, []profile.Cause{{ID: x.Cause, Subject: x.Subject}}); len(standing) != 1 || len(excuses) != 1 {
				t.Errorf("%+v does not cover its own cause, or never expires", x)
			}
		}
	})
}
