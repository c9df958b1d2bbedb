//go:build interop

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

const (
	testVersion  = "1.2.3"
	nativeTarget = "linux/" + runtime.GOARCH
	nativeDeb    = "receipt_" + testVersion + "_" + runtime.GOARCH + ".deb"
)

// shared is a directory that lasts for all tests.
var shared string

func TestMain(m *testing.M) {
	var err error
	if shared, err = os.MkdirTemp("", "receipt-release-test-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer func() { _ = os.RemoveAll(shared) }()
	m.Run()
}

// testTargets spares -short the minutes that cross-compiling takes.
func testTargets() string {
	if testing.Short() {
		return nativeTarget
	}
	return allTargets
}

var buildOnce = sync.OnceValues(func() (string, error) {
	clone := filepath.Join(shared, "clone")
	_, err := output("../..", append([]string{"clone=" + clone}, gitEnv...), "sh", "-ec", `
		mkdir "$clone"
		git -c safe.directory="$PWD" ls-files -z --cached --others --exclude-standard |
			tar --null --ignore-failed-read -T - -c | tar --no-same-owner -x -C "$clone"
		cd "$clone"
		git init -q; git add -A; git commit -q -m snapshot; git tag v`+testVersion+`
		go run ./tools/release -o dist -targets `+testTargets())
	return clone, err
})

// built returns a repository that holds the working tree, tagged, and its release.
func built(t *testing.T) (clone, dist string) {
	t.Helper()
	clone, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return clone, filepath.Join(clone, "dist")
}

func read(t *testing.T, name ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(name...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// example returns the first block of code under a heading of a page in docs.
func example(t *testing.T, page, heading string) string {
	t.Helper()
	_, section, _ := strings.Cut(read(t, "../../docs", page), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	parts := strings.Split(section, "```")
	if len(parts) < 3 {
		t.Fatalf("%s has no code under %q", page, heading)
	}
	_, code, _ := strings.Cut(parts[1], "\n")
	return code
}

func wantText(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
}
