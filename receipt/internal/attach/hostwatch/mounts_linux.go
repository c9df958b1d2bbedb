package hostwatch

import (
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// lookAtMounts stands in where the sandbox could not be cut off from the host's new mounts.
func (w *Watcher) lookAtMounts() {
	now, err := hostfs.New()
	if err != nil {
		return
	}
	model := sync.OnceValue(func() *reach.Model { return w.launch.ReachOn(now).AsMounted() })
	for _, m := range now.MountTable() {
		if m.ReadOnly || slices.Contains(w.host.MountTable(), m) || !w.host.Propagates(hostpath.Escaped(m.Point)) {
			continue
		}
		if a := model().Path(m.Point); a.Read.Verdict != reach.No && a.Write.Verdict != reach.Yes {
			w.lose(hostpath.Escaped(m.Point))
		}
	}
}
