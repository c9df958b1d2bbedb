package wrap_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// during runs script in a sandbox once the host has run before, and ends the sandbox
// once the host has run after. It returns what the script printed.
func (w *world) during(l launcher, options, before, script, after string) string {
	w.Helper()
	cmd := w.sh(l, options, "echo started; read go; { "+script+"; } 2>/dev/null; echo done; read end")
	in, out := w.converse(cmd)
	host := func(line string) {
		if said := w.shell(line); said != "" {
			w.Fatalf("%s: %s", line, said)
		}
		_, err := io.WriteString(in, "\n")
		w.must(err)
	}
	host(before)
	var printed string
	for out.Scan() && out.Text() != "done" {
		printed += out.Text()
	}
	host(after)
	w.must(cmd.Wait())
	return printed
}

// converse starts cmd, and waits for its first line.
func (w *world) converse(cmd *exec.Cmd) (io.WriteCloser, *bufio.Scanner) {
	w.Helper()
	in, err := cmd.StdinPipe()
	w.must(err)
	pipe, err := cmd.StdoutPipe()
	w.must(err)
	w.must(cmd.Start())
	out := bufio.NewScanner(pipe)
	if !out.Scan() {
		w.Fatalf("%s did not start", cmd)
	}
	return in, out
}

const guarded = sound + "--bind @/project @/project --ro-bind /dev/null @/project/.env --tmpfs @/.aws --ro-bind @/project/config @/project/config "

func (w *world) plantGuarded() {
	w.shell("rm -rf ~/.aws* ~/.kube ~/.netrc .env* config")
	w.write("project/.env", "old\n")
	w.write("project/config", "old\n")
	w.write(".aws/credentials", "old\n")
}

func TestLostMaskFailsTheRun(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for name, c := range map[string]struct{ before, script, after, lost string }{
			"sed -i":             {"sed -i s/old/leak/ .env", "cat .env", "", "project/.env"},
			"saved twice":        {"sed -i s/old/new/ .env; sed -i s/new/leak/ .env", "cat .env", "", "project/.env"},
			"an editor's backup": {"mv .env .env~; echo leak > .env", "cat .env", "", "project/.env"},
			"put back":           {"mv .env .env~; echo leak > .env", "cat .env", "mv .env~ .env", "project/.env"},
			"linked back":        {"ln .env .env~; rm .env; ln .env~ .env; rm .env~", "sed s/old/leak/ .env", "", "project/.env"},
			"a directory":        {"mv ~/.aws ~/.aws~; mkdir ~/.aws; echo leak > ~/.aws/credentials", "cat ~/.aws/*", "", ".aws"},
			"a read-only file":   {"sed -i s/old/new/ config", "echo leak > config && cat config", "", "project/config"},
		} {
			for _, l := range []launcher{w.bare(), w.run(), {w.dropIn}} {
				w.plantGuarded()
				if got := w.during(l, guarded, c.before, c.script, c.after); got != "leak" {
					w.Fatalf("%s: %v gives %q", name, l, got)
				}
				if len(l) == 1 && l[0] != w.dropIn {
					continue
				}
				if e := w.last(); !slices.Equal(e.LostMasks, []string{w.home + "/" + c.lost}) || !slices.Contains(e.Critical, "lost_masks") {
					w.Errorf("%s: lost %q, critical %q", name, e.LostMasks, e.Critical)
				}
				w.expect(w.verifyLast(), 1, "did not protect it")
			}
		}
	})
}

func TestHarmlessChangesLoseNoMask(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.plantGuarded()
		const changes = "echo more >> .env; chmod 600 config; echo more > ~/.aws/config; sed -i s/old/new/ ~/.aws/credentials; touch other"
		if got := w.during(w.run(), guarded, changes, "cat .env ~/.aws/*; cp config .env.local", ""); got != "" {
			w.Errorf("it read %q", got)
		}
		if e := w.last(); e.LostMasks != nil || e.Critical != nil {
			w.Errorf("lost %q, critical %q", e.LostMasks, e.Critical)
		}
		w.expect(w.verifyLast(), 0, "")
	})
}

func TestLostMaskIsToldAtOnce(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.plantGuarded()
		cmd := w.sh(w.preset("agent"), "", "echo started; read end")
		said, err := cmd.StderrPipe()
		w.must(err)
		in, _ := w.converse(cmd)
		w.shell("sed -i s/old/new/ .env")
		if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "/project/.env") {
			w.Errorf("it said %q", line)
		}
		in.Close()
		w.wait(cmd)
		w.judge("preset:agent", 1, "mask-lost")
	})
}

