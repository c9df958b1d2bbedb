package canon

import (
	"strconv"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// Words returns op as bwrap options. "FD" stands in for sealed content.
func (op Op) Words() []string {
	words := make([]string, 0, 3)
	if shape, _ := op.Kind.shape(); op.Kind != Chmod && op.Perms != shape.perms {
		words = append(words, "--perms", op.Perms)
	}
	if op.Size != 0 {
		words = append(words, "--size", strconv.FormatUint(op.Size, 10))
	}
	for _, lower := range op.Lower {
		words = append(words, "--overlay-src", lower)
	}
	name := "--" + string(op.Kind)
	if op.Absent {
		name += "-try"
	}
	words = append(words, name)
	switch {
	case op.Kind == Chmod:
		words = append(words, op.Perms)
	case op.Kind == Symlink:
		words = append(words, op.Target)
	case op.Kind == Overlay:
		words = append(words, op.Source, op.Work)
	case op.Data != "":
		words = append(words, "FD")
	case op.Source != "":
		words = append(words, op.Source)
	}
	return append(words, op.Dest)
}

// String returns op as one would type it, safe to print on a terminal.
func (op Op) String() string { return text.Join(op.Words()) }
