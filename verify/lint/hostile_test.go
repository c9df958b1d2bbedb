package lint_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/sandbox-receipt/receipt/canon"
	_ "github.com/sandbox-receipt/receipt/internal/testkit/rapidtest" // for its seed
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/observed"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

var (
	anyPath = rapid.SampledFrom([]string{"/", "/a", "/a/b", "/a/.ssh", "/a/b/.git", "/a/b/.git/config", "/proc", "/dev/null", "/run", "/\x1b[2J"})
	anyText = rapid.OneOf(anyPath, rapid.SampledFrom([]string{"", ".", "..", "a", "net:[1]", "/a/", "\n"}))
	anyType = rapid.SampledFrom([]canon.FileType{
		canon.Directory, canon.Directory, canon.Directory, canon.Regular, canon.Link, canon.Socket, canon.CharDevice, canon.Absent, canon.Denied, "?",
	})
	anyMount = rapid.Custom(func(t *rapid.T) canon.Mount {
		return canon.Mount{
			Point: anyPath.Draw(t, "point"), Root: anyText.Draw(t, "root"), ReadOnly: rapid.Bool().Draw(t, "ro"),
			Device: rapid.SampledFrom([]string{"", "1:1"}).Draw(t, "device"), Type: rapid.SampledFrom([]string{"proc", "tmpfs"}).Draw(t, "type"),
		}
	})
	anyOp = rapid.Custom(func(t *rapid.T) canon.Op {
		a, b := anyPath.Draw(t, "a"), anyPath.Draw(t, "b")
		op := rapid.SampledFrom([]canon.Op{
			{Kind: canon.Bind, Source: a}, {Kind: canon.ROBind, Source: a}, {Kind: canon.ROBind, Source: a, Absent: true},
			{Kind: canon.Overlay, Source: a, Work: b, Lower: []string{b}}, {Kind: canon.ROOverlay, Lower: []string{a, b}},
			{Kind: canon.Tmpfs, Perms: "0755"}, {Kind: canon.Chmod, Perms: "0755"}, {Kind: canon.Symlink, Target: a},
			{Kind: canon.Proc}, {Kind: canon.Dev}, {Kind: canon.RemountRO},
		}).Draw(t, "op")
		op.Dest = anyPath.Draw(t, "dest")
		return op
	})
)

// TestHostileReceipt feeds in facts that no host could have, as `show` and `lint`
// may be handed: nothing panics or hangs, and what is printed stays text.
func TestHostileReceipt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := drawExecution(t)
		var printed []string
		for _, f := range lint.CheckRun(e) {
			printed = append(printed, f.Message, f.Fix)
		}
		for _, row := range lint.Summarize(&e.Launch).Rows() {
			printed = append(printed, row.Text)
		}
		for _, c := range observed.Check(e, e.Reach()) {
			printed = append(printed, c.String())
		}
		if all := strings.Join(printed, " "); strings.ContainsFunc(all, unicode.IsControl) {
			t.Fatalf("not safe to print: %q", all)
		}
	})
}

// TestDeepPaths would run for hours, were the cost not bounded by [canon.MaxPath].
func TestDeepPaths(t *testing.T) {
	deep := strings.Repeat("/a", 1<<20)
	e := &receipt.Execution{Observation: &receipt.Observation{Method: receipt.ByPtrace}}
	e.User.Home, e.Workspace, e.Protected, e.Repositories = deep, deep, []string{deep}, []string{deep}
	e.Sandbox.Sandbox = &canon.Sandbox{Caller: canon.User, Cwd: deep, Namespaces: canon.Namespaces{PID: canon.Private}, Filesystem: []canon.Op{
		{Kind: canon.Bind, Source: deep, Dest: "/x"}, {Kind: canon.Tmpfs, Dest: deep},
		{Kind: canon.Proc, Dest: "/proc"}, {Kind: canon.Tmpfs, Dest: "/proc" + deep},
	}}
	e.Watched.Files = []canon.File{{Path: "/", Type: canon.Directory}}
	if got := lint.CheckRun(e)[0].ID; got != lint.SigningKeyExposed {
		t.Errorf("the gravest finding is %s", got)
	}
	if lint.Summarize(&e.Launch).Bypass == "" || len(observed.Check(e, e.Reach())) == 0 {
		t.Error("a sandbox that cannot be followed is taken on trust")
	}
}

func drawExecution(t *rapid.T) *receipt.Execution {
	e := &receipt.Execution{Observation: &receipt.Observation{Method: receipt.ByPtrace, Exec: new(receipt.ObservedExec)}}
	e.Sandbox.Sandbox = &canon.Sandbox{Caller: canon.User, Cwd: anyText.Draw(t, "cwd"), Filesystem: rapid.SliceOfN(anyOp, 1, 6).Draw(t, "ops")}
	for _, op := range rapid.SliceOfN(anyOp, 0, 2).Draw(t, "masks") {
		e.Masks = append(e.Masks, canon.Mask{Op: op, After: rapid.IntRange(0, len(e.Sandbox.Filesystem)-1).Draw(t, "after")})
	}
	e.User.Home, e.Workspace = anyText.Draw(t, "home"), anyText.Draw(t, "workspace")
	e.Protected, e.Watch = rapid.SliceOfN(anyText, 0, 2).Draw(t, "protected"), rapid.SliceOfN(anyText, 0, 2).Draw(t, "watch")
	e.Repositories = rapid.SliceOfN(anyText, 0, 2).Draw(t, "repositories")
	e.Spelling.Stdio = []canon.Descriptor{{Kind: canon.Regular, Path: anyText.Draw(t, "stdin")}}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(anyPath, 0, 30).Draw(t, "files")))) {
		e.Watched.Files = append(e.Watched.Files, canon.File{
			Path: p, Type: anyType.Draw(t, "type"), Target: anyText.Draw(t, "target"), Empty: rapid.Bool().Draw(t, "empty"),
		})
		e.Observation.Paths = append(e.Observation.Paths, receipt.ObservedPath{Path: anyText.Draw(t, "seen"), Inside: receipt.SeenWritable})
	}
	e.Watched.Mounts = rapid.SliceOfN(anyMount, 0, 4).Draw(t, "host mounts")
	slices.SortFunc(e.Watched.Mounts, func(a, b canon.Mount) int { return cmp.Compare(a.Point, b.Point) })
	for _, m := range rapid.SliceOfN(anyMount, 0, 4).Draw(t, "mounts") {
		e.Observation.Mounts = append(e.Observation.Mounts, receipt.ObservedMount{Mount: m})
	}
	return e
}
