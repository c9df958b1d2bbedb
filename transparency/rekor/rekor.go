// Package rekor submits signed envelopes to a Rekor server, version 1 or 2. It
// believes nothing that the server says: an entry comes back only once
// [transparency.Verify] has accepted it under the pinned key.
package rekor

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/sandbox-receipt/receipt/transparency"
)

// DefaultTimeout leaves room for retries on Rekor v2, which by default takes
// ten seconds to answer.
const DefaultTimeout = time.Minute

// An API is a version of Rekor.
type API int

const (
	// Detect asks the server which it is.
	Detect API = iota
	// V1 receives the whole payload. It publishes hashes, signature and key.
	V1
	// V2 receives a digest, a second signature and the key.
	V2
)

// ErrRejected marks a failure that concerns one envelope. Any other error
// concerns the server, and would recur with the next.
var ErrRejected = errors.New("not accepted")

// A Config names a server. There is no default one.
type Config struct {
	URL      string
	Log      transparency.Log // the server's pinned key
	API      API
	TilesURL string        // where Rekor v2 serves its checkpoint and tiles; URL if empty
	Timeout  time.Duration // for each call, retries included; DefaultTimeout if zero
}

// A Client submits to one server. It is safe for concurrent use.
type Client struct {
	config     Config
	url, tiles *url.URL
	http       *http.Client

	mu  sync.Mutex
	api API // Detect until connected
}

// New checks config and returns a client. It contacts nothing.
func New(config Config) (*Client, error) {
	if config.API < Detect || config.API > V2 {
		return nil, fmt.Errorf("there is no Rekor v%d: the versions are 1 and 2", config.API)
	}
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	c := &Client{config: config, http: newHTTPClient()}
	var err error
	if c.url, err = parseURL(config.URL); err != nil {
		return nil, err
	}
	if c.tiles, err = parseURL(cmp.Or(config.TilesURL, config.URL)); err != nil {
		return nil, err
	}
	if config.API == V2 {
		c.api = V2
	}
	return c, nil
}

// Connect returns the server's version, having sent no envelope. A Rekor v1
// server must show a checkpoint under the pinned key before it sees any payload.
// [Client.Submit] connects if its caller has not.
func (c *Client) Connect(ctx context.Context) (API, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.api != Detect {
		return c.api, nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	switch err := c.greetV1(ctx); {
	case err == nil:
		c.api = V1
	case c.config.API == Detect && hasStatus(err, http.StatusNotFound):
		c.api = V2
	default:
		return Detect, c.explain(err)
	}
	return c.api, nil
}

func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" {
		return nil, errors.New("a Rekor URL looks like https://HOST[:PORT][/PATH], with no password or query")
	}
	return u, nil
}

// Log returns the pinned log.
func (c *Client) Log() transparency.Log { return c.config.Log }

// Submit logs s and returns the verified proof. An envelope that the log has
// already is a success. Rekor v2 needs key, the Ed25519 key that signed s, for
// a signature of the kind it takes; for Rekor v1 it may be nil.
func (c *Client) Submit(ctx context.Context, s transparency.Signed, key crypto.Signer) (transparency.Entry, error) {
	api, err := c.Connect(ctx)
	if err != nil {
		return transparency.Entry{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	var e transparency.Entry
	if api == V1 {
		e, err = c.submitV1(ctx, s)
	} else {
		e, err = c.submitV2(ctx, s, key)
	}
	if err != nil {
		return transparency.Entry{}, c.explain(err)
	}
	in, err := transparency.Verify(e, s, []transparency.Log{c.config.Log})
	if errors.Is(err, transparency.ErrUnknownLog) {
		return transparency.Entry{}, c.explain(err)
	} else if err != nil {
		return transparency.Entry{}, c.explain(fmt.Errorf("its proof is wrong: %w", err))
	}
	if in.Time.IsZero() { // keep nothing that the log did not sign
		e.IntegratedTime, e.LogIndex = 0, in.Index
	}
	return e, nil
}

// explain names the server and the cause, without the HTTP client's wrapping.
func (c *Client) explain(err error) error {
	if status, ok := errors.AsType[*statusError](err); ok {
		err = status
	} else if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %v", c.config.Timeout)
	} else if errors.Is(err, transparency.ErrUnknownLog) {
		err = errors.New("it does not sign with the pinned key; check the URL and the key")
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("%s: %w", c.url, err)
}
