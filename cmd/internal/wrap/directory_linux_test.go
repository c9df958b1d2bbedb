package wrap_test

import (
	"os"
	"testing"
)

func TestLaunchDirectoryThatTheSandboxLacks(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const options = system + "--dev /dev --proc /proc --unshare-all --cap-drop ALL --ro-bind @/data @/data"
		w.must(os.Mkdir(w.home+"/data", 0o755))
		from := func(dir, want string) {
			w.Helper()
			cmd := w.sh(w.run(), options, "pwd")
			if cmd.Dir = dir; w.ok(cmd) != want+"\n" {
				w.Fatalf("from %s, it did not start in %s", dir, want)
			}
		}
		for _, learned := range []string{w.project, "/etc"} {
			from(learned, w.home)
			w.learn("exact.yaml")
			for _, dir := range []string{w.project, "/etc", "/tmp"} {
				from(dir, w.home)
				w.judge("exact.yaml", 0, "")
			}
			from("/usr/bin", "/usr/bin")
			w.judge("exact.yaml", 1, "")
		}
	})
}
