package preset_test

import (
	"os"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// As in `sudo -u builder receipt run … > /root/build.log`.
func TestOutputInClosedDirectory(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := runtest.New(t)
		w.Write("$T/logs/build.log", "")
		log, err := os.OpenFile(w.Root+"/logs/build.log", os.O_WRONLY, 0)
		w.Must(err)
		defer log.Close()
		w.Config.Files[1] = log
		w.Must(os.Chmod(w.Root+"/logs", 0))
		e, _ := start(w, preset.Strict, preset.Config{}, "echo built")
		w.Must(os.Chmod(w.Root+"/logs", 0o700))
		got, err := os.ReadFile(log.Name())
		if found := causes(w, preset.Strict, e); err != nil || string(got) != "built\n" || found != nil {
			t.Errorf("the log holds %q, %v, and the profile says %+v", got, err, found)
		}
	})
}
