//go:build interop

package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/internal/testkit/rekortest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency"
)

// cosign verifies the receipt in file, and that it is about the sandbox of run.json.
func (u logUser) cosign(file, flags string) *exec.Cmd {
	statement, err := u.bundle("run.json").Unverified()
	u.ok(err)
	return u.command(fmt.Sprintf("%s verify-blob-attestation --key state/receipt.pub --type %s --bundle %s --digest %s --digestAlg sha256 %s",
		sandboxtest.Program(u, "cosign"), receipt.ExecutionType, file, statement.Predicate.(*receipt.Execution).Hash.Hex(), flags))
}

func (u logUser) write(name string, data []byte) { u.ok(os.WriteFile(u.path(name), data, 0o600)) }

// tamper writes run.json, changed, to bad.json.
func (u logUser) tamper(change func(*receipt.Bundle)) string {
	b := u.bundle("run.json")
	change(b)
	data, err := b.Marshal()
	u.ok(err)
	u.write("bad.json", data)
	return "bad.json"
}

func TestInteropCosignWithTheLogIgnored(t *testing.T) {
	sandboxtest.InNetwork(t, func(t *testing.T) {
		u := newLogUser(t)
		u.expect(u.wrap("--no-log -o run.json", "true"), 0)
		u.expect(u.cosign("run.json", "--insecure-ignore-tlog"), 0, "Verified OK")
		u.expect(u.wrap("-o weaker.json", "--share-net true"), 0)
		u.expect(u.cosign("weaker.json", "--insecure-ignore-tlog"), 1, "does not match any digest")
		u.expect(u.wrap("--state elsewhere -o foreign.json", "true"), 0)
		u.expect(u.cosign("foreign.json", "--insecure-ignore-tlog"), 1, "could not verify envelope")
	})
}

func TestInteropCosignWithTheEmbeddedLog(t *testing.T) {
	sandboxtest.InNetwork(t, func(t *testing.T) {
		u := newLogUser(t)
		for _, flags := range []string{"-o first.json", "-o second.json", "-o run.json", "--state elsewhere"} {
			u.expect(u.wrap(flags, "true"), 0)
		}
		u.write("root.json", u.expect(u.command("receipt log trusted-root"), 0))
		u.write("other-root.json", u.expect(u.command("receipt log trusted-root --state elsewhere"), 0))
		for _, file := range []string{"first.json", "run.json"} {
			u.expect(u.cosign(file, "--trusted-root root.json"), 0, "Verified OK")
		}
		u.expect(u.cosign("run.json", "--trusted-root other-root.json"), 1, "failed to verify log inclusion")
		for _, change := range []func(*receipt.Bundle){
			func(b *receipt.Bundle) { b.LogEntries = nil },
			func(b *receipt.Bundle) { b.LogEntries = u.bundle("second.json").LogEntries },
			func(b *receipt.Bundle) { b.LogEntries[0].InclusionProof.Hashes[0][0] ^= 1 },
		} {
			u.expect(u.cosign(u.tamper(change), "--trusted-root root.json"), 1, "failed to verify log inclusion")
		}
	})
}

func TestInteropRekor(t *testing.T) {
	rekortest.InNetwork(t, func(t *testing.T) {
		u := newLogUser(t)
		v1, v2 := rekortest.V1(t), rekortest.V2(t)
		for range 9 {
			u.expect(u.wrap("", "true"), 0)
		}
		u.expect(u.wrap("--no-log -o run.json", "true"), 0)
		u.submitAndResume(v1, true)
		u.submitAndResume(v2, false)
		v1.Stop()
		v2.Stop()

		s, _ := u.state()
		for n := range uint64(10) {
			b, err := s.Read(n + 1)
			u.ok(err)
			if len(b.LogEntries) != 3 {
				t.Fatalf("receipt %d has %d proofs", n+1, len(b.LogEntries))
			}
			u.wantProof(b, b.LogEntries[1], v1, true)
			u.wantProof(b, b.LogEntries[2], v2, false)
		}
		for name, server := range map[string]*rekortest.Server{"v1.yaml": v1, "v2.yaml": v2} {
			u.expect(u.command("receipt profile learn run.json -o "+name+" --log-key "+server.KeyFile), 0)
			for n := range uint64(10) {
				u.expect(u.command("receipt verify "+s.Path(n+1)+" --profile "+name), 0)
			}
		}
		u.expect(u.command("receipt verify run.json --profile v1.yaml"), 0, "the time of logging")
		u.expect(u.command("receipt verify run.json --profile v2.yaml"), 0, "the signer's word")
		u.expect(u.command("receipt log check"), 0, "10 with a valid proof")
		u.write("embedded.json", u.expect(u.command("receipt log trusted-root"), 0))
		u.write("v1.json", u.expect(u.command("receipt log trusted-root --rekor-key "+v1.KeyFile), 0))
		all := strings.TrimPrefix(s.Path(10), u.dir+"/")
		u.expect(u.cosign(all, "--trusted-root embedded.json"), 0, "Verified OK")
		u.expect(u.cosign(all, "--trusted-root v1.json"), 0, "Verified OK")
		u.expect(u.cosign("run.json", "--trusted-root v1.json"), 0, "Verified OK")
		u.expect(u.cosign("run.json", "--trusted-root embedded.json"), 1, "failed to verify log inclusion")
		u.expect(u.cosign("run.json", "--insecure-ignore-tlog"), 0, "Verified OK")
	})
}

// submitAndResume sends the store of ten through a proxy that fails after four,
// then directly, and then sends run.json, which the log has already.
func (u logUser) submitAndResume(server *rekortest.Server, seesPayload bool) {
	target, err := url.Parse(server.URL)
	u.ok(err)
	var posts atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && posts.Add(1) > 4 {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer proxy.Close()
	submit := "receipt log submit --rekor-key " + server.KeyFile
	if server.TilesURL != "" {
		submit += " --rekor-tiles " + server.TilesURL
	}
	submit += " --rekor "
	u.expect(u.command(submit+proxy.URL+" --jobs 1"), 1, proxy.URL+": 4 receipts added", "403 Forbidden")
	out := u.expect(u.command(submit+server.URL), 0, server.URL+": 6 receipts added, 4 there already")
	if bytes.Contains(out, []byte("operator will see")) != seesPayload {
		u.Errorf("wrong notice about the payload:\n%s", out)
	}
	u.expect(u.command(submit+server.URL+" run.json --state none --key state/receipt.key"), 0, "1 receipt added")
}

func (u logUser) wantProof(b *receipt.Bundle, e transparency.Entry, server *rekortest.Server, timed bool) {
	log, err := logbook.ServerKey(server.KeyFile, "", time.Time{})
	u.ok(err)
	key, err := receipt.ParsePublicKey(u.read("state/receipt.pub"))
	u.ok(err)
	in, err := transparency.Verify(e, b.Signed(key), []transparency.Log{log})
	u.ok(err)
	if in.Time.IsZero() == timed || in.Checkpoint.Size > 10 {
		u.Errorf("time %v in a log of %d", in.Time, in.Checkpoint.Size)
	}
}
