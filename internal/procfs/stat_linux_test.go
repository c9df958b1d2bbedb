package procfs

import "testing"

func FuzzParseStat(f *testing.F) {
	f.Add("a) S 1 (b")
	f.Fuzz(func(t *testing.T, name string) {
		parseStat(name)
		got, ok := parseStat("9 (" + name + ") S 7 9 9 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 4242 100 10\n")
		if got != (Stat{name, "S", 7, "4242"}) || !ok {
			t.Errorf("got %+v, %v", got, ok)
		}
	})
}
