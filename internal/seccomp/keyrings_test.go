package seccomp

import (
	"slices"
	"testing"
)

func TestKeyringsRefusesThoseCallsAlone(t *testing.T) {
	for _, machine := range [][2]string{{"x86_64", "4.19"}, {"x86_64", "6.12"}, {"aarch64", "6.12"}} {
		with, without := NewStack(machine[0], machine[1], [][]byte{Keyrings()}), NewStack(machine[0], machine[1], nil)
		for _, name := range Names() {
			want, _ := without.Decide(name)
			if slices.Contains([]string{"add_key", "keyctl", "request_key"}, name) {
				want = Refused
			} else if want != Allowed || !slices.ContainsFunc(abisOf(machine[0], machine[1]), func(a abi) bool { return a.numbersOf(name) != nil }) {
				continue // The machine lacks it.
			}
			if got, why := with.Decide(name); got != want {
				t.Errorf("%s on %s: got %d (%s), want %d", name, machine, got, why, want)
			}
		}
	}
}
