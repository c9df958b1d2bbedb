package changes

import (
	"slices"
	"sync"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/autorun"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// A Recorder is the attachment. It plans after the masks.
type Recorder struct {
	// Skip holds the directories to leave out.
	Skip []hostpath.Raw
	// Env and Homes are the caller's, by which git finds its settings.
	Env   []string
	Homes []hostpath.Raw
	// Lister reads the directories.
	Lister *dirlist.Lister
	// Own returns the resolved paths of the files that the wrapper writes for e.
	Own func(e *receipt.Execution) []hostpath.Raw
	// Brief lists fewer changes and counts more, for a signer that takes only so much.
	Brief bool

	run       *attach.Run
	scope     *scope
	looking   sync.WaitGroup
	before    *snapshot
	gitBefore *autorun.Census
	processes processes
}

// Plan implements [attach.Attachment].
func (r *Recorder) Plan(run *attach.Run) error {
	run.Launch.Comparison = comparisonOf(run.Launch, run.Host, r.Skip)
	return nil
}

// Start implements [attach.Attachment]. It takes the first look.
func (r *Recorder) Start(run *attach.Run, e *receipt.Execution) error {
	model := run.Launch.Reach().AsMounted()
	r.run, r.scope = run, scopeOf(run.Launch.Comparison, model, r.Lister)
	r.looking.Go(func() {
		r.before = r.scope.walk(maxWalkBytes)
		r.before.readContents(maxContentBytes)
		r.gitBefore, _ = r.census(r.before)
		r.before.clock.Wait()
	})
	// The look takes as long as bwrap's setup. They overlap unless something may be written
	// meanwhile: by an option, to a descriptor, or as the receipt's copy.
	if run.Await = r.looking.Wait; model.SetupWrites() || len(run.Files) > 3 || r.Own(e) != nil {
		run.Await()
	}
	return nil
}

// Bind implements [attach.Attachment].
func (r *Recorder) Bind(s attach.Sandbox) error {
	r.scope.identify()
	r.processes = follow(r.run.Launch.Sandbox.Sandbox, s.PID)
	return nil
}

// Finish implements [attach.Attachment].
func (r *Recorder) Finish(e *receipt.Execution) error {
	defer r.processes.release()
	if r.looking.Wait(); e.Outcome.Kind == receipt.NotStarted {
		return nil
	}
	end := r.processes.await()
	hostpath.Recheck()
	after := r.scope.walk(maxWalkBytes)
	d := compare(r.before, after, r.scope, r.Own(e))
	if end == running {
		for _, root := range r.scope.roots {
			d.unseen = append(d.unseen, receipt.Unseen{Path: string(root.Escape()), Cause: receipt.UnseenRunning})
		}
	}
	d.brief = r.Brief
	e.Changes = d.report(&e.Launch)
	e.Changes.Linked = narrow(d.linked(after.links, r.run.Host.Afresh(), e.Comparison.Skipped))

	git, whole := r.census(after)
	planted, searched := git.Since(r.gitBefore, d)
	planted = append(planted, git.Staged(r.gitBefore, d, func(name hostpath.Raw) bool {
		return r.run.Launch.Reach().AsMounted().Path(string(name.Escape())).Change().Verdict != reach.Yes
	})...)
	for _, dir := range d.sealed {
		planted = append(planted, dir.Escape())
	}
	var all bool
	if e.Planted, all = shallowest(hostpath.Strings(planted)); len(e.Planted) > 0 {
		e.Critical = append(e.Critical, "planted")
	}
	e.Changes.GitSearched = whole && searched && all && !d.blind && end == ended && e.Reach().Bypass().Verdict == reach.No
	return nil
}

// census also reports whether it saw all that symlinks lead to in the skipped directories.
func (r *Recorder) census(s *snapshot) (c *autorun.Census, whole bool) {
	l := r.run.Launch
	sites := autorun.Sites{Trees: s.trees, Heads: s.heads, Links: s.links, Unwalked: raw(l.Comparison.Skipped)}
	whole = r.addLinkedSites(&sites)
	sites.Known = append(raw(l.Repositories), hostpath.Escaped(l.Workspace).Raw().Join(".git"))
	for _, s := range l.Sensitive() {
		sites.Watched = append(sites.Watched, hostpath.Escaped(s.Path).Raw())
		if name := hostpath.Escaped(s.Path); s.Kind != reach.Credential && s.Kind != reach.Daemon {
			sites.Obeyed = append(sites.Obeyed, name.Raw(), name.Raw().Resolved(&l.Watched).Raw())
		}
	}
	return autorun.TakeCensus(autorun.Input{
		Env: r.Env, Dir: hostpath.Escaped(l.Workspace).Raw(), Homes: r.Homes, Workspace: hostpath.Escaped(l.Workspace).Raw(),
		Writable: slices.Concat(r.scope.roots, sites.Unwalked),
	}, sites), whole
}

func raw(escaped []string) (paths []hostpath.Raw) {
	for _, p := range escaped {
		paths = append(paths, hostpath.Escaped(p).Raw())
	}
	return paths
}
