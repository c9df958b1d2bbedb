package run_test

import (
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

func TestLibraryMasksTheKeysOfOtherStates(t *testing.T) {
	w := runtest.New(t)
	const usual = "$H/.local/state/receipt"
	key := w.Read(usual + "/receipt.key")
	w.Write("$T/named.key", key)
	w.Write(usual+"/config.yaml", w.Expand("{key: $T/named.key, seal_key: 'env://SEAL'}"))
	w.UseState(w.Root + "/state")
	options := w.Words("--ro-bind / / --unshare-all --cap-drop ALL")
	if _, out := w.Shell(options, "cat $T/named.key "+usual+"/receipt.key "+usual+"/receipt.pub"); strings.Contains(out, "PRIVATE") || !strings.Contains(out, "PUBLIC") {
		t.Errorf("the command read:\n%s", out)
	}
	c := w.Config
	c.Args, c.Env = options, append(c.Env, "SEAL="+key)
	if _, err := run.Prepare(c); err == nil || !strings.Contains(err.Error(), "--unsetenv SEAL") {
		t.Errorf("with a key in a variable: %v", err)
	}
}

func TestStateThatOnlyTheCommandIsGiven(t *testing.T) {
	w := runtest.New(t)
	own := w.Config.Store.Dir()
	w.UseState(w.Root + "/moved/receipt")
	w.UseState(own)
	options := w.Words("--ro-bind / / --unshare-all --cap-drop ALL")
	for given, readable := range map[string]bool{"UNRELATED": true, "XDG_STATE_HOME": false} {
		_, out := w.Shell(append(options, "--setenv", given, w.Root+"/moved"), "cat $T/moved/receipt/receipt.key")
		if strings.Contains(out, "PRIVATE") != readable {
			t.Errorf("with %s, the command read:\n%s", given, out)
		}
	}
}
