package wrap_test

import (
	"cmp"
	"os"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/receipt"
)

// TestHostPolicy does what users do, under whatever AppArmor and Yama allow here.
// `make test-vm` names the observation that each of its policies leaves, or "blocked".
func TestHostPolicy(t *testing.T) {
	t.Parallel()
	want := cmp.Or(os.Getenv("RECEIPT_TEST_OBSERVED"), string(receipt.ByPtrace))
	inEachWorld(t, func(w *world) {
		if want == "blocked" {
			w.expect(w.receipt("run", "--preset", "strict", "--", "true"), 1, "the command did not start")
			if got := w.last().Outcome.Kind; got != receipt.NotStarted {
				w.Errorf("the outcome is %s", got)
			}
			w.expect(w.receipt("doctor"), 1, "AppArmor profile")
			return
		}
		w.write(".ssh/id_ed25519", "fake")
		for _, preset := range []string{"strict", "agent", "dev"} {
			flags := []string{"run", "--preset", preset, "--seccomp", "default", "--changes", "--trace", "--limit", "time=1h"}
			w.expect(w.receipt(slices.Concat(flags, []string{"--", "sh", "-c", "cat ../.ssh/*; touch " + preset + "; exit 3"})...), 3, "No such file")
			e := w.last()
			if o := e.Observation; string(o.Method) != want || (e.Trace.Total > 0) != (o.Method == receipt.ByPtrace) {
				w.Errorf("%s: observed by %s, because %q, and %d programs traced", preset, o.Method, o.Reason, e.Trace.Total)
			}
			if !slices.Contains(e.Changes.Added, w.project+"/"+preset) || !e.Changes.Complete {
				w.Errorf("%s: the changes are %+v", preset, e.Changes)
			}
			w.ok(w.verifyLast())
		}
		// The sandbox is not taken for built while it waits for a file's content.
		slow := w.viaShell("", w.sh(launcher{w.dropIn}, sound+"--tmpfs /tmp --file 3 /tmp/f --tmpfs /mnt", "cat /tmp/f"), "3< <(sleep 0.2; echo late)")
		if w.expect(slow, 0, "late"); len(w.contradictions()) > 0 {
			w.Errorf("an honest run is contradicted: %q", w.contradictions())
		}
		w.expect(w.sh(w.run(limit("time=300ms")...), sound, "sleep 600"), 124, "time limit")
		w.expect(w.sh(w.run(), sound+"--bind /no/such /mnt", "true"), 1, "cannot be found on the host")
		w.expect(w.receipt("doctor"), 0, map[string]string{"ptrace": "full, by ptrace", "block-fd": "partial, by --block-fd"}[want])

		// The proxy denies this, and so dials nothing.
		const ask = `bash -c 'exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:}; printf "CONNECT b.example:443 HTTP/1.1\r\n\r\n" >&3; head -n 1 <&3'`
		w.expect(w.sh(w.run("--allow-host", "a.example"), sound, ask), 0, "403")
	})
}
