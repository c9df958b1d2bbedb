package limits

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// A table that is read has every limit, and reads the same in the kernel's own layout.
func FuzzParseRlimits(f *testing.F) {
	own, err := os.ReadFile("/proc/self/limits")
	if _, unread := ParseRlimits(string(own)); err != nil || unread != nil {
		f.Fatal(err, unread)
	}
	f.Add(string(own))
	f.Fuzz(func(t *testing.T, table string) {
		list, err := ParseRlimits(table)
		if err != nil {
			return
		}
		written := "Limit\n"
		for _, l := range list {
			written += fmt.Sprintf("%-25s %-20d %-20d bytes\n", "Max core file size", l.Cur, l.Max)
		}
		if again, err := ParseRlimits(written); err != nil || len(list) <= unix.RLIMIT_RTTIME || !slices.Equal(again, list) {
			t.Errorf("%q gives %v, and then %v: %v", table, list, again, err)
		}
	})
}
