package main

import (
	"bytes"
	"os"
	"testing"
)

// afterRuns returns a user with six runs, and a copy of the state after two in "copy".
func afterRuns(t *testing.T) logUser {
	u := newLogUser(t)
	for n := range 6 {
		if n == 2 {
			u.expect(u.command("cp -a state copy"), 0)
		}
		u.expect(u.sound(""), 0)
	}
	u.do("receipt log check") // It settles the runs, so no loss can be a power cut's.
	return u
}

// restore puts back these parts of the copy.
func (u logUser) restore(names ...string) {
	u.Helper()
	for _, name := range names {
		u.ok(os.RemoveAll(u.path("state/" + name)))
		u.ok(os.Rename(u.path("copy/"+name), u.path("state/"+name)))
	}
}

func TestLaggingCounterHidesAndRepeatsNoRun(t *testing.T) {
	t.Parallel()
	u := afterRuns(t)
	u.restore("sequence", "index")
	u.expectWhole(6)
	u.expect(u.sound(""), 0)
	u.expectWhole(7)
}

func TestLaggingReceiptsAreMissed(t *testing.T) {
	t.Parallel()
	u := afterRuns(t)
	u.restore("sequence", "index", "receipts")
	u.expect(u.command("receipt log check"), 1, "at least 4 receipts")
	u.expect(u.sound("-o run.json"), 0)
	if _, e := u.inclusion(u.bundle("run.json")); e.Sequence != 7 {
		t.Errorf("the next number is %d", e.Sequence)
	}
	u.expect(u.command("receipt export -o all.zip"), 0)
	u.expect(u.command("receipt verify all.zip --no-profile --key state/receipt.pub"), 1, "missing")
}

func TestLaggingLogIsNotForked(t *testing.T) {
	t.Parallel()
	for name, counter := range map[string]string{"counter as old as the receipts": "6\n", "counter far ahead": "100\n"} {
		t.Run(name, func(t *testing.T) {
			u := afterRuns(t)
			u.restore("log")
			u.ok(os.WriteFile(u.path("state/sequence"), []byte(counter), 0o600))
			before := u.read("state/log/entries")
			u.expect(u.sound(""), 0, "rolled back", "start a new log")
			u.expect(u.command("receipt log submit"), 3, "rolled back")
			u.expect(u.command("receipt export -o all.zip"), 3, "rolled back")
			u.expect(u.command("receipt doctor"), 1, "rolled back")
			if !bytes.Equal(u.read("state/log/entries"), before) {
				t.Error("the older log took an entry")
			}
			u.expect(u.command("rm -r state/log state/log.pub"), 0)
			u.expect(u.command("receipt log submit"), 0)
			u.expect(u.command("receipt log check"), 0, "7 with a valid proof")
		})
	}
}

func TestDoctorFindsATruncatedLog(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.sound(""), 0)
	u.do("receipt log check")
	u.ok(os.Truncate(u.path("state/log/entries"), 100))
	u.expect(u.command("receipt doctor"), 1, "too short")
}
