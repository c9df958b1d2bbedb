package hostwatch

import (
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// searchAgain notices the stores and sockets that the launch could not locate, as after
// a first login. now is the model on host.
func (w *Watcher) searchAgain(host canon.Host, now func() *reach.Model) {
	filled := w.Trail.Filled(w.Env, w.timer == nil)
	if found := w.Trail.Again(w.isOnlyHosts, w.timer == nil); found != nil {
		w.candidates = w.news(found)
	}
	w.candidates = slices.DeleteFunc(w.candidates, func(l reach.Located) bool {
		file := canon.Resolve(host, l.Path)
		if !w.launch.Edition.ShouldHide(sensitive(l), file) || slices.Contains(w.silent, l.Path) {
			return false // An empty one may yet be filled.
		}
		// A lock has a second name for a moment, which leaves its reach unknown.
		read := now().Beneath(l.Path).Read.Verdict
		shown := read == reach.Yes || read == reach.Unknown && file.Links == 0
		if shown && now().Path(l.Path).Change().Verdict != reach.Yes {
			w.noteFound(l)
		}
		return true
	})
	// These count even if the command can write them: nothing tells who did.
	for _, l := range filled {
		// The built-in list names .env even where there is none.
		wasStore := slices.Contains(w.launch.Sensitive(), sensitive(l)) && w.launch.Edition.ShouldHide(sensitive(l), canon.Resolve(&w.launch.Watched, l.Path))
		if !wasStore && now().Path(l.Path).Read.Verdict != reach.No {
			w.noteFound(l)
		}
	}
}

// news returns the stores and sockets of found that the receipt does not have yet.
func (w *Watcher) news(found []reach.Located) []reach.Located {
	if len(found) == 0 {
		return nil
	}
	known := map[reach.SensitivePath]bool{}
	for _, s := range w.launch.Sensitive() {
		known[s] = true
	}
	for _, l := range w.foundLater {
		known[sensitive(l)] = true
	}
	return slices.DeleteFunc(found, func(l reach.Located) bool {
		return l.Kind != reach.Credential && l.Kind != reach.Daemon || known[sensitive(l)]
	})
}

func (w *Watcher) noteFound(l reach.Located) {
	if len(w.foundLater) < receipt.MaxLostMasks && !slices.Contains(w.foundLater, l) {
		w.foundLater, w.appeared[l.Path] = append(w.foundLater, l), true
	}
}

// isOnlyHosts reports whether the command may see what is new at p, and cannot have put it there.
func (w *Watcher) isOnlyHosts(p hostpath.Escaped) bool {
	a := w.model.Path(string(p))
	return a.Read.Verdict != reach.No && a.Write.Verdict != reach.Yes
}

func sensitive(l reach.Located) reach.SensitivePath {
	return reach.SensitivePath{Path: l.Path, Kind: l.Kind}
}
