package hostpath

import (
	"strings"
	"testing"
)

// A user who mounts with FUSE chooses the point, the subtype and the source, and cannot pass for root by them.
func FuzzUseMounts(f *testing.F) {
	f.Add("a - b\\040\n", "sshfs", "x rw,user_id=0")
	f.Add("\xff", "", "-")
	before := distrustUsers.Swap(true)
	f.Cleanup(func() {
		distrustUsers.Store(before)
		readMounts()
	})
	escape := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace
	f.Fuzz(func(t *testing.T, point, subtype, source string) {
		point = "/mnt/" + point
		UseMounts("1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:9 / " + escape(point) + " rw shared:1 - fuse." + escape(subtype) + " " + escape(source) + " rw,user_id=1000\n")
		if got := hangingMounts(); len(got) != 1 || got[Raw(point)] != (mount{"2", distrusted}) {
			t.Errorf("%q is read as %v", point, got)
		}
	})
}
