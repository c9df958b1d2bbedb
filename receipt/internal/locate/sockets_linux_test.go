package locate_test

import (
	"os"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

func TestSocketsThatAToolWorksOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.link(os.Symlink, "$H", "$T/l")
	names := []string{"$H/.local/state/watchman/ada-state/sock", "$H/.tool/a/b/sock", "$H/.ansible/cp/a", "$H/.tool/c/sock"}
	for _, name := range []string{names[0], names[1], names[2] + ".passing", "$T/l/.tool/c/sock"} {
		w.serve(name)
	}
	w.Must(os.Rename(w.Expand(names[2]+".passing"), w.Expand(names[2])))
	w.closes(lint.SocketReachable, sandboxtest.Program(t, "socat")+" -u UNIX:$f -", names...)
}
