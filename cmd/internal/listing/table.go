package listing

import (
	"cmp"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// WriteRuns prints a table of runs.
func WriteRuns(w io.Writer, runs []Run) error {
	table := newTable(w, "RUN\tSTARTED (UTC)\tSANDBOX\tOUTCOME\tPROGRAM\tWORKSPACE")
	for _, r := range runs {
		fmt.Fprintf(table, "%d\t%s\t%.12s\t%s\t%s\t%s\n", r.Sequence, clock(r.Started), r.Hash.Hex(),
			text.Safe(r.Outcome.String()), text.Safe(cmp.Or(r.Program, "-")), text.Safe(r.Workspace))
	}
	return table.Flush()
}

// WriteGroups prints a table of sandboxes.
func WriteGroups(w io.Writer, groups []Group) error {
	table := newTable(w, "SANDBOX\tRUNS\tFIRST (UTC)\tLAST (UTC)\tLAST RUN\tWORKSPACE")
	for _, g := range groups {
		fmt.Fprintf(table, "%.12s\t%d\t%s\t%s\t%d\t%s\n", g.Hash.Hex(), g.Count, clock(g.First), clock(g.Latest.Started),
			g.Latest.Sequence, text.Safe(g.Latest.Workspace))
	}
	return table.Flush()
}

func newTable(w io.Writer, header string) *tabwriter.Writer {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, header)
	return table
}

func clock(t time.Time) string { return t.UTC().Format(time.DateTime) }
