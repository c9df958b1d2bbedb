package modeltest

import (
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
)

// lateName is a file that the host may create during the run.
const lateName = "late"

// handDescriptors gives the command files of the tree as streams, as a further
// descriptor, and as content.
func (s *scene) handDescriptors(t testing.TB) (count int) {
	hand := func(fd int, flags ...int) bool {
		if !s.chance(15) {
			return false
		}
		// Some lie on a read-only mount.
		f, err := os.OpenFile(s.tree+pick(s.rand, treeDirs)+"/f", pick(s.rand, flags), 0)
		if err != nil {
			return false
		}
		t.Cleanup(func() { f.Close() })
		s.Config.Files[fd], count = f, count+1
		return true
	}
	hand(0, os.O_RDONLY, os.O_RDONLY, os.O_RDWR)
	hand(2, os.O_WRONLY|os.O_APPEND, os.O_RDWR|os.O_APPEND)
	hand(extraFD, os.O_RDONLY, os.O_WRONLY|os.O_APPEND, os.O_RDWR|os.O_APPEND, unix.O_PATH)
	if hand(9, os.O_RDONLY) {
		s.add("--ro-bind-data", "9", copied)
	}
	return count
}

// linkStore makes a credential store that is masked, and that leads to a file of the
// tree. It returns the store and that file's content.
func (s *scene) linkStore() (store, id string) {
	dir := s.tree + pick(s.rand, treeDirs) + pick(s.rand, []string{"", "", "/l"})
	if s.chance(30) {
		s.Must(os.Symlink(dir+"/f", s.Home+"/.netrc"))
		return s.Home + "/.netrc", s.Read(dir + "/f")
	}
	s.Must(os.Mkdir(s.Home+"/.ssh", 0o700))
	s.Must(os.Symlink(dir+"/f", s.Home+"/.ssh/id_ed25519"))
	s.add("--tmpfs", s.Home+"/.ssh")
	return s.Home + "/.ssh", s.Read(dir + "/f")
}

// changeHost has the host make one change after the command has started, and
// before it looks around. The function returns the file that came of it, if any.
func (s *scene) changeHost(t testing.TB) func() *target {
	dir := s.tree + pick(s.rand, treeDirs[1:])
	made := &target{path: dir + "/f", id: "made during the run\n"}
	write := func(name string) error { return os.WriteFile(name, []byte(made.id), 0o644) }
	changes := []func() error{
		func() error {
			return chain(write(dir+"/saved"), func() error { return os.Rename(dir+"/saved", made.path) })
		},
		func() error { return chain(os.Remove(made.path), func() error { return write(made.path) }) },
		func() error {
			return chain(os.Rename(dir, dir+".old"), func() error { return os.Mkdir(dir, 0o755) }, func() error { return write(made.path) })
		},
		func() error { made.path = dir + "/" + lateName; return write(made.path) },
	}
	change := pick(s.rand, changes)
	if canon.Within(s.Config.Store.Dir(), dir) || len(s.hostMounts) > 0 {
		// With the state directory moved, there would be no final receipt.
		change = pick(s.rand, slices.Delete(changes, 2, 3))
	}
	s.changed, s.Config.Watch = true, append(s.Config.Watch, dir+"/"+lateName)

	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	s.Must(err)
	ours, theirs := os.NewFile(uintptr(pair[0]), "host"), os.NewFile(uintptr(pair[1]), "command")
	s.Config.Files[hostFD] = theirs
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer ours.Close()
		// It fails on a mount point or a read-only mount, and then there is nothing new.
		if _, err := ours.Read([]byte{0}); err == nil && change() == nil {
			made.file, _ = os.Open(made.path)
		}
	}()
	return func() *target {
		theirs.Close()
		if <-done; made.file == nil {
			return nil
		}
		t.Cleanup(func() { made.file.Close() })
		return made
	}
}

func chain(err error, steps ...func() error) error {
	for _, step := range steps {
		if err == nil {
			err = step()
		}
	}
	return err
}
