package vouch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/authoritytest"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/transparency/authority"
)

func serve(t *testing.T, h http.HandlerFunc) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return s.URL
}

func wantError(t *testing.T, name string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "eyJ") {
		t.Errorf("%s: %v, want %q and no token", name, err, want)
	}
}

func TestBadServersAddNothing(t *testing.T) {
	t.Parallel()
	b, clock := receipttest.Sign(t, receipttest.Run{}.Execution(t), "alice"), authoritytest.Root("time").Clock("clock")
	says := func(body []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) }
	}
	stamp := func(s authoritytest.Stamp) http.HandlerFunc {
		if s.At = time.Now(); s.Of == nil {
			s.Of = b.Signed(nil).Signature
		}
		return says(clock.Sign(s))
	}
	foreign := authoritytest.Root("ca").Certify(receipttest.Key("mallory").Public(), authoritytest.Job, time.Now())
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for name, c := range map[string]struct {
		handler       http.HandlerFunc
		timeout       time.Duration
		clock, fulcio string
	}{
		"slow": {func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body); <-r.Context().Done() }, time.Millisecond, "did not answer", "did not answer"},
		"failing": {func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.Header.Get("Authorization"), http.StatusBadGateway)
		}, 0, "502", "[token]"},
		"redirect":          {http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect).ServeHTTP, 0, "307", "307"},
		"empty":             {says(nil), 0, "no sound timestamp", "no certificate"},
		"a page":            {says([]byte("<html>")), 0, "no sound timestamp", "no certificate"},
		"huge":              {says(make([]byte, maxAnswerSize+1)), 0, "larger", "larger"},
		"unsigned":          {stamp(authoritytest.Stamp{Bare: true, Unsigned: true}), 0, "one signature", "no certificate"},
		"no certificate":    {stamp(authoritytest.Stamp{Bare: true}), 0, "lacks", "no certificate"},
		"another signature": {stamp(authoritytest.Stamp{Of: foreign}), 0, "another signature", "no certificate"},
		"replayed":          {stamp(authoritytest.Stamp{}), 0, "another request", "no certificate"},
		"another key":       {says(fmt.Appendf(nil, `{"signedCertificateDetachedSct":{"chain":{"certificates":[%q]}}}`, authoritytest.PEM(foreign))), 0, "in DER", "another key"},
		"in the past":       {authoritytest.Handler(func() time.Time { return time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC) }).ServeHTTP, 0, "set the one that is wrong", "set the one that is wrong"},
	} {
		url, timeout := serve(t, c.handler), cmp.Or(c.timeout, time.Minute)
		tsa, err := NewClock(url+authoritytest.TimestampPath, nil, timeout)
		receipttest.Check(t, err)
		if wantError(t, name, tsa.Stamp(t.Context(), b), c.clock); b.Timestamps != nil {
			t.Fatalf("%s: it was added", name)
		}
		_, err = Request{true, url, authoritytest.Token(time.Now().Add(time.Hour)), url + authoritytest.TimestampPath, timeout}.open(t.Context())
		wantError(t, name, err, c.fulcio)
	}
}

