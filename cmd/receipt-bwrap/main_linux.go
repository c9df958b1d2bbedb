// Command receipt-bwrap stands in for bwrap. It takes bwrap's own arguments, and
// does what `receipt run` does. `receipt install DIR` copies it to DIR/bwrap.
//
// It prints nothing unless it refuses, since some callers take one stray line for
// a broken bwrap and go on without a sandbox. It never creates a key.
package main

import (
	"os"

	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/cmd/internal/wrap"
)

func main() { os.Exit(ui.Report(wrap.StandIn(os.Args[1:]), ui.Refused)) }
