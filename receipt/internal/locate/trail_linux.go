package locate

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/stamp"
)

// maxTrailAge bounds how long stamps are trusted: a file server has its own clock.
const maxTrailAge = 5 * time.Second

// A Trail holds the directories and files, outside the workspace, that a search drew
// its answer from. While none changes, another search would find nothing new.
type Trail struct {
	query Query
	began time.Time
	// started is when the first search began.
	started time.Time
	// gitNow reads git's configuration anew.
	gitNow func() (secrets, read []hostpath.Raw)
	// gitPlaces holds where that has lain and the directories of hooks, and gitChanged says that one has changed.
	gitPlaces  map[hostpath.Raw]bool
	gitChanged bool
	// walked holds the directories of the projects, the shallowest of each first.
	walked []walkedDir

	mu     sync.Mutex
	places map[hostpath.Raw]bool
	// unfilled holds a project's settings that had no secret when it last looked, and directories of them.
	unfilled map[hostpath.Raw]role
	looked   time.Time
}

// NewTrail returns an empty trail.
func NewTrail() *Trail {
	now := time.Now()
	return &Trail{unfilled: map[hostpath.Raw]role{}, gitPlaces: map[hostpath.Raw]bool{}, started: now, looked: now}
}

// WatchGit adds files that git's configuration may lie in, and directories of hooks. When one changes, now says which hold a secret.
func (t *Trail) WatchGit(files []hostpath.Raw, now func() (secrets, read []hostpath.Raw)) {
	t.gitNow = now
	for _, name := range files {
		t.gitPlaces[name] = true
	}
}

// GitChanged reports whether [Trail.Again] has met a change in git's configuration or hooks since the launch.
func (t *Trail) GitChanged() bool { return t.gitChanged }

func (t *Trail) lister() *dirlist.Lister { return cmp.Or(t.query.Lister, new(dirlist.Lister)) }

// gitConfigs are the files in which git config and git remote leave a login.
func (q Query) gitConfigs() []hostpath.Raw {
	names := []hostpath.Raw{q.Workspace.Raw().Join(".git/config")}
	if len(q.Homes) > 0 {
		names = append(names, q.Homes[0].Raw().Join(".gitconfig"), q.Homes[0].Raw().Join(".config/git/config"))
	}
	return names
}

func (t *Trail) begin(q Query) {
	if t != nil {
		t.query, t.began, t.places = q, time.Now(), map[hostpath.Raw]bool{}
		for _, name := range q.gitConfigs() {
			t.gitPlaces[name] = true
		}
	}
}

// dependOn adds name to the trail, if one is kept.
func (f *finder) dependOn(name hostpath.Raw) {
	if t := f.trail; t != nil && (!name.Within(f.workspace) || slices.Contains(f.homes, f.workspace)) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.places[name] = true
	}
}

// Again is [Find] without the walk of any project. It returns nothing if the last search
// is recent, and no place on the trail that matters has changed since.
func (t *Trail) Again(matters func(hostpath.Escaped) bool) []reach.Located {
	if t == nil || t.places == nil || !t.changed(matters) && time.Since(t.began) < maxTrailAge {
		return nil
	}
	q := t.query
	q.WalkWorkspace, q.again = false, true
	found, _ := Find(q)
	if t.gitNow != nil {
		secrets, read := t.gitNow()
		t.WatchGit(read, t.gitNow)
		for _, name := range secrets {
			found = append(found, reach.Located{Path: string(name.Escape()), Kind: reach.Credential})
		}
	}
	return found
}

func (t *Trail) changed(matters func(hostpath.Escaped) bool) (changed bool) {
	maps.Copy(t.places, t.gitPlaces)
	for name := range t.places {
		if st, err := name.Stat(); err == nil {
			changed = changed || stamp.Of(&st).ChangedSince(t.began) && matters(name.Escape())
			t.gitChanged = t.gitChanged || stamp.Of(&st).ChangedSince(t.started) && t.gitPlaces[name]
		}
	}
	return changed
}
