package profile

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

// conditions are what a variant asks beyond the shape of the sandbox. A nil
// list asks nothing.
type conditions struct {
	within, notWithin []template
	ignoreAccountHome bool

	seccomp, bwrap []canon.Digest
	failOn         lint.Severity
	allowFindings  []lint.ID

	network      network
	limits       receipt.Quota
	allowRlimits []receipt.LimitName
	blocked      *blockedCalls
	unchanged    []template
	// gitSearched takes the search for planted files in place of a read-only git directory.
	gitSearched bool

	exitCodes   []int
	written     bool
	outcomes    []receipt.OutcomeKind
	programs    []template
	commands    [][]template
	labels      []label
	observation observation
	notCovered  []string
}

type label struct {
	name  string
	value template
}

// An observation says how much of a run the kernel must have shown.
type observation string

const (
	observationOptional observation = "optional"
	observationRequired observation = "required"
	observationFull     observation = "full"
)

func defaultConditions() conditions {
	return conditions{outcomes: []receipt.OutcomeKind{receipt.Exited}, observation: observationOptional, failOn: lint.Critical}
}

// conditionFields reads the conditions of the current variant. They mean the
// same at the top of a profile, in a variant and under rules, and may be given
// in only one of those places.
func (l *loader) conditionFields() fields {
	r := &l.reader
	all := fields{
		"workspace":    l.workspace,
		"account_home": func(n *yaml.Node) { l.variant.ignoreAccountHome = choice(r, n, "value", "cover", "ignore") == "ignore" },
		"seccomp":      func(n *yaml.Node) { l.variant.seccomp = someOf(r, n, l.digest) },
		"bwrap":        func(n *yaml.Node) { l.variant.bwrap = someOf(r, n, l.digest) },
		"fail_on": func(n *yaml.Node) {
			l.variant.failOn = l.severity(n)
		},
		"allow_findings": func(n *yaml.Node) { l.variant.allowFindings = listOf(r, n, l.findingID) },
		"outcomes":       func(n *yaml.Node) { l.variant.outcomes = someOf(r, n, l.outcome) },
		"command":        l.command,
		"labels":         l.labels,
		"observation": func(n *yaml.Node) {
			l.variant.observation = choice(r, n, "value", observationOptional, observationRequired, observationFull)
		},
		"not_covered": func(n *yaml.Node) { l.variant.notCovered = listOf(r, n, l.word) },

		"hosts":            l.hosts,
		"addresses":        l.addresses,
		"limits":           l.limits,
		"allow_rlimits":    func(n *yaml.Node) { l.variant.allowRlimits = listOf(r, n, l.limitName) },
		"blocked_syscalls": l.blockedSyscalls,
		"unchanged":        l.unchanged,
		"writable_git":     func(n *yaml.Node) { l.variant.gitSearched = choice(r, n, "value", "searched") != "" },
		"exit_codes":       func(n *yaml.Node) { l.variant.exitCodes = someOf(r, n, l.exitCode) },
		"subjects":         func(n *yaml.Node) { l.variant.written = choice(r, n, "value", "written") != "" },
	}
	for name, read := range all {
		all[name] = func(n *yaml.Node) {
			if line, twice := l.given[name]; twice {
				l.fail(n, "%q is already given on line %d, which applies here too", name, line)
			}
			l.given[name] = n.Line
			read(n)
		}
	}
	return all
}

func (l *loader) outcome(n *yaml.Node) receipt.OutcomeKind {
	return choice(&l.reader, n, "outcome", receipt.Exited, receipt.NotStarted, receipt.Unfinished)
}

func (l *loader) workspace(n *yaml.Node) {
	l.variant.uses[varWorkspace] = true
	l.mapping(n, fields{
		"within": func(n *yaml.Node) { l.variant.within = someOf(&l.reader, n, l.rulePath) },
		"not_within": func(n *yaml.Node) {
			l.variant.notWithin = slices.Concat(someOf(&l.reader, n, func(item *yaml.Node) []template {
				// See [maybeList]. Each workspace is within itself, so that reading is left out.
				parts := slices.DeleteFunc(l.partsOf(item, listMarks), func(t template) bool { return t.mentions(varWorkspace) })
				return append([]template{l.rulePath(item)}, parts...)
			})...)
		},
	})
}

func (l *loader) command(n *yaml.Node) {
	words := func(n *yaml.Node) []template {
		if follow(n).Kind != yaml.SequenceNode {
			l.fail(n, "each command line is a list of words, as in `args: [[make, test]]`")
		}
		return someOf(&l.reader, n, l.pattern)
	}
	l.mapping(n, fields{
		"program": func(n *yaml.Node) { l.variant.programs = someOf(&l.reader, n, checked(&l.reader, l.pattern)) },
		"args":    func(n *yaml.Node) { l.variant.commands = someOf(&l.reader, n, words) },
	})
	if l.variant.programs == nil && l.variant.commands == nil {
		l.fail(n, "`command` needs `program` or `args`")
	}
}

