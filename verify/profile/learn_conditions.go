package profile

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/seccomp"
	"github.com/sandbox-receipt/receipt/receipt"
)

// writeBounds writes the hosts that e could reach and the limits that held it. Both set
// a variant apart.
func writeBounds(w *writer, e *receipt.Execution) {
	if egress := e.Sandbox.Egress; egress != nil {
		w.comment("All that the wrapper's proxy may allow.")
		w.list("hosts", egress.Hosts)
		w.list("addresses", egress.Addresses)
	}
	var limits, rlimits []string
	for _, name := range limitNames {
		if applied, has := e.Limits[name]; has {
			if limits = append(limits, string(name)+": "+name.Format(applied.Value)); applied.By == receipt.ByRlimit {
				rlimits = append(rlimits, string(name))
			}
		}
	}
	if limits != nil {
		w.line("limits: {%s}  # the most that is allowed", strings.Join(limits, ", "))
	}
	if rlimits != nil {
		w.line("allow_rlimits: %s  # these bound each process, and not the whole sandbox", flow(rlimits))
	}
}

// writeBlocked says what a filter's digest does not: which of the calls that the
// default filter refuses were refused in every run.
func writeBlocked(w *writer, runs []*receipt.Execution) {
	calls, seen := slices.Clone(seccomp.DefaultCalls()), map[filterStack]bool{}
	for _, e := range runs {
		if stack := stackOf(&e.Launch); !seen[stack] {
			seen[stack] = true
			calls = slices.DeleteFunc(calls, func(name string) bool { verdict, _ := e.RefusesCall(name); return verdict != reach.Yes })
		}
	}
	if len(calls) > 0 {
		w.filled("blocked_syscalls", sortedSet(calls))
	}
}

// writeSearched requires the search for planted files, if every run had it and one could write a git directory.
func writeSearched(w *writer, runs []*receipt.Execution) {
	unsearched := func(e *receipt.Execution) bool { return e.Changes == nil || !e.Changes.GitSearched }
	writesGit := func(e *receipt.Execution) bool {
		m := e.Reach()
		return slices.ContainsFunc(append([]string{e.Workspace + "/.git"}, e.Repositories...), func(dir string) bool {
			a := m.Path(dir)
			return a.File.Type == canon.Directory && a.Write.Verdict != reach.No
		})
	}
	if !slices.ContainsFunc(runs, unsearched) && slices.ContainsFunc(runs, writesGit) {
		w.line("writable_git: searched  # a run must record its changes, so that what it leaves for git is found")
	}
}
