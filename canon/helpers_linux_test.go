package canon_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/procfs"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// makeTree lays out, afresh, the host files that the cases name under @.
func makeTree(t testing.TB, dir string) {
	t.Helper()
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		must(t, os.RemoveAll(filepath.Join(dir, e.Name())))
	}
	for _, file := range []string{"a/file", "a/sub/deep", "b/file", "b/.git/config", "secret/key"} {
		sandboxtest.WriteFile(t, filepath.Join(dir, file), file)
	}
	for link, target := range map[string]string{"to-a": "a", "to-sub": "a/sub", "abs-b": dir + "/b", "a/up": "../b", "dangling": "nothing"} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A launch is bwrap's arguments and the process that gives them. In each string,
// @ stands for the tree.
type launch struct {
	args string
	env  string
	dir  string
	root bool
	// fds holds the content of descriptors, with | for NUL.
	fds map[int]string
}

func words(s, tree string) []string {
	fields := strings.Fields(strings.ReplaceAll(s, "@", tree))
	for i, f := range fields {
		if f == `""` {
			fields[i] = ""
		}
	}
	return fields
}

func (l launch) request(t testing.TB, tree string) (*canon.Request, error) {
	t.Helper()
	ctx := canon.Context{Host: thisHost{}}
	status, err := procfs.Read("/proc/self/status")
	must(t, err)
	must(t, ctx.Capabilities.UnmarshalText([]byte(procfs.Field(status, "CapEff"))))
	ctx.Root, ctx.Env, ctx.Dir = l.root, words(l.env, tree), filepath.Join(tree, l.dir)
	if l.root && ctx.Capabilities == 0 {
		ctx.Capabilities = 1<<41 - 1
	}
	ctx.Seal, err = canon.NewSealKey(make([]byte, 32))
	must(t, err)
	ctx.Files = map[int]canon.OpenFile{}
	for fd := range l.fds {
		ctx.Files[fd] = canon.OpenFile{Descriptor: canon.Descriptor{Kind: canon.FIFO, Mode: canon.Read}}
	}
	inv, err := canon.Parse(words(l.args, tree), func(fd, _ int) ([]byte, error) {
		content, open := l.fds[fd]
		if !open {
			return nil, errors.New("not open")
		}
		return []byte(strings.NewReplacer("|", "\x00", "@", tree).Replace(content)), nil
	})
	if err != nil {
		return nil, err
	}
	return inv.Canonicalize(ctx)
}

func (l launch) hash(t testing.TB, tree string) canon.Digest {
	t.Helper()
	r, err := l.request(t, tree)
	if err != nil {
		t.Fatalf("%s: %v", l.args, err)
	}
	hash, err := r.Sandbox.Hash()
	must(t, err)
	return hash
}

func newTree(t testing.TB) string {
	t.Helper()
	tree := sandboxtest.Dir(t)
	makeTree(t, tree)
	return tree
}

// thisHost tells canon what it needs of this machine's files.
type thisHost struct{}

func (thisHost) MountTable() []canon.Mount { return nil }

func (thisHost) Lstat(p string) canon.File {
	f := canon.File{Path: p, Type: canon.Regular}
	switch info, err := os.Lstat(canon.Unescape(p)); {
	case errors.Is(err, fs.ErrPermission):
		f.Type = canon.Denied
	case err != nil:
		f.Type = canon.Absent
	case info.IsDir():
		f.Type = canon.Directory
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := os.Readlink(canon.Unescape(p))
		f.Type, f.Target = canon.Link, canon.Escape(target)
	}
	return f
}
