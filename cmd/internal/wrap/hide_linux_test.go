package wrap_test

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestHideInTheConfiguration(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.write(".ssh/id_rsa", "secret-one")
		w.write("dotfiles/id_ed25519", "secret-two")
		w.must(os.Symlink("../dotfiles/id_ed25519", w.home+"/.ssh/id_ed25519"))
		w.write("project/config/production.yml", "secret-three")
		w.write("notes", "open")
		const script = "mv config moved; cat ~/.ssh/id_rsa ~/dotfiles/id_ed25519 /tmp/again/.ssh/id_rsa */production.yml ~/notes; mv moved config; true"
		options := sound + "--tmpfs /tmp --ro-bind @ /tmp/again --bind @/project @/project"
		dropIn := launcher{w.dropIn}

		if got := w.ok(w.sh(dropIn, options, script)); got != "secret-onesecret-twosecret-onesecret-threeopen" {
			w.Fatalf("without `hide` the command read %q", got)
		}
		open := w.last()
		w.configure("hide:\n  - ~/.ssh\n  - ${workspace}/config/production.yml\n  - ~/.not-there\n")
		if got := w.ok(w.sh(dropIn, options, script)); got != "open" {
			w.Errorf("with `hide` the command read %q", got)
		}
		e := w.last()
		if e.Hash != open.Hash {
			w.Error("the masks changed the hash of the caller's sandbox")
		}
		for _, name := range []string{"/.ssh", "/.ssh/id_ed25519", "/project/config/production.yml", "/.not-there"} {
			if !slices.Contains(e.Hidden, w.home+name) {
				w.Errorf("the receipt's hidden is %q, without %s", e.Hidden, name)
			}
		}

		// Rules that are learned from such a run hold the next to it.
		w.ok(w.receipt("profile", "learn", "--rules", "-o", w.home+"/learned.yaml", w.store().Path(2)))
		w.ok(w.receipt("verify", "--profile", w.home+"/learned.yaml", w.store().Path(2)))
		w.expect(w.receipt("verify", "--profile", w.home+"/learned.yaml", w.store().Path(1)), 1, ".ssh")
		if shown := w.ok(w.receipt("show", w.store().Path(2))); !strings.Contains(shown, "production.yml") {
			w.Errorf("show does not name what was hidden:\n%s", shown)
		}

		w.configure("hide: [\"~\"]\n")
		w.expect(w.sh(dropIn, options, "true"), 125, "since the workspace")
		w.configure("hide: [~/.cache]\n")
		w.write(".cache/home/file", "")
		w.expect(w.sh(dropIn, options+" --bind @/.cache/home /tmp/home --setenv HOME /tmp/home", "true"), 125, "since the sandbox's own home")
		// Each of these would hide nothing.
		for list, want := range map[string]string{
			"[.ssh]": "a path is absolute", "[~/.ssh/*]": "is a pattern", "[~]": "a bare ~", "[/home/$USER/.ssh]": "is not expanded", `["/home/${USER}"]`: "is not expanded",
		} {
			w.configure("hide: " + list + "\n")
			w.expect(w.sh(dropIn, options, "true"), 125, want)
		}
	})
}