func (l *loader) labels(n *yaml.Node) {
	for _, e := range l.entries(n) {
		l.variant.labels = append(l.variant.labels, label{e.name, l.pattern(e.value)})
	}
}

// checkLaunch holds the conditions that need only the launch.
func (c *conditions) checkLaunch(s *scope) (causes []Cause) {
	for _, digest := range c.seccomp {
		if !slices.Contains(s.Sandbox.Seccomp, digest) {
			causes = append(causes, Cause{ID: BadSeccomp, Subject: string(digest), Direction: canon.Wider,
				Text: "a required system-call filter was not given to bwrap", Want: string(digest)})
		}
	}
	if c.bwrap != nil && !slices.Contains(c.bwrap, s.Bwrap.Digest) {
		causes = append(causes, Cause{ID: BadBwrap, Subject: string(s.Bwrap.Digest),
			Text: "the sandbox was built by a bwrap that the profile does not list, " + text.Quote(s.Bwrap.Path), Got: text.Safe(string(s.Bwrap.Digest))})
	}
	return causes
}

// checkRequest holds the conditions that are known before the command starts.
func (c *conditions) checkRequest(s *scope, command receipt.Command, labels map[string]string) (causes []Cause) {
	if c.programs != nil && (command.Program == "" || !matchesAny(c.programs, command.Program, s.vars)) {
		causes = append(causes, Cause{ID: BadCommand, Subject: command.Program,
			Text: "the program is not one that the profile lists", Got: text.Quote(command.Program)})
	}
	sameWords := func(patterns []template) bool {
		return slices.EqualFunc(patterns, command.Args, func(t template, word string) bool { return t.matches(word, s.vars) })
	}
	switch {
	case c.commands == nil:
	case len(command.Args) == 0:
		causes = append(causes, Cause{ID: BadCommand, Text: "the profile lists command lines, and this one is sealed", Hint: "run with --reveal-command"})
	case !slices.ContainsFunc(c.commands, sameWords), command.Argv0 != nil:
		causes = append(causes, Cause{ID: BadCommand, Subject: command.Args[0],
			Text: "the command line is not one that the profile lists, or --argv0 changed it", Got: text.Join(command.Args)})
	}
	for _, want := range c.labels {
		if got, ok := labels[want.name]; !ok || !want.value.matches(got, s.vars) {
			causes = append(causes, LabelCause(labels, want.name, want.value.expand(s.vars)))
		}
	}
	return causes
}

// LabelCause returns the cause for a label that is not the wanted one.
func LabelCause(labels map[string]string, name, want string) Cause {
	c := Cause{ID: BadLabel, Subject: name, Text: "the label " + text.Quote(name) + " is missing", Want: text.Quote(want)}
	if got, ok := labels[name]; ok {
		c.Text, c.Got = "the label "+text.Quote(name)+" has another value", text.Quote(got)
	}
	return c
}

func (c *conditions) checkObserved(e *receipt.Execution) (causes []Cause) {
	o := e.Observation
	seen := o != nil && (o.Method == receipt.ByPtrace || o.Method == receipt.ByBlockFD && c.observation == observationRequired)
	if c.observation != observationOptional && !seen && e.Outcome.Kind != receipt.NotStarted {
		cause := Cause{ID: NotObserved, Text: "the profile requires the kernel's view of the sandbox, which the receipt lacks in whole or in part",
			Hint: "`receipt doctor` on the signer's machine says what prevents it"}
		if o != nil {
			cause.Got = text.Safe(o.Reason)
		}
		causes = append(causes, cause)
	}
	return causes
}

func (c *conditions) coverage(l *receipt.Launch) (cov Coverage) {
	switch {
	case c.commands != nil:
		cov.note(true, "the command line")
	case c.programs != nil:
		cov.note(true, "the program")
		cov.note(false, "the command's arguments")
	default:
		cov.note(false, "the command")
	}
	if l.Sandbox.Container != nil {
		cov.note(c.bwrap != nil, "the runtime's digest")
	} else {
		cov.note(c.bwrap != nil, "bwrap's digest")
	}
	if c.seccomp != nil {
		cov.note(true, "system-call filters")
	}
	if c.blocked != nil {
		cov.note(true, text.Count(len(c.blocked.names), "blocked system call"))
	}
	cov.Add(c.limitsCoverage())
	if len(c.unchanged) > 0 {
		cov.note(true, text.Count(len(c.unchanged), "unchanged path"))
	}
	if c.gitSearched {
		cov.note(true, "the search for files left for git")
	}
	if c.labels != nil {
		cov.note(true, "the profile's labels")
	}
	for _, phrase := range c.notCovered {
		cov.note(false, text.Safe(strings.Join(strings.Fields(phrase), " ")))
	}
	return cov
}
