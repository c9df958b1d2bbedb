package rekor

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/hex"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/sigstore/rekor/pkg/generated/models"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/internal/logtest"
)

// These tests inject faults. The real servers are behind the tag interop.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// submitted is the index of the envelope that each test submits.
const submitted = 2

// A fake is a log that already holds the submitted envelope.
type fake struct{ *logtest.Log }

func (f fake) encode(e transparency.Entry) []byte {
	if f.Kind == logtest.RekorV2 {
		return must(json.Marshal(e))
	}
	p := e.InclusionProof
	proof := &models.InclusionProof{Checkpoint: &p.Checkpoint.Envelope, LogIndex: &p.LogIndex, TreeSize: &p.TreeSize, RootHash: new(hex.EncodeToString(p.RootHash[:]))}
	for _, h := range p.Hashes {
		proof.Hashes = append(proof.Hashes, hex.EncodeToString(h[:]))
	}
	return must(stdjson.Marshal(models.LogEntry{"ab": {
		Body: base64.StdEncoding.EncodeToString(e.CanonicalizedBody), IntegratedTime: &e.IntegratedTime,
		LogID: new(hex.EncodeToString(e.LogID.KeyID)), LogIndex: &e.LogIndex,
		Verification: &models.LogEntryAnonVerification{InclusionProof: proof, SignedEntryTimestamp: e.InclusionPromise.SignedEntryTimestamp},
	}}))
}

func reply(code int, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_, _ = w.Write(body)
	}
}

func (f fake) created(e transparency.Entry) http.HandlerFunc {
	return reply(http.StatusCreated, f.encode(e))
}

// serve answers the greeting as the log would, and all else with handler.
func (f fake) serve(t *testing.T, handler http.HandlerFunc) Config {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch {
		case r.URL.Path != "/api/v1/log":
			handler(w, r)
		case f.Kind == logtest.RekorV1:
			reply(http.StatusOK, must(json.Marshal(map[string]string{"signedTreeHead": f.Checkpoint()})))(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return Config{URL: server.URL, Log: f.Public()}
}

func submit(config Config) (transparency.Entry, error) {
	return must(New(config)).Submit(context.Background(), logtest.Envelope(submitted), logtest.Signer())
}

func (f fake) wantProof(t *testing.T, config Config) {
	t.Helper()
	got, err := submit(config)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(f.Entry(submitted), got); diff != "" {
		t.Error(diff)
	}
}

func wantError(t *testing.T, config Config, want string) error {
	t.Helper()
	e, err := submit(config)
	if err == nil || e.CanonicalizedBody != nil {
		t.Fatalf("got an entry, and error %v", err)
	}
	text := err.Error()
	if !strings.Contains(text, want) || !strings.HasPrefix(text, config.URL) || strings.ContainsAny(text, "\x1b\n") || len(text) > 1000 {
		t.Errorf("error %q, want one short line with the URL and %q", text, want)
	}
	return err
}

func eachAPI(t *testing.T, test func(*testing.T, fake)) {
	t.Parallel()
	for _, kind := range []logtest.Kind{logtest.RekorV1, logtest.RekorV2} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(t, fake{logtest.New(kind, 5)})
		})
	}
}

func TestBadAnswers(t *testing.T) {
	eachAPI(t, func(t *testing.T, f fake) {
		changed, stranger, forged := f.Entry(submitted), logtest.New(f.Kind, 5), f.Entry(submitted)
		changed.InclusionProof.Hashes[0][0] ^= 1
		stranger.Key = logtest.P256Key("stranger")
		forged.InclusionProof.Checkpoint.Envelope = stranger.Checkpoint()
		for name, c := range map[string]struct {
			handler http.HandlerFunc
			want    string
		}{
			"HTML":           {reply(201, []byte("<html>\x1b[2J")), "not Rekor's"},
			"nothing":        {reply(201, nil), "not Rekor's"},
			"empty object":   {reply(201, []byte("{}")), "not Rekor's"},
			"empty entry":    {reply(201, []byte(`{"ab":{}}`)), "not Rekor's"},
			"huge":           {reply(201, bytes.Repeat([]byte(" "), 2*maxAnswerSize)), "larger than"},
			"hostile error":  {reply(403, bytes.Repeat([]byte("\x1b[2J\n"), 1000)), "403 Forbidden"},
			"bare duplicate": {reply(409, []byte("{}")), "without saying where"},
			"another's":      {f.created(f.Entry(1)), "not about this receipt"},
			"changed hash":   {f.created(changed), "does not lead"},
			"another log":    {f.created(stranger.Entry(submitted)), "pinned key"},
			"forged":         {f.created(forged), "not signed by the log's key"},
			"redirect": {func(w http.ResponseWriter, r *http.Request) {
				http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			}, "307"},
		} {
			t.Run(name, func(t *testing.T) {
				if err := wantError(t, f.serve(t, c.handler), c.want); errors.Is(err, ErrRejected) {
					t.Error("the server's fault was laid on the envelope")
				}
			})
		}
		if err := wantError(t, f.serve(t, reply(400, []byte("too odd"))), "too odd"); !errors.Is(err, ErrRejected) {
			t.Error("a 400 is not ErrRejected")
		}
	})
}