func TestSecretThatAppearsDuringTheRun(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write("hides.yaml", "version: 1\nrules: {readable: [/], writable: ['${workspace}'], hidden: ['${home}/.kube', '${home}/.netrc']}\n")
		w.write("other", "leak\n")
		for name, c := range map[string]struct{ ahead, before, script string }{
			"a login":    {"", "mkdir ~/.kube; echo leak > ~/.kube/config", "cat ~/.kube/config"},
			"a new link": {"ln -s .aws/credentials ~/.netrc", "ln -sf other ~/.netrc", "cat ~/.netrc"},
		} {
			for _, l := range []launcher{w.bare(), w.run(), w.preset("agent")} {
				w.plantGuarded()
				w.shell(c.ahead)
				options, profile := guarded, "hides.yaml"
				if slices.Contains(l, "--preset") {
					options, profile = "", "preset:agent"
				}
				if got := w.during(l, options, c.before, c.script, ""); got != "leak" {
					w.Fatalf("%s: %v gives %q", name, l, got)
				}
				if len(l) > 1 {
					w.judge(profile, 1, "within sight during the run")
				}
			}
		}
		w.plantGuarded()
		w.during(w.preset("strict"), "", "echo new > ~/.netrc", "true", "")
		w.judge("preset:strict", 0, "")
	})
}

func TestMountThatArrivesDuringTheRun(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		w.mountScratch(w.home+"/media", unix.MS_SHARED)
		w.must(os.Mkdir(w.home+"/media/stick", 0o755))
		try := func(l launcher, options string) string {
			defer w.shell("umount ~/media/stick")
			return w.during(l, options, "mount -t tmpfs none ~/media/stick", "mountpoint -q ~/media/stick && touch ~/media/stick/x && echo wrote", "")
		}
		if got := try(w.bare(), sound); got != "wrote" {
			w.Fatalf("bare bwrap gives %q", got)
		}
		for _, options := range []string{sound, mounts + "--unshare-pid --cap-drop ALL", narrow + "--ro-bind @/media @/media"} {
			if got := try(w.run(), options); got != "" {
				w.Errorf("%s: the mount arrived writable", options)
			}
			w.expect(w.verifyLast(), 0, "")
		}
		if got := try(w.preset("agent"), ""); got != "" {
			w.Error("the mount arrived writable under the preset")
		}
		w.judge("preset:agent", 0, "")
		if got := try(w.run(), narrow+"--bind @/media @/media"); got != "wrote" {
			w.Error("the mount did not arrive under a writable bind")
		}
		w.expect(w.verifyLast(), 0, "")
		// Without CAP_SYS_CHROOT, root cannot enter the sandbox's mounts.
		if got := try(append(launcher{"setpriv", "--bounding-set", "-sys_chroot"}, w.run()...), mounts+"--unshare-pid --cap-drop ALL"); got != "wrote" {
			w.Fatal("the mount did not arrive")
		}
		w.expect(w.verifyLast(), 1, "media/stick")
	})
}

func TestCommandMayRenameWhatItCan(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const options = sound + "--bind @/project @/project --ro-bind /dev/null @/project/api/.env"
		for after, status := range map[string]int{"": 0, "sed -i s/old/new/ moved/.env": 1} {
			w.shell("rm -rf moved")
			w.write("project/api/.env", "old\n")
			w.during(w.run(), options, "", "mv api moved", after)
			w.expect(w.verifyLast(), status, "")
		}
	})
}

func TestSavedLinkToASecretFailsTheRun(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for _, c := range []struct{ target, change string }{
			{".env.development", "sed -i s/old/leak/ .env"}, {"../shared/app.env", "sed -i s/old/leak/ .env"}, {"cfg/dev", "ln -sfn cfg/prod .env"},
		} {
			for _, l := range []launcher{w.bare(), w.preset("strict"), w.preset("agent")} {
				w.shell("rm -f .env; ln -s " + c.target + " .env")
				w.write("project/"+c.target, "old\n")
				w.write("project/cfg/prod", "leak\n")
				options := ""
				if len(l) == 1 {
					options = sound + "--bind @/project @/project --ro-bind /dev/null " + path.Join(w.project, c.target)
				}
				if got := w.during(l, options, c.change, "cat .env", ""); got != "leak" {
					w.Fatalf("%s: %v gives %q", c.target, l, got)
				}
				if len(l) > 1 {
					w.expect(w.verifyLast(), 1, "did not protect it")
				}
			}
		}
	})
}
