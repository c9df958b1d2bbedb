package receipt

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/sandbox-receipt/receipt/internal/testkit/rapidtest" // for its seed
)

func TestQuotaSet(t *testing.T) {
	for arg, want := range map[string]uint64{
		"memory=2GiB": 2 << 30, "memory=2g": 2 << 30, "memory=512Mi": 512 << 20, "memory= 1.5 GiB ": 3 << 29, "memory=2\u00a0GB": 2e9,
		"memory=1048576": 1 << 20, "memory=4.35GB": 435e7, "pids=512": 512, "pids=010": 10, "cpu=150%": 150, "cpu=50 %": 50,
		"time=10m": 600_000, "time=1h30m": 5_400_000, "time=1.5s": 1500, "time=2H": 7_200_000,
	} {
		var q Quota
		name, value, _ := strings.Cut(arg, "=")
		if err := q.Set(name, value); err != nil || q[LimitName(name)] != want {
			t.Errorf("%s: got %v, %v, want %d", arg, q, err, want)
		}
	}
	for arg, want := range map[string]string{
		"mem=1G": "the limits are", "memory=512": "from 1MiB", "memory=": "a size", "memory=1,5G": "a size", "memory=-1G": "a size",
		"memory=1e9": "a size", "memory=G": "a size", "memory=2Gib/s": "a size", "memory=99999999999999999999T": "to 1024TiB",
		"pids=2": "from 3 to", "pids=1.5": "whole", "pids=max": "whole", "cpu=2": "150%", "cpu=0%": "from 1%", "cpu=0.5%": "whole",
		"time=10": "10m", "time=0": "from 1ms", "time=-1s": "from 1ms", "time=1d": "1h30m", "time=1us": "from 1ms",
	} {
		var q Quota
		name, value, _ := strings.Cut(arg, "=")
		if err := q.Set(name, value); err == nil || !strings.Contains(err.Error(), want) || len(q) > 0 {
			t.Errorf("%s: got %v, %v, want %q", arg, q, err, want)
		}
	}
}

func TestLimitsReadAsWritten(t *testing.T) {
	for name, s := range scales {
		rapid.Check(t, func(t *rapid.T) {
			var q Quota
			want := rapid.Uint64Range(s.least, s.most).Draw(t, "value")
			if err := q.Set(string(name), name.Format(want)); err != nil || q[name] != want {
				t.Fatalf("%s=%s: got %v, %v", name, name.Format(want), q, err)
			}
		})
	}
	if got := LimitMemory.Format(2<<30) + " " + LimitTime.Format(600_000); got != "2GiB 10m" {
		t.Errorf("got %s", got)
	}
}

func FuzzLimit(f *testing.F) {
	for name, value := range map[string]string{"memory": "1.5 GiB", "pids": "512", "cpu": "150%", "time": "1h30m"} {
		f.Add(name, value)
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		var first, again Quota
		if first.Set(name, value) != nil {
			return
		}
		n := LimitName(name)
		if err := again.Set(name, n.Format(first[n])); err != nil || first[n] == 0 || again[n] != first[n] {
			t.Errorf("%s=%q is %d, and %d once it is written: %v", name, value, first[n], again[n], err)
		}
	})
}
