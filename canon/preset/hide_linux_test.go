package preset_test

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
)

func TestLocatedSecretIsHiddenUnderEveryName(t *testing.T) {
	if !runtest.OwnMounts(t) {
		return
	}
	w := runtest.New(t)
	w.Write("$W/keys/part/key", secret)
	w.Write("$W/plain", "original")
	for dest, source := range map[string]string{w.Root + "/whole": w.Work, w.Root + "/part": w.Work + "/keys/part"} {
		w.Must(os.Mkdir(dest, 0o755))
		w.Must(unix.Mount(source, dest, "", unix.MS_BIND, ""))
		t.Cleanup(func() { _ = unix.Unmount(dest, unix.MNT_DETACH) })
	}
	reads := []string{"cat keys/part/key", "cat $T/whole/keys/part/key", "cat $T/part/key"}
	check(t, w, preset.Agent, preset.Config{}, reads, nil)
	// That git reads a file in there must not show it.
	located := []reach.Located{{Path: w.Work + "/keys/part/key", Kind: reach.Git}, {Path: w.Work + "/keys", Kind: reach.Credential}}
	check(t, w, preset.Agent, preset.Config{Located: located}, []string{"cat $T/whole/plain"}, reads)
}

func BenchmarkManySecrets(b *testing.B) {
	w := runtest.New(b)
	var c preset.Config
	for i := range 300 {
		name := fmt.Sprintf("%s/service%d/token", w.Work, i)
		w.Write(name, secret)
		c.Located = append(c.Located, reach.Located{Path: name, Kind: reach.Credential})
	}
	for b.Loop() {
		_, err := options(w, preset.Agent, c)
		w.Must(err)
	}
}
