package run

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
)

// refusalMode on the mask over the state directory carries [Config.RefuseNested]
// into the sandbox, where the configuration itself is hidden.
const refusalMode = 0o555

func markRefusal(masks []canon.Mask) {
	for i := range masks {
		if masks[i].Op.Kind == canon.Tmpfs {
			masks[i].Op.Perms = "0555"
		}
	}
}

// Nested reports whether stateDir is the wrapper's own mask, so that this process
// is inside a sandbox that has a receipt, and whether that wrapper was told to
// refuse nested runs.
func Nested(stateDir string) (nested, refused bool) {
	var mount unix.Statfs_t
	if unix.Statfs(stateDir, &mount) != nil || mount.Type != unix.TMPFS_MAGIC || mount.Flags&unix.ST_RDONLY == 0 {
		return false, false
	}
	info, err := os.Stat(stateDir)
	if entries, readErr := os.ReadDir(stateDir); err != nil || readErr != nil || len(entries) > 0 {
		return false, false
	}
	return true, info.Mode().Perm() == refusalMode
}
