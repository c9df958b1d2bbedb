package rekor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/go-retryablehttp"
)

const (
	// maxAnswerSize is far above the largest real answer, a tile of 8 KiB.
	maxAnswerSize = 1 << 20
	// maxQuoted is how much of a server's text an error repeats.
	maxQuoted = 200

	retries  = 4
	minWait  = 250 * time.Millisecond
	maxWait  = 8 * time.Second
	maxConns = 256
)

// A statusError is an answer that is neither a success nor a duplicate.
type statusError struct {
	code int
	path string
	body []byte
	// wait is how long a busy server had to be left alone, when there was no time for that.
	wait time.Duration
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("it answered %d %s for %s", e.code, http.StatusText(e.code), e.path)
	if body := bytes.TrimSpace(e.body); len(body) > 0 {
		text += fmt.Sprintf(": %.*q", maxQuoted, body)
	}
	if e.wait > 0 {
		text += fmt.Sprintf(", and a wait of %v would pass the timeout: try again later, or allow more time", e.wait.Round(time.Millisecond))
	}
	return text
}

func (e *statusError) Is(target error) bool {
	return target == ErrRejected && (e.code == http.StatusBadRequest ||
		e.code == http.StatusRequestEntityTooLarge || e.code == http.StatusUnprocessableEntity)
}

func hasStatus(err error, code int) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && status.code == code
}

func errGarbage(cause error) error {
	return fmt.Errorf("its answer is not Rekor's: %.*q", maxQuoted, cause.Error())
}

// newHTTPClient follows no redirect, which would show a payload to a host that
// nobody named.
func newHTTPClient() *http.Client {
	pool := cleanhttp.DefaultPooledTransport()
	pool.MaxIdleConns, pool.MaxIdleConnsPerHost = maxConns, maxConns
	return &http.Client{Transport: transport{&http.Client{
		Transport:     pool,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}}
}

// A transport retries, reads each answer whole, within a bound, and makes failures errors.
type transport struct{ once *http.Client }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	var policy retryPolicy
	resp, err := (&retryablehttp.RoundTripper{Client: policy.client(t.once)}).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize+1))
	switch {
	case err != nil:
		return nil, err
	case resp.StatusCode/100 != 2 && resp.StatusCode != http.StatusConflict:
		return nil, &statusError{resp.StatusCode, req.URL.EscapedPath(), body, policy.tooLong}
	case len(body) > maxAnswerSize:
		return nil, fmt.Errorf("its answer is larger than %d bytes", maxAnswerSize)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// An answer is a success or a 409.
type answer struct {
	duplicate bool
	header    http.Header
	body      []byte
}

// fetch makes a POST if there is a body, and a GET if not.
func (c *Client) fetch(ctx context.Context, u *url.URL, body []byte) (answer, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, u.String(), bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)
	return answer{resp.StatusCode == http.StatusConflict, resp.Header, body}, err
}

// poll calls try until it is done. A log may call an entry a duplicate before
// that entry is in its tree.
func poll(ctx context.Context, try func() (done bool, err error)) error {
	for wait := minWait; ; wait = min(2*wait, maxWait) {
		if done, err := try(); done {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(wait):
		}
	}
}
