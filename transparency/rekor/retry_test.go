package rekor

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type serverFunc func() *http.Response

func (f serverFunc) RoundTrip(*http.Request) (*http.Response, error) { return f(), nil }

// The clock is synctest's, which starts at the year 2000 and takes no time.
func TestPatience(t *testing.T) {
	for _, c := range []struct {
		code             int
		retryAfter, date string
		attempts         int
		seconds          float64
		says             string
	}{
		{429, "", "", 12, 55.75, "a wait of 8s would pass the timeout"},
		{429, "soon", "", 12, 55.75, "a wait of 8s"},
		{429, "0", "", 12, 55.75, "a wait of 8s"},
		{429, "25", "", 3, 50, "a wait of 25s"},
		{503, "9", "", 7, 54, "a wait of 9s"},
		{503, "Sat, 01 Jan 2000 00:00:59 GMT", "", 3, 59.5, "a wait of 1s"},
		{429, "Friday, 01-Jan-10 00:00:40 GMT", "Fri, 01 Jan 2010 00:00:00 GMT", 2, 40, "a wait of 40s"},
		{429, "86400", "", 1, 0, "a wait of 24h"},
		{429, "99999999999999999999", "", 1, 0, "would pass the timeout"},
		{503, "", "", 5, 3.75, "busy"},
		{500, "30", "", 5, 3.75, "busy"},
		{400, "1", "", 1, 0, "busy"},
	} {
		synctest.Test(t, func(t *testing.T) {
			attempts, began := 0, time.Now()
			server := serverFunc(func() *http.Response {
				attempts++
				header := http.Header{"Retry-After": {c.retryAfter}, "Date": {c.date}}
				return &http.Response{StatusCode: c.code, Header: header, Body: io.NopCloser(strings.NewReader("busy"))}
			})
			client := must(New(Config{URL: "http://127.0.0.1"}))
			client.http.Transport = transport{&http.Client{Transport: server}}
			_, err := client.Connect(context.Background())
			if took := time.Since(began).Seconds(); attempts != c.attempts || took != c.seconds || err == nil || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%+v: %d attempts in %v s: %v", c, attempts, took, err)
			}
		})
	}
}