func TestTokensGoOnlyOverTLS(t *testing.T) {
	t.Parallel()
	for address, ok := range map[string]bool{
		"https://fulcio.example.com": true, "http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost": true,
		"http://fulcio.example.com": false, "http://localhost.example.com": false, "fulcio.example.com": false, "": false,
	} {
		if _, err := newServer("Fulcio", address, true, time.Second); (err == nil) != ok {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestALongCommand(t *testing.T) {
	var elapsed atomic.Int64
	now := func() time.Time { return time.Now().Add(time.Duration(elapsed.Load())) }
	url, file := serve(t, authoritytest.Handler(now).ServeHTTP), filepath.Join(t.TempDir(), "token")
	t.Setenv(tokenVariable, "")
	t.Setenv(gitHubURL, url+authoritytest.TokenPath+"?api-version=2.0")
	t.Setenv(gitHubBearer, authoritytest.Bearer)
	short, long := authoritytest.Token(time.Now().Add(5*time.Minute)), authoritytest.Token(time.Now().Add(2*time.Hour))
	for _, c := range []struct {
		name, token string
		takes       time.Duration
		ok          bool
	}{
		{"GitHub", "", time.Hour, true}, {"a token as long as the job", long, time.Hour, true}, {"a file that is kept fresh", file, time.Hour, true},
		{"the first certificate still lasts", short, 7 * time.Minute, true}, {"both have expired", short, 11 * time.Minute, false},
	} {
		elapsed.Store(0)
		receipttest.Check(t, os.WriteFile(file, []byte(short), 0o600))
		p, err := Request{Keyless: true, Fulcio: url, Token: c.token, TSA: url + authoritytest.TimestampPath}.open(t.Context())
		receipttest.Check(t, err)
		e := receipttest.Run{}.Execution(t)
		b, err := receipt.SignWith(receipt.Statement{Subjects: []receipt.Subject{e.Subject()}, Predicate: e}, p.keyless)
		receipttest.Check(t, err)

		elapsed.Store(int64(c.takes))
		p.stale = p.stale.Add(-c.takes)
		receipttest.Check(t, os.WriteFile(file, []byte(long), 0o600))
		if err = p.complete(context.Background(), b); !c.ok {
			if wantError(t, c.name, err, "400 Bad Request"); !errors.Is(err, ErrUnfit) || b.Timestamps != nil {
				t.Errorf("%s: %v, with %d timestamps", c.name, err, len(b.Timestamps))
			}
			continue
		}
		receipttest.Check(t, err)
		stamp, err := authority.UnverifiedTimestamp(b.Timestamps[0], b.Signed(nil).Signature)
		if _, _, bad := b.OpenCertified(); err != nil || bad != nil || !b.Certificate.ValidAt(stamp.Time) {
			t.Errorf("%s: %v, %v, at %v", c.name, err, bad, stamp.Time)
		}
	}
}

func FuzzToken(f *testing.F) {
	clean := authoritytest.Token(time.Unix(1e9, 0))
	for _, saved := range []string{clean, clean + "\r\n", "\ufeff" + clean, `"` + clean + "\"\n", string(text.EncodeLike([]byte{0xff, 0xfe}, clean+"\r\n"))} {
		if t, err := parseToken([]byte(saved)); err != nil || t.secret != clean || t.expires.Unix() != 1e9 || t.audiences[0] != audience {
			f.Errorf("%q gives %+v, %v", saved, t, err)
		}
		f.Add([]byte(saved))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if token, err := parseToken(data); err == nil && strings.ContainsAny(token.secret, " \r\n\x00") {
			t.Errorf("%q cannot go in a header", token.secret)
		}
	})
}

// No answer of Fulcio's gives another identity or key under the root's signature.
func FuzzFulcioAnswer(f *testing.F) {
	root, key, now := authoritytest.Root("ca"), receipttest.Key("job").Public(), time.Unix(2e9, 0)
	roots, err := authority.ParseRoots([]byte(root.PEM()))
	receipttest.Check(f, err)
	for _, kind := range []string{"Embedded", "Detached"} {
		answer := fmt.Appendf(nil, `{"signedCertificate%sSct":{"chain":{"certificates":[%q]}}}`, kind, authoritytest.PEM(root.Certify(key, authoritytest.Job, now)))
		c, err := leafOf(answer)
		receipttest.Check(f, err)
		receipttest.Check(f, roots.VerifyCertificate(c, now))
		f.Add(answer)
	}
	f.Fuzz(func(t *testing.T, answer []byte) {
		c, err := leafOf(answer)
		if err == nil && (c.Identity != authoritytest.Job || !c.Key.Equal(key)) && roots.VerifyCertificate(c, now) == nil {
			t.Errorf("%s certifies %v", answer, c.Identity)
		}
	})
}
