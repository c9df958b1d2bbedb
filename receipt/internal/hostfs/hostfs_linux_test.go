package hostfs

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
)

const mountinfo = `1 0 8:1 / / rw - ext4 /dev/a rw
2 1 0:2 / /a/b rw,nodev shared:1 - tmpfs x rw
3 1 0:3 / /a ro - tmpfs x rw
4 1 0:4 / /c\040d rw - tmpfs x rw
5 4 8:1 /e\134f /c\040d rw - ext4 /dev/a rw
6 3 0:6 / /a/b rw - tmpfs x rw
`

func TestParseMounts(t *testing.T) {
	mounts, err := ParseMounts(mountinfo)
	if err != nil {
		t.Fatal(err)
	}
	var covered []bool
	for _, m := range mounts {
		covered = append(covered, m.Covered)
	}
	if want := []bool{false, true, false, true, false, false}; !slices.Equal(covered, want) {
		t.Errorf("covered: %v, want %v", covered, want)
	}
	if want := (canon.Mount{Point: "/c d", Type: "ext4", Device: "8:1", Root: `/e\f`}); mounts[4].Mount != want || !mounts[1].NoDev || !mounts[2].ReadOnly {
		t.Errorf("got %+v", mounts)
	}
}

func FuzzParseMounts(f *testing.F) {
	f.Add(mountinfo)
	f.Fuzz(func(t *testing.T, table string) {
		mounts, _ := ParseMounts(table)
		for _, m := range mounts {
			if !filepath.IsAbs(m.Point) {
				t.Errorf("the mount point %q is relative", m.Point)
			}
		}
	})
}

// A verifier gets from the facts the answers that the wrapper got from the machine.
func TestFactsReplay(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for _, step := range []error{
		err, os.MkdirAll(dir+"/d/empty", 0o700), os.WriteFile(dir+"/d/\xff", []byte("x"), 0o600),
		os.Link(dir+"/d/\xff", dir+"/hard"), os.Symlink("d/empty", dir+"/link"),
	} {
		if step != nil {
			t.Fatal(step)
		}
	}
	host, err := New()
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]canon.File{
		"/link":       {Path: dir + "/d/empty", Type: canon.Directory, Empty: true},
		"/link/x":     {Path: dir + "/d/empty/x", Type: canon.Absent},
		"/d/gone/x":   {Path: dir + "/d/gone/x", Type: canon.Absent},
		"/hard/x":     {Path: dir + "/hard/x", Type: canon.Absent},
		"/d/\x00ff":   {Path: dir + "/d/\x00ff", Type: canon.Regular, Links: 2},
		"/link/../..": {Path: dir, Type: canon.Directory},
	}
	check := func(h canon.Host) {
		for p, w := range want {
			if got := canon.Resolve(h, dir+p); got.Path != w.Path || got.Type != w.Type || got.Empty != w.Empty || got.Links != w.Links {
				t.Errorf("%T: %q is %+v, want %+v", h, p, got, w)
			}
		}
	}
	check(host)
	facts := host.Facts()
	check(&facts)
	if got := facts.Lstat(dir + "/never-asked"); got.Type != canon.Unknown || facts.Validate() != nil {
		t.Errorf("a path that nobody looked at is %s; the facts are valid: %v", got.Type, facts.Validate())
	}
}
