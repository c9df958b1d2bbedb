package hostfs_test

import (
	"os"
	"path"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/hostfs"
)

// FuzzRepositories plants what an earlier command could have. The search ends, and
// reports only paths that exist, so no file's content gets into a receipt.
func FuzzRepositories(f *testing.F) {
	f.Add("gitdir: store\n", "", "[submodule \"a\"]\n\tpath = sub\n")
	f.Add("gitdir: ./store", ".", "path = .\npath=../..\npath = \"sub/\"")
	f.Add("gitdir: a secret\x00\xff", "../fifo", "path = fifo")
	f.Add("gitdir: store", "../store", strings.Repeat("path = sub/loop\n", 3))
	f.Fuzz(func(t *testing.T, dotGit, commondir, modules string) {
		dir := t.TempDir()
		for name, content := range map[string]string{
			".git": dotGit, ".gitmodules": modules, "store/commondir": commondir, "store/HEAD": "", "store/objects/x": "", "fifo/x": "", "sub/x": "",
		} {
			if err := os.MkdirAll(path.Dir(dir+"/"+name), 0o700); err != nil || os.WriteFile(dir+"/"+name, []byte(content), 0o600) != nil {
				t.Fatalf("cannot write %s", name)
			}
		}
		if unix.Mkfifo(dir+"/fifo/.git", 0o600) != nil || os.Symlink("..", dir+"/sub/loop") != nil {
			t.Fatal("cannot make a FIFO and a symlink")
		}
		for _, found := range hostfs.Repositories(dir) {
			if _, err := os.Stat(canon.Unescape(found)); err != nil || !path.IsAbs(found) || path.Clean(found) != found {
				t.Errorf("found %q: %v", found, err)
			}
		}
	})
}
