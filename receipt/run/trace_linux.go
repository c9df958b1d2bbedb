package run

import (
	"os"
	"slices"
	"strconv"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt"
)

// Past any of these a trace only counts, so that its receipt can still be signed.
const (
	maxTraceExecs      = 10000
	maxTraceNamespaces = 1000
	maxTraceBytes      = 4 << 20
)

// A traceRecorder lists the programs that a command executes.
type traceRecorder struct {
	receipt.Trace
	self   func() (*process, error)
	reveal bool
	bytes  int
}

// add records the program that pid has just executed. What /proc does not give,
// as for a program that may be executed and not read, stays empty.
func (t *traceRecorder) add(pid, parent int) {
	if t.Total++; t.Cut {
		return
	}
	dir := "/proc/" + strconv.Itoa(pid)
	program, _ := os.Readlink(dir + "/exe")
	exec := receipt.Exec{PID: pid, Parent: parent, Path: canon.Escape(program)}
	if t.reveal {
		args, _ := hostfs.ReadList(dir + "/cmdline")
		exec.Args = escapeAll(args)
	}
	var namespaces []receipt.Namespace
	if self, err := t.self(); err == nil {
		if p, err := readProcess(dir); err == nil {
			namespaces, exec.PIDDepth = p.namespacesBeside(self), p.depthBelow(self)
		}
	}
	for _, s := range append(exec.Args, exec.Path) {
		// No less than it takes in JSON, and enough to bound the number of values too.
		t.bytes += max(32, len(strconv.QuoteToASCII(s))*3/2)
	}
	exec.Namespaces = slices.IndexFunc(t.Namespaces, func(set []receipt.Namespace) bool { return slices.Equal(set, namespaces) })
	isNew := exec.Namespaces < 0
	if t.Cut = len(t.Execs) == maxTraceExecs || t.bytes > maxTraceBytes || isNew && len(t.Namespaces) == maxTraceNamespaces; t.Cut {
		return
	}
	if isNew {
		exec.Namespaces, t.Namespaces = len(t.Namespaces), append(t.Namespaces, namespaces)
	}
	t.Execs = append(t.Execs, exec)
}
