package changes

import (
	"slices"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/autorun"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
	"github.com/sandbox-receipt/receipt/receipt/internal/stamp"
)

// A Glance is the attachment that looks, with no second walk, at the places where a new file takes over
// git's commands. It finishes after any [Recorder], and after the last look along Trail.
type Glance struct {
	attach.Base
	// Env and Homes are the caller's, by which git finds its settings.
	Env   []string
	Homes []hostpath.Raw
	// Imports is what the launch's search found.
	Imports autorun.Imports
	// Trail is that of the same search, and Writable holds the directories that are bound so.
	Trail    *locate.Trail
	Writable []hostpath.Raw
	// Lister reads the directories.
	Lister *dirlist.Lister

	run     *attach.Run
	modules []hostpath.Raw
	// nested holds the repositories that are there at launch, and that no finding judges.
	nested []hostpath.Raw
	// gitBefore is their census. It is nil if a recorder's covers them.
	gitBefore *autorun.Census
	began     time.Time
}

// Start implements [attach.Attachment].
func (g *Glance) Start(run *attach.Run, _ *receipt.Execution) error {
	g.run, g.modules, g.began = run, g.Imports.Files(), time.Now()
	if run.Launch.Comparison != nil || g.Writable == nil {
		return nil
	}
	judged := g.judged()
	g.nested = slices.DeleteFunc(g.Trail.Repositories(), func(dir hostpath.Raw) bool {
		return !dir.Within(g.Writable...) || slices.Contains(judged, dir) || slices.Contains(judged, dir.Child(".git"))
	})
	if g.gitBefore = new(autorun.Census); len(g.nested) > 0 {
		g.gitBefore = g.census(nil)
	}
	return nil
}

// Finish implements [attach.Attachment].
func (g *Glance) Finish(e *receipt.Execution) error {
	if e.Outcome.Kind == receipt.NotStarted {
		return nil
	}
	var planted []hostpath.Escaped
	for _, name := range g.Imports.Files() {
		if !slices.Contains(g.modules, name) && !g.Guarded(name) {
			planted = append(planted, name.Escape())
		}
	}
	if g.gitBefore != nil {
		made := slices.DeleteFunc(g.Trail.NewRepositories(), func(dir hostpath.Raw) bool { return !dir.Within(g.Writable...) })
		if len(made)+len(g.nested) > 0 || g.Trail.GitChanged() {
			more, _ := g.census(made).Since(g.gitBefore, g)
			planted = append(planted, more...)
		}
	}
	if planted == nil {
		return nil
	}
	if len(e.Planted) == 0 {
		e.Critical = append(e.Critical, "planted")
	}
	var all bool
	if e.Planted, all = shallowest(append(hostpath.Strings(planted), e.Planted...)); !all && e.Changes != nil {
		e.Changes.GitSearched = false
	}
	return nil
}

func (g *Glance) workspace() hostpath.Raw { return hostpath.Escaped(g.run.Launch.Workspace).Raw() }

// judged returns the git directories and .git files that the receipt names.
func (g *Glance) judged() []hostpath.Raw {
	l := g.run.Launch
	names := raw(l.Repositories)
	if l.Watched.Lstat(l.Workspace+"/.git").Type != canon.Absent {
		names = append(names, g.workspace().Child(".git"))
	}
	return names
}

// census takes stock of the nested repositories, and of those that were made.
func (g *Glance) census(made []hostpath.Raw) *autorun.Census {
	sites := autorun.Sites{Judged: g.judged(), Watched: slices.Clone(g.modules)}
	if g.Trail.GitChanged() {
		// The host may have told git to run what the command wrote. Where the command could do that, a finding says so.
		sites.Known = slices.DeleteFunc(g.judged(), func(dir hostpath.Raw) bool { return !g.Guarded(dir.Child("config")) })
	}
	for _, dir := range g.nested {
		sites.Add(dir, false)
	}
	for _, dir := range made {
		sites.Add(dir, true)
	}
	for _, s := range g.run.Launch.Sensitive() {
		sites.Watched = append(sites.Watched, hostpath.Escaped(s.Path).Raw())
	}
	dir := g.workspace()
	return autorun.TakeCensus(autorun.Input{Env: g.Env, Dir: dir, Homes: g.Homes, Workspace: dir, Writable: g.Writable}, sites)
}

// Wrote implements [autorun.Run].
func (g *Glance) Wrote(name hostpath.Raw) bool {
	return g.isNewAtOrBeneath(name) && (!g.Guarded(name) || slices.ContainsFunc(g.Writable, func(dir hostpath.Raw) bool { return dir.Within(name) }))
}

// maxGlanced bounds the files that one question looks at. Beyond it, one counts as new.
const maxGlanced = 200_000

// isNewAtOrBeneath must look at each file: one that is written in place leaves its directory as it was.
func (g *Glance) isNewAtOrBeneath(name hostpath.Raw) bool {
	queue := []hostpath.Raw{name}
	for i := 0; i < len(queue); i++ {
		st, err := queue[i].Lstat()
		switch file := stamp.Of(&st); {
		case err != nil:
		case file.ChangedSince(g.began), len(queue) > maxGlanced:
			return true
		case file.IsDir():
			for entry := range g.Lister.List(queue[i], maxGlanced).All() {
				queue = append(queue, queue[i].Child(entry))
			}
		}
	}
	return false
}

// Guarded implements [autorun.Run]. It asks of the directory, since name may be a new symlink.
func (g *Glance) Guarded(name hostpath.Raw) bool {
	return g.run.Launch.ReachOn(g.run.Host.Afresh()).Path(string(name.Dir().Escape())).Change().Verdict == reach.No
}
