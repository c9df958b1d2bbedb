package verify

import "time"

// MaxIntervals is the most intervals in a [Timeline].
const MaxIntervals = 120

// A Timeline counts the authentic runs by when their signers say they started.
type Timeline struct {
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Interval i begins i times Seconds after Start.
	Start   time.Time `json:"start"`
	Seconds int64     `json:"interval_seconds"`
	Passed  []int     `json:"passed"`
	Failed  []int     `json:"failed"`
}

// A histogram widens its intervals as the times that it has met spread out.
type histogram struct {
	first, last time.Time
	width       int64
	counts      map[int64][2]int // passed and failed, by the interval's start
}

// wider returns a multiple of width, so that intervals merge whole.
func wider(width int64) int64 {
	const minute, hour, day = 60, 3600, 86400
	for _, round := range []int64{10, minute, 10 * minute, hour, 6 * hour, day, 7 * day} {
		if round > width {
			return round
		}
	}
	return 4 * width
}

func (h *histogram) floor(seconds int64) int64 { return seconds - (seconds%h.width+h.width)%h.width }

func (h *histogram) intervals() int64 {
	return (h.floor(h.last.Unix())-h.floor(h.first.Unix()))/h.width + 1
}

func (h *histogram) add(t time.Time, failed bool) {
	switch {
	case h.counts == nil:
		*h = histogram{t, t, 1, map[int64][2]int{}}
	case t.Before(h.first):
		h.first = t
	case t.After(h.last):
		h.last = t
	}
	for h.intervals() > MaxIntervals {
		narrow := h.counts
		h.width, h.counts = wider(h.width), map[int64][2]int{}
		for start, counts := range narrow {
			h.count(start, counts)
		}
	}
	if failed {
		h.count(t.Unix(), [2]int{0, 1})
	} else {
		h.count(t.Unix(), [2]int{1, 0})
	}
}

func (h *histogram) count(seconds int64, more [2]int) {
	old := h.counts[h.floor(seconds)]
	h.counts[h.floor(seconds)] = [2]int{old[0] + more[0], old[1] + more[1]}
}

func (h *histogram) timeline() Timeline {
	if h.counts == nil {
		return Timeline{}
	}
	start := h.floor(h.first.Unix())
	t := Timeline{First: printable(h.first), Last: printable(h.last), Start: printable(time.Unix(start, 0)), Seconds: h.width}
	for i := range h.intervals() {
		counts := h.counts[start+i*h.width]
		t.Passed, t.Failed = append(t.Passed, counts[0]), append(t.Failed, counts[1])
	}
	return t
}

// printable returns t in UTC, and within the years that RFC 3339 can write.
func printable(t time.Time) time.Time {
	switch t = t.UTC(); {
	case t.Year() < 1:
		return time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)
	case t.Year() > 9999:
		return time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	}
	return t
}
