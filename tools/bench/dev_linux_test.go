package bench

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// BenchmarkWarmBuild builds this project, with its modules in the workspace and Go in the home.
func BenchmarkWarmBuild(tb *testing.B) {
	b := newBench(tb)
	b.project = b.dir + "/home/receipt"
	sandboxtest.WriteFile(b, b.dir+"/home/.gitconfig", "")
	setup := exec.Command("sh", "-ec", `git clone -q "$(git rev-parse --show-toplevel)" "$1/receipt"; cd "$1/receipt"
		go mod vendor; mkdir ../sdk; cp -rL "$(go env GOROOT)" ../sdk/go`, "sh", b.dir+"/home")
	if out, err := setup.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	path := "PATH=" + b.dir + "/home/sdk/go/bin:/usr/local/bin:/usr/bin:/bin"
	goBuild := func(args string) (outside, inside []string) {
		outside = strings.Fields("env " + path + " go build " + args)
		return outside, slices.Insert(slices.Clone(outside), 2, sandboxtest.Binary("receipt"), "exec")
	}
	allOutside, allInside := goBuild("./...")
	outside, inside := goBuild("-o bin/ ./cmd/receipt ./cmd/receipt-bwrap")
	// The project's cache starts as a copy, which spares a second cold build.
	b.run(allOutside...)
	b.run(outside...)
	home := strings.TrimSpace(b.run(sandboxtest.Binary("receipt"), "exec", "printenv", "HOME"))
	b.run("sh", "-ec", `mkdir -p "$1/.cache"; cp -a ~/.cache/go-build "$1/.cache"`, "sh", home)
	all := b.sideBySide(11, allOutside, allInside)
	reportRatio("a warm go build ./... under exec", all[1], all[0], 1.2, "the same outside")
	idle := func(work string) {
		t, entries := b.sideBySide(51, outside, inside), strings.Count(b.run("find"), "\n")
		reportRatio(work, t[1], t[0], 1.2, fmt.Sprintf("the same outside, among %d entries", entries))
	}
	idle("a warm go build -o under exec, nothing to do")
	// A local clone keeps this checkout's loose objects, however many those are. One from a server has none.
	b.run("git", "repack", "-adq")
	idle("the same, with git's objects packed")

	edits := 0
	afterEdit := func(argv []string) func() time.Duration {
		return func() time.Duration {
			edits++
			b.must(os.WriteFile(b.project+"/cmd/receipt/edit.go", fmt.Appendf(nil, "package main\n\nvar edit = %d\n", edits), 0o644))
			start := time.Now()
			b.run(argv...)
			return time.Since(start)
		}
	}
	t := inTurn(11, afterEdit(outside), afterEdit(inside))
	reportRatio("a warm go build under exec, after an edit", t[1], t[0], 1.2, "the same outside")
}

// BenchmarkLargeRepository takes the strict preset, since dev always records changes.
func BenchmarkLargeRepository(tb *testing.B) {
	b := newBench(tb)
	state, _ := b.state("receipt")
	large := &bench{tb, b.dir, b.dir + "/home/large"}
	large.tree("src", 50_000)
	sandboxtest.WriteFile(b, b.dir+"/home/.gitconfig", "")
	sandboxtest.WriteFile(b, large.project+"/.receipt.yaml", "version: 1\npreset: strict\n")
	large.run("sh", "-ec", `git init -q; git add .; "$0" project trust; sync`, sandboxtest.Binary("receipt"))
	t := inTurn(101,
		large.timed(sandboxtest.Binary("receipt"), "exec", "/bin/true"),
		large.timed(sandboxtest.Binary("receipt"), "run", "--preset", "strict", "--", "/bin/true"),
		b.timed(sandbox(receiptRun(state))...))
	reportRatio("exec in 50,000 files, without --changes", t[0], t[1], 2, "receipt run with that preset there")
	reportRatio("exec in 50,000 files, without --changes", t[0], t[2], 2, "a plain receipt run in an empty project")
}
