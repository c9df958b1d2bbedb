package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// gitEnv gives commits a fixed time, and keeps the tester's settings out.
var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
	"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.invalid", "GIT_AUTHOR_DATE=2026-01-31T23:04:05Z",
	"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.invalid", "GIT_COMMITTER_DATE=2026-01-31T23:04:05Z",
}

// shell runs a script that must succeed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	out, err := output(dir, append(env, gitEnv...), "sh", "-ec", script)
	if err != nil {
		t.Fatalf("%s\n%v", script, err)
	}
	return out
}

func TestVersion(t *testing.T) {
	dir := t.TempDir()
	shell(t, dir, "git init -q")
	const commit = "git commit -q --allow-empty -m next"
	for _, step := range []struct{ script, want string }{
		{commit, "v0.0.0+20260131230405.COMMIT"},
		{"git tag nightly; git tag v9; git tag v9.0.0+build", "v0.0.0+20260131230405.COMMIT"},
		{"git tag v1.2.0-rc.1", "v1.2.0-rc.1"},
		{"git tag -a -m release v1.2.0", "v1.2.0"},
		{"touch new.go", "v1.2.0+20260131230405.COMMIT.dirty"},
		{"git add new.go;" + commit, "v1.2.0+20260131230405.COMMIT"},
		{"git tag v1.10.0;" + commit, "v1.10.0+20260131230405.COMMIT"},
		{"git checkout -q v1.2.0", "v1.2.0"},
	} {
		shell(t, dir, step.script)
		want := strings.Replace(step.want, "COMMIT", shell(t, dir, "git rev-parse HEAD")[:12], 1)
		if s, err := readSource(dir); err != nil || s.version != want {
			t.Errorf("after %s: version %q, %v; want %q", step.script, s.version, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	occupied := t.TempDir()
	shell(t, occupied, "echo mine >receipt_notes.txt")
	for _, c := range []struct{ out, targets, maintainer, want string }{
		{t.TempDir(), "linux/mips", "x", "there is no target"},
		{t.TempDir(), "", "x", "there is no target"},
		{t.TempDir(), allTargets, "x\nDepends: y", "not one line"},
		{occupied, allTargets, "x", "no part of a release"},
	} {
		if err := run(c.out, c.targets, c.maintainer); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
	if got := shell(t, occupied, "cat receipt_notes.txt"); got != "mine" {
		t.Errorf("the other file now holds %q", got)
	}
}

func TestPublishReplacesEarlierRelease(t *testing.T) {
	out := filepath.Join(t.TempDir(), "dist")
	for _, name := range []string{"receipt_1.zip", "receipt_2.zip"} {
		earlier, err := earlierRelease(out)
		if err == nil {
			err = publish(out, earlier, map[string][]byte{name: []byte(name)})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if got := shell(t, out, "echo *", "LC_ALL=C"); got != "SHA256SUMS receipt_2.zip" {
		t.Errorf("the directory holds %s", got)
	}
}
