// Package observed holds what the kernel showed of a sandbox against what was
// declared. The rules are in spec/reach.md.
package observed

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A Contradiction is one thing that is not as the receipt declares. Its strings
// are safe to print.
type Contradiction struct {
	// Subject is what they differ about, such as "the mount at /usr".
	Subject  string `json:"subject"`
	Declared string `json:"declared"`
	Observed string `json:"observed"`
}

// String returns c on one line.
func (c Contradiction) String() string {
	return fmt.Sprintf("%s: declared %s, observed %s", c.Subject, c.Declared, c.Observed)
}

// Check returns what in e contradicts its canonical sandbox. With no
// observation, only the wrapper's masks can.
func Check(e *receipt.Execution) []Contradiction { return Declare(&e.Launch).Check(e) }

// Declared is what a launch should look like. It serves every run that has an
// identical launch, and is safe for concurrent use.
type Declared struct {
	expect func() expectation
	// soundPaths is the last observation of the watched paths that contradicted nothing.
	soundPaths atomic.Pointer[[]receipt.ObservedPath]
}

type expectation struct {
	model    *reach.Model
	widening *reach.Step
	table    []reach.Mount
	cwds     []string
}

// Declare prepares to check runs of l, which must not change afterwards.
func Declare(l *receipt.Launch) *Declared {
	return &Declared{expect: sync.OnceValue(func() expectation {
		model := l.Reach().AsMounted()
		return expectation{model, model.Widening(), model.Mounts(), model.Cwds()}
	})}
}

// Check is the function [Check], for a run of d's launch.
func (d *Declared) Check(e *receipt.Execution) []Contradiction {
	observed := e.Observation != nil && e.Observation.Method != receipt.NotObserved
	if !observed && len(e.Masks) == 0 {
		return nil
	}
	c := &checker{Execution: e, expectation: d.expect()}
	if mask := c.widening; mask != nil {
		c.differs("the masks", "only to hide and pin", mask.String()+", which widens or rearranges the sandbox")
	}
	if !observed {
		return c.found
	}
	c.namespaces()
	c.privileges()
	c.interfaces()
	c.mounts()
	if sound := d.soundPaths.Load(); sound == nil || !slices.Equal(*sound, e.Observation.Paths) {
		if c.paths(); len(c.found) == 0 {
			d.soundPaths.Store(new(e.Observation.Paths))
		}
	}
	if exec := e.Observation.Exec; exec != nil {
		c.exec(exec)
	} else if e.Observation.Method == receipt.ByPtrace && e.Outcome.Kind == receipt.Exited {
		c.differs("the command", "to have run", "no program being executed")
	}
	return c.found
}

type checker struct {
	*receipt.Execution
	expectation
	found []Contradiction
}

func (c *checker) differs(subject, declared, observed string) {
	c.found = append(c.found, Contradiction{subject, declared, observed})
}
