package wrap

import (
	"os"
	"testing"
)

func BenchmarkFindSession(b *testing.B) {
	for b.Loop() {
		findSession(os.Getpid())
	}
}
