package report

import (
	"fmt"
	"time"

	"github.com/sandbox-receipt/receipt/verify"
)

// The plot's place in the SVG of page.html.
const (
	plotLeft, plotWidth  = 56.0, 840.0
	plotBase, plotHeight = 150.0, 124.0
	// One failure among thousands must still be seen.
	leastBar, widestBar = 3.0, 48.0
	ticks               = 6
)

// A chart is the runs over time, as stacked bars.
type chart struct {
	Most     string
	Interval string
	Bars     []bar
	Ticks    []tick
}

type bar struct {
	Title                      string
	X, Width, Middle           float32
	PassedY, Passed            float32
	FailedY, Failed, MarkerTop float32
}

type tick struct {
	X    float32
	Text string
}

// newChart returns nil if all runs fall in one interval.
func newChart(t verify.Timeline) *chart {
	if len(t.Passed) < 2 {
		return nil
	}
	most := 1
	for i := range t.Passed {
		most = max(most, t.Passed[i]+t.Failed[i])
	}
	height := func(n int) float32 {
		if n == 0 {
			return 0
		}
		return max(leastBar, plotHeight*float32(n)/float32(most))
	}
	interval, layout := describeInterval(t.Seconds)
	c := &chart{Most: number(most), Interval: interval}
	step := plotWidth / float32(len(t.Passed))
	for i, passed := range t.Passed {
		start := time.Unix(t.Start.Unix()+int64(i)*t.Seconds, 0).UTC()
		b := bar{Width: min(0.8*step, widestBar), Middle: plotLeft + (float32(i)+0.5)*step, Passed: height(passed), Failed: height(t.Failed[i])}
		b.Title = fmt.Sprintf("from %s: %s passed, %s failed", timestamp(start), number(passed), number(t.Failed[i]))
		b.X, b.PassedY = b.Middle-b.Width/2, plotBase-b.Passed
		b.FailedY = b.PassedY - b.Failed
		b.MarkerTop = b.FailedY - 4
		if passed+t.Failed[i] > 0 {
			c.Bars = append(c.Bars, b)
		}
		if i%((len(t.Passed)+ticks-1)/ticks) == 0 {
			c.Ticks = append(c.Ticks, tick{b.Middle, start.Format(layout)})
		}
	}
	return c
}

func describeInterval(seconds int64) (words, layout string) {
	switch {
	case seconds >= 86400:
		return count(seconds/86400, "day"), time.DateOnly
	case seconds >= 3600:
		return count(seconds/3600, "hour"), "Jan 2 15:04"
	case seconds >= 60:
		return count(seconds/60, "minute"), "15:04"
	}
	return count(seconds, "second"), time.TimeOnly
}
