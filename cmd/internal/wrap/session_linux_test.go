package wrap

import (
	"os"
	"testing"
)

// A process chooses its own name, and cannot choose its parent or its start by that.
func FuzzParseStat(f *testing.F) {
	f.Add("a) S 1 (b")
	f.Fuzz(func(t *testing.T, chosen string) {
		parseStat(chosen)
		name, parent, started, ok := parseStat("9 (" + chosen + ") S 7 9 9 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 4242 100 10\n")
		if name != chosen || parent != 7 || started != "4242" || !ok {
			t.Errorf("got %q, %d, %q, %v", name, parent, started, ok)
		}
	})
}

func BenchmarkFindSession(b *testing.B) {
	for b.Loop() {
		findSession(os.Getpid())
	}
}
