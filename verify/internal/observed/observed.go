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

// Declared is what a launch should look like. It serves every run that has an
// identical launch, and is safe for concurrent use.
type Declared struct {
	expect func() expectation
	mounts sound[receipt.ObservedMount]
	paths  sound[receipt.ObservedPath]
}

// sound holds the last few lists that were observed and contradicted nothing.
type sound[T comparable] struct {
	lists [8]atomic.Pointer[[]T]
	next  atomic.Uint32
}

// check calls compare, which must depend on no more of the run than seen,
// unless seen is known to be sound.
func (s *sound[T]) check(c *checker, seen []T, compare func()) {
	for i := range s.lists {
		if list := s.lists[i].Load(); list != nil && slices.Equal(*list, seen) {
			return
		}
	}
	if compare(); len(c.found) == 0 {
		s.lists[s.next.Add(1)%uint32(len(s.lists))].Store(new(seen))
	}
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

// Check returns what in e, a run of d's launch, contradicts it. With no
// observation, only the wrapper's masks can.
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
	d.mounts.check(c, e.Observation.Mounts, c.mounts)
	d.paths.check(c, e.Observation.Paths, c.paths)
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
