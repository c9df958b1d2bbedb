//go:build interop

package rekor

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox-receipt/receipt/internal/testkit/rekortest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/internal/logtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestInteropV1(t *testing.T) {
	rekortest.InNetwork(t, func(t *testing.T) { exercise(t, rekortest.V1(t), V1) })
}

func TestInteropV2(t *testing.T) {
	rekortest.InNetwork(t, func(t *testing.T) { exercise(t, rekortest.V2(t), V2) })
}

// exercise submits more than a tile of envelopes, the latest of them twice, and
// verifies the proofs once the server is gone.
func exercise(t *testing.T, server *rekortest.Server, api API) {
	log := must(transparency.ParseLog("rekor", must(os.ReadFile(server.KeyFile))))
	config := Config{URL: server.URL, TilesURL: server.TilesURL, Log: log}
	c := must(New(config))
	if got := must(c.Connect(t.Context())); got != api {
		t.Fatalf("detected v%d", got)
	}
	envelopes := logtest.Envelopes(0, 300)
	const repeated = 150 // by default Rekor v2 remembers only the last 256
	first, again := submitAll(t, c, envelopes), submitAll(t, c, envelopes[repeated:])

	stranger := config
	stranger.Log.Key = logtest.P256Key("stranger").Public()
	_ = wantError(t, stranger, "pinned key")
	if api == V2 {
		_ = wantError(t, Config{URL: server.URL, Log: log}, "the URL of the log's tiles")
	}
	server.Stop()
	_ = wantError(t, config, "connection refused")

	for i, s := range envelopes {
		a := must(transparency.Verify(first[i], s, []transparency.Log{log}))
		if a.Time.IsZero() != (api == V2) || !strings.HasPrefix(a.Checkpoint.Origin, "localhost") {
			t.Errorf("envelope %d: time %v, origin %q", i, a.Time, a.Checkpoint.Origin)
		}
		if i < repeated {
			continue
		}
		b := must(transparency.Verify(again[i-repeated], s, []transparency.Log{log}))
		if a.Index != b.Index || b.Checkpoint.Size != int64(len(envelopes)) {
			t.Errorf("envelope %d is at %d, and again at %d of %d", i, a.Index, b.Index, b.Checkpoint.Size)
		}
	}
}

func submitAll(t *testing.T, c *Client, envelopes []transparency.Signed) []transparency.Entry {
	entries := make([]transparency.Entry, len(envelopes))
	var group errgroup.Group
	group.SetLimit(64)
	for i, s := range envelopes {
		group.Go(func() (err error) {
			entries[i], err = c.Submit(t.Context(), s, logtest.Signer())
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	return entries
}
