package canon_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

func TestDiff(t *testing.T) {
	const root = "--ro-bind / / "
	for _, c := range []struct {
		want, got string
		direction canon.Direction
		text      string
	}{
		{"--unshare-all", "--unshare-all --share-net", canon.Wider, "the network was shared with the host"},
		{"--unshare-cgroup", "--unshare-cgroup-try", canon.Wider, "private only if the kernel allowed it"},
		{"", "--unshare-pid", canon.Narrower, "the list of processes was private"},
		{"--unshare-net", "--unshare-pid", canon.Wider, "the network was shared"},
		{"--new-session", "", canon.Wider, "could type into the caller's terminal (no --new-session)"},
		{"", "--not-a-security-boundary", canon.Wider, "could run even if"},
		{"", "--cap-add CAP_NET_RAW", canon.Wider, "CAP_NET_RAW"},
		{"--chdir /a", "--chdir /b", canon.Different, "working directory"},
		{"", "--setenv A 1", canon.Different, "the variable A was also set"},
		{"--setenv A 1", "", canon.Different, "the variable A was not set"},
		{"--setenv A 1", "--setenv A 2", canon.Different, "the variable A had another value"},

		{root, root + "--bind /w /w", canon.Wider, "the host's /w was mounted writable"},
		{root + "--bind /w /w", root, canon.Narrower, "the host's /w was not mounted writable"},
		{root + "--bind /w /w", root + "--ro-bind /w /w", canon.Narrower, "mounted read-only"},
		{root + "--ro-bind /w /w", root + "--bind /w /w", canon.Wider, "mounted writable"},
		{root + "--tmpfs /s", root, canon.Wider, "/s was not replaced by an empty directory"},
		{root, root + "--tmpfs /s", canon.Narrower, "/s was replaced by an empty directory"},
		{root + "--tmpfs /s", root + "--tmpfs /s --ro-bind /s /s", canon.Wider, "the host's /s was mounted read-only"},
		{root + "--bind /p/w /p/w", root + "--bind /p/w /p/w --ro-bind /p /p", canon.Narrower, "the host's /p was mounted read-only"},
		{root + "--bind /w /w --tmpfs /w/s", root + "--tmpfs /w/s --bind /w /w", canon.Wider, "overrode the stricter one at /w/s"},
		{root + "--bind /a /a --bind /b /b", root + "--bind /b /b --bind /a /a", canon.Different, "in another order"},
		{"--bind /w /w --remount-ro /w", "--bind /w /w", canon.Wider, "/w was not made read-only"},
		{"--bind /a /w", "--bind /b /w", canon.Wider, "the host's /b was mounted writable at /w"},
		// Removing a bind uncovers what it hid, and frees a directory for renaming.
		{root + "--ro-bind /empty /s", root, canon.Wider, "/empty was not mounted"},
		{"--bind /w /w --bind /w/.git /w/.git", "--bind /w /w", canon.Wider, "/w/.git was not mounted"},
		// The mask lands in /p through a symlink, and the new bind covers it.
		{root + "--tmpfs /link/s", root + "--tmpfs /link/s --ro-bind /p /p", canon.Different, "/p was mounted"},
		{root + "--tmpfs /link/s", root + "--tmpfs /link/s --bind /q /q --ro-bind /q /q", canon.Wider, "/q was mounted writable"},
	} {
		t.Run(c.want+" to "+c.got, func(t *testing.T) {
			link := []canon.File{{Path: "/link", Type: canon.Link, Target: "/p"}}
			want := receipttest.Run{Options: c.want, Files: link}.Execution(t)
			got := receipttest.Run{Options: c.got, Files: link}.Execution(t)
			host := receipttest.Host(strings.Fields(c.want+" "+c.got), link...)
			diff := canon.Diff(want.Sandbox.Sandbox, got.Sandbox.Sandbox, host)
			if canon.Overall(diff) != c.direction || !strings.Contains(diff[0].Text, c.text) {
				t.Errorf("got %+v\nwant %s, beginning with %q", diff, c.direction, c.text)
			}
		})
	}
}

func TestDiffUnderAnotherSealKey(t *testing.T) {
	run := receipttest.Run{Env: []string{"MODE=a", "PATH=/bin"}}
	want := run.Execution(t)
	run.SealKey = "bob"
	got := run.Execution(t)
	diff := canon.Diff(want.Sandbox.Sandbox, got.Sandbox.Sandbox, &got.Watched)
	expected := []canon.Difference{{Aspect: canon.AspectEnv, Name: "MODE", Direction: canon.NotComparable, Text: "the variable MODE is sealed under another key"}}
	if d := cmp.Diff(expected, diff); d != "" {
		t.Error(d)
	}
}

// TestDiffAgainstReach holds the two claims that matter against an independent
// model: no differences means one hash, and narrower means no new access.
func TestDiffAgainstReach(t *testing.T) {
	paths := []string{"/", "/a", "/a/b", "/a/b/c", "/d", "/d/b", "/d/b/c"}
	forms := []string{"--bind %[1]s %[1]s", "--ro-bind %[1]s %[1]s", "--ro-bind %[2]s %[1]s", "--bind %[2]s %[1]s", "--tmpfs %[1]s", "--remount-ro %[1]s"}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	op := func() string { return fmt.Sprintf(pick(forms)+" ", pick(paths), pick(paths)) }
	narrower := 0
	for range 3000 {
		var before, after string
		for range 1 + random.IntN(5) {
			switch o := op(); random.IntN(8) {
			case 0:
				before += o
			case 1:
				after += o
			case 2:
				before, after = before+o, after+op()
			default:
				before, after = before+o, after+o
			}
		}
		want := receipttest.Run{Options: "--unshare-all --ro-bind / / " + before, Dir: "/"}.Execution(t)
		got := receipttest.Run{Options: "--unshare-all --ro-bind / / " + after, Dir: "/"}.Execution(t)
		want.Watched, got.Watched = *receipttest.Host(paths), *receipttest.Host(paths)
		direction := canon.Overall(canon.Diff(want.Sandbox.Sandbox, got.Sandbox.Sandbox, &got.Watched))
		if (direction == canon.Same) != (want.Hash == got.Hash) {
			t.Fatalf("%q is called %s against %q, with the hashes %s and %s", after, direction, before, got.Hash, want.Hash)
		}
		was, is := want.Reach(), got.Reach()
		if direction != canon.Narrower || was.Lost() != nil || is.Lost() != nil {
			continue
		}
		narrower++
		for _, p := range paths {
			if a, b := was.Path(p), is.Path(p); b.Read.Verdict > a.Read.Verdict || b.Change().Verdict > a.Change().Verdict {
				t.Fatalf("%q is called narrower than %q, but has more access to %s", after, before, p)
			}
		}
	}
	if narrower < 100 {
		t.Errorf("only %d cases were narrower", narrower)
	}
}
