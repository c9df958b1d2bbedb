package rekor

import (
	"context"
	"errors"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// A retryPolicy paces the attempts of one request. A busy server is tried until the
// request's deadline, and one that fails only a few times.
type retryPolicy struct {
	attempts, failures int
	// wait comes before the next attempt. tooLong is one that the deadline ruled out.
	wait, tooLong time.Duration
}

func (p *retryPolicy) client(once *http.Client) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: once, RetryMax: math.MaxInt, CheckRetry: p.again, ErrorHandler: retryablehttp.PassthroughErrorHandler,
		Backoff: func(_, _ time.Duration, _ int, _ *http.Response) time.Duration { return p.wait },
	}
}

func (p *retryPolicy) again(ctx context.Context, resp *http.Response, failure error) (bool, error) {
	if retry, err := retryablehttp.DefaultRetryPolicy(ctx, resp, failure); !retry {
		return false, err
	}
	p.wait = retryablehttp.DefaultBackoff(minWait, maxWait, p.attempts, nil)
	p.attempts++
	asked, isBusy := busy(resp)
	if !isBusy {
		p.failures++
		return p.failures <= retries, nil
	}
	p.wait = max(p.wait, asked)
	if deadline, ok := ctx.Deadline(); !ok || p.wait >= time.Until(deadline) {
		p.tooLong = p.wait
	}
	return p.tooLong == 0, nil
}

// busy reports whether resp says to come back later, and how much later if it says that.
func busy(resp *http.Response) (wait time.Duration, isBusy bool) {
	if resp == nil {
		return 0, false
	}
	wait, given := retryAfter(resp.Header)
	return wait, resp.StatusCode == http.StatusTooManyRequests || given && resp.StatusCode == http.StatusServiceUnavailable
}

// retryAfter reads the header of RFC 9110, section 10.2.3. A date is taken by the
// server's own clock.
func retryAfter(h http.Header) (wait time.Duration, given bool) {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second, true
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return then.Sub(now), true
}