func TestRetries(t *testing.T) {
	eachAPI(t, func(t *testing.T, f fake) {
		var calls atomic.Int32
		script := []http.HandlerFunc{reply(429, nil), reply(503, nil), f.created(f.Entry(submitted))}
		f.wantProof(t, f.serve(t, func(w http.ResponseWriter, r *http.Request) { script[calls.Add(1)-1](w, r) }))
	})
}

func TestSlowServerTimesOut(t *testing.T) {
	eachAPI(t, func(t *testing.T, f fake) {
		for _, handler := range []http.HandlerFunc{
			func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).Flush()
				<-r.Context().Done()
			},
		} {
			config := f.serve(t, handler)
			config.Timeout = 200 * time.Millisecond
			_ = wantError(t, config, "no answer within 200ms")
		}
	})
}

func TestBrokenConnection(t *testing.T) {
	eachAPI(t, func(t *testing.T, f fake) {
		_ = wantError(t, f.serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }), "EOF")
	})
}

func TestNoPayloadGoesToAServerWithAnotherKey(t *testing.T) {
	config := fake{logtest.New(logtest.RekorV1, 5)}.serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the payload was sent") })
	config.Log.Key = logtest.P256Key("stranger").Public()
	_ = wantError(t, config, "pinned key")
}

func TestV2NeedsTheSigningKey(t *testing.T) {
	c := must(New(fake{logtest.New(logtest.RekorV2, 5)}.serve(t, reply(500, nil))))
	if _, err := c.Submit(t.Context(), logtest.Envelope(0), logtest.Key("stranger")); !errors.Is(err, ErrRejected) {
		t.Errorf("err = %v", err)
	}
}

func TestUnsignedTimeIsDropped(t *testing.T) {
	f := fake{logtest.New(logtest.RekorV2, 5)}
	e := f.Entry(submitted)
	e.IntegratedTime, e.LogIndex = 1, 99
	f.wantProof(t, f.serve(t, f.created(e)))
}

func TestV1DuplicateThatIsStillQueued(t *testing.T) {
	f := fake{logtest.New(logtest.RekorV1, 5)}
	var gets atomic.Int32
	f.wantProof(t, f.serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodPost:
			w.Header().Set("Location", "/api/v1/log/entries/ab")
			reply(409, []byte("{}"))(w, r)
		case r.URL.Path != "/api/v1/log/entries/ab" || gets.Add(1) == 1:
			http.NotFound(w, r)
		default:
			reply(200, f.encode(f.Entry(submitted)))(w, r)
		}
	}))
}

// The first checkpoint is too old, and the partial tile has since filled.
func TestV2DuplicateFromMovingTiles(t *testing.T) {
	f, grown := fake{logtest.New(logtest.RekorV2, 5)}, logtest.New(logtest.RekorV2, 256)
	tile := must(tlog.ReadTileData(tlog.Tile{H: 8, W: 256}, grown))
	serve := func(index int, tile []byte) Config {
		var reads atomic.Int32
		return f.serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				w.Header().Set("X-Log-Index", fmt.Sprint(index))
				w.WriteHeader(http.StatusConflict)
			case r.URL.Path == "/checkpoint" && reads.Add(1) == 1:
				reply(200, []byte(logtest.New(logtest.RekorV2, 1).Checkpoint()))(w, r)
			case r.URL.Path == "/checkpoint":
				reply(200, []byte(f.Checkpoint()))(w, r)
			case r.URL.Path == "/tile/0/000":
				reply(200, tile)(w, r)
			default:
				http.NotFound(w, r)
			}
		})
	}
	f.wantProof(t, serve(submitted, tile))
	_ = wantError(t, serve(submitted+1, tile), "does not lead")
	_ = wantError(t, serve(submitted, tile[32:]), "inconsistent")
	_ = wantError(t, serve(submitted, tile[:40]), "bad")
}

func TestBadConfig(t *testing.T) {
	for _, text := range []string{"", "localhost:1", "ftp://localhost", "http://", "http://me:secret@localhost", "http://localhost?token=secret"} {
		if _, err := New(Config{URL: text, API: V2}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzAnswerV1(f *testing.F) {
	log := fake{logtest.New(logtest.RekorV1, 5)}
	f.Add(log.encode(log.Entry(submitted)))
	f.Add([]byte(`{"ab":{"body":1,"verification":{"inclusionProof":{}}}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var answer models.LogEntry
		if stdjson.Unmarshal(text, &answer) != nil {
			return
		}
		e, _ := entryV1(answer)
		in, err := transparency.Verify(e, logtest.Envelope(submitted), []transparency.Log{log.Public()})
		if err == nil && (in.Index != submitted || in.Checkpoint.Root != log.Root()) {
			t.Errorf("verified %+v", in)
		}
	})
}
