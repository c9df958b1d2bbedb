package hostpath

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// The mounts here are lines of a table alone, so each answers at once. The tests of
// the commands have real ones.
func TestOnlyEnteredMountsAreAsked(t *testing.T) {
	dir, err := Raw(t.TempDir()).EvalSymlinks()
	if err != nil {
		t.Fatal(err)
	}
	var mountinfo string
	for name, filesystem := range map[string]string{
		"nfs": "nfs4 host:/ rw", "fuse": "fuse.sshfs host: rw", "local": "ext4 /dev/a rw",
		"direct": "autofs map rw,fd=3,direct", "indirect": "autofs map rw,fd=3,indirect",
	} {
		mountinfo += "1 0 0:1 / " + string(dir.Child(name)) + " rw - " + filesystem + "\n"
		if err := os.Mkdir(string(dir.Child(name)), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for link, target := range map[string]string{"link": "local/../nfs/x", "chain": string(dir) + "/link", "loop": "loop"} {
		if err := os.Symlink(target, string(dir.Child(link))); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(Recheck)
	for _, c := range []struct {
		name string
		last ending
		want []string
	}{
		{"local/x", follow, nil}, {"nfsx", follow, nil}, {"loop", follow, nil}, {"link", stop, nil}, {"absent/../nfs", follow, nil},
		{"nfs", stop, []string{"nfs/"}}, {"link", follow, []string{"nfs/"}}, {"chain/y", stop, []string{"nfs/"}},
		{"fuse/../nfs", stop, []string{"fuse/", "nfs/"}},
		// A slash says that the question mounts an automount point.
		{"direct", follow, nil}, {"direct", enter, []string{"direct/"}}, {"direct/x", stop, []string{"direct/"}},
		{"indirect", enter, nil}, {"indirect/a", follow, []string{"indirect/a"}}, {"indirect/a/x", stop, []string{"indirect/a/"}},
	} {
		Recheck()
		UseMounts(mountinfo)
		if err := dir.Child(c.name).guard(c.last); err != nil {
			t.Fatal(err)
		}
		var asked []string
		for q, a := range maps.Clone(attempts) {
			<-a.done
			name := string(q.point[len(dir)+1:])
			if q.enters {
				name += "/"
			}
			// On a busy machine an answer can be slow, and then the servers are asked ahead.
			if slices.Contains(c.want, name) || q.kind != server || !wasSlow() {
				asked = append(asked, name)
			}
		}
		if slices.Sort(asked); !slices.Equal(asked, c.want) {
			t.Errorf("%s, ending %d: asked %q, want %q", c.name, c.last, asked, c.want)
		}
	}
}

func wasSlow() bool {
	for _, a := range attempts {
		if <-a.done; a.answered.Sub(a.asked) > slow/2 {
			return true
		}
	}
	return false
}

func TestGlobAgreesWithFilepath(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a/x", "a/y", "b*/x", "c \xff/x"} {
		if err := os.MkdirAll(dir+"/"+name, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, pattern := range []string{"a", "none", "*", "*/x", "*/none", `b\*/?`, "[ab]*/*", "c \xff/*", "["} {
		want, _ := filepath.Glob(dir + "/" + pattern)
		if got, err := Raw(dir + "/" + pattern).Glob(new(100)); err != nil || !slices.Equal(Strings(got), want) {
			t.Errorf("%q: got %q and %v, want %q", pattern, got, err, want)
		}
	}
}

func BenchmarkStat(b *testing.B) {
	b.Cleanup(Recheck)
	for name, mountinfo := range map[string]string{"no such mount": "", "one elsewhere": "1 0 0:1 / /elsewhere rw - nfs host:/ rw\n"} {
		b.Run(name, func(b *testing.B) {
			UseMounts(mountinfo)
			for file := Raw(b.TempDir() + "/absent"); b.Loop(); {
				_, _ = file.Stat()
			}
		})
	}
}
