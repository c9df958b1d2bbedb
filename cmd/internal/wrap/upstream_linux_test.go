package wrap_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// withArgsFile runs words through a shell, with file as the --args on descriptor 7.
func (w *world) withArgsFile(program, words, file string) *exec.Cmd {
	w.write("args", strings.ReplaceAll(file, " ", "\x00"))
	return w.command("/bin/sh", "-c", `exec "$0" --bind / / `+words+` 7<"$HOME/args" 8</dev/null`, program)
}

// patchedBwrap installs a copy of the real bwrap at another version, in which one
// option has another name of the same length. It returns its directory.
// Its callers are not parallel: another test's child could keep the new program busy.
func (w *world) patchedBwrap(version, option, renamed string) string {
	program, err := os.ReadFile(w.bare()[0])
	w.must(err)
	program = regexp.MustCompile(`bubblewrap 0\.\d+\.\d+\x00`).ReplaceAllFunc(program, func(old []byte) []byte {
		return []byte("bubblewrap " + version + "\x00\x00\x00")[:len(old)]
	})
	dir := sandboxtest.Dir(w.T)
	w.must(os.WriteFile(dir+"/bwrap", bytes.ReplaceAll(program, []byte(option+"\x00"), []byte(renamed+"\x00")), 0o755))
	return dir
}

func withPath(dir string, cmd *exec.Cmd) *exec.Cmd {
	cmd.Env = append(cmd.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	return cmd
}

func TestDropInRejectsAsBwrapDoes(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for _, c := range [][2]string{
			{"--nonsense touch ran"}, {"-x touch ran"}, {"--chdir=/ touch ran"}, {"--bind /"}, {"--args"}, {"--args x touch ran"},
			{"--args 99 touch ran"}, {"--size 0 --tmpfs /tmp touch ran"}, {"--perms 9 --dir /tmp touch ran"},
			{"--perms 0700 --perms 0700 --tmpfs /tmp touch ran"}, {"--perms 0700 --chdir / touch ran"},
			{"--tmp-overlay /tmp touch ran"}, {"--overlay-src /usr touch ran"}, {"--cap-add CAP_NONE touch ran"},
			{"--uid x touch ran"}, {"--disable-userns touch ran"}, {"--argv0 a --argv0 b touch ran"}, {"--info-fd x touch ran"},
			{"--add-seccomp-fd 8 --nonsense touch ran"}, {"--level-prefix --nonsense touch ran"}, {"--setenv a=b c touch ran"},
			{"--args 7 touch ran", "--nonsense"}, {"--args 7 touch ran", "--args 8"}, {"--args 7 touch ran", "--bind /"},
			{"--args 7 --size 0 touch ran", "--unshare-pid"}, {"--hostname h touch ran"}, {"--as-pid-1 touch ran"},
		} {
			want, got := w.finish(w.withArgsFile(w.bare()[0], c[0], c[1])), w.finish(w.withArgsFile(w.dropIn, c[0], c[1]))
			if got != want || want.Status.ExitStatus() != 1 {
				w.Errorf("%q: got %+v, want %+v", c, got, want)
			}
		}
		w.expect(w.withArgsFile(w.dropIn, "--unshare-pid", ""), 1, "usage: ")

		// bwrap takes each of these.
		for _, c := range [][2]string{
			{"--tmpfs /tmp/../tmp touch ran"}, {"--info-fd +8 touch ran"}, {"--args +7 touch ran"}, {"--args 7 touch ran", "touch ran"},
			{"--disable-userns --info-fd +8 --args 7 touch ran", "--unshare-user"},
		} {
			w.expect(w.withArgsFile(w.dropIn, c[0], c[1]), 125, "receipt: ")
		}
		for option, words := range map[string]string{"--die-with-parent": "--from-the-future", "--remount-ro": "--new-option /"} {
			newer := w.patchedBwrap("0.9.9", option, strings.Fields(words)[0])
			w.ok(w.withArgsFile(newer+"/bwrap", words+" true", ""))
			w.expect(withPath(newer, w.withArgsFile(sandboxtest.Binary("receipt-bwrap"), words+" touch ran", "")), 125, "unknown bwrap option")
		}
		if exists(w.project + "/ran")() {
			w.Error("a command ran")
		}
	})
}

func TestOlderBwrapIsNamed(t *testing.T) {
	inEachWorld(t, func(w *world) {
		old := w.patchedBwrap("0.6.1", "--disable-userns", "--xxxxxxxxxxxxxx")
		w.expect(withPath(old, w.receipt("run", "--preset", "strict", "--", "true")), 1,
			"version 0.6.1, lacks --disable-userns, which the presets use: install bubblewrap 0.8.0 or later")
		w.expect(withPath(old, w.receipt("doctor")), 0, "the presets cannot start")
		w.ok(withPath(old, w.sh(w.run(), sound, "true")))

		older := w.patchedBwrap("0.3.1", "--json-status-fd", "--xxxxxxxxxxxxxx")
		w.expect(withPath(older, w.sh(w.run(), sound, "true")), 1, "which the wrapper adds to every run: install bubblewrap 0.3.2")
		w.expect(withPath(older, w.receipt("doctor")), 1, "install bubblewrap 0.3.2")
	})
}

// A copy that is setuid to an unused account gives nobody a privilege.
func TestSetuidBwrapIsNamed(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give a file away")
	}
	w := newWorld(t)
	dir := w.patchedBwrap("0.9.0", "", "")
	w.must(os.Chown(dir+"/bwrap", 54321, 54321))
	w.must(syscall.Chmod(dir+"/bwrap", 0o4755))
	for _, args := range [][]string{{"run", "--preset", "strict", "--", "true"}, {"doctor"}} {
		if got := w.finish(withPath(dir, w.receipt(args...))); !strings.Contains(got.Stdout+got.Stderr, "sudo chmod u-s "+dir+"/bwrap") {
			t.Errorf("%s: %+v", args[0], got)
		}
	}
}
