package probe

import (
	"fmt"
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// mountPoints returns the host paths that bwrap will create, as it does for a
// destination beneath a mount that writes to the host. It refuses a sandbox whose
// setup would change a file that exists.
func (p *prober) mountPoints() ([]string, error) {
	var made []string
	before := *p.launch.Sandbox.Sandbox
	ops := before.Filesystem
	for i, op := range ops {
		if op.Work != "" && !exists(p.host.Lstat(op.Work+"/work")) {
			made = append(made, op.Work+"/work")
		}
		if op.Absent || !p.mayTouchHost(ops[:i], op) {
			continue
		}
		before.Filesystem = ops[:i]
		shown, onHost := reach.New(reach.Input{Sandbox: &before, Host: p.host}).Behind(op.Dest)
		if !onHost || shown.ReadOnly || !writesThrough(shown.By.Op) {
			continue
		}
		if op.Kind == canon.MakeFile || op.Kind == canon.Chmod && exists(p.host.Lstat(shown.Path)) {
			return nil, fmt.Errorf("`%s` would change %s on the host, which a probe never does: probe a copy of it", op, text.Quote(shown.Path))
		}
		for name := shown.Path; canon.Resolve(p.host, name).Type == canon.Absent; name = path.Dir(name) {
			made = append(made, name)
		}
	}
	slices.Sort(made)
	return slices.Compact(made), nil
}

func writesThrough(op canon.Op) bool {
	return op.Kind == canon.Bind || op.Kind == canon.DevBind || op.Kind == canon.Overlay
}

// mayTouchHost spares building a model for each of a thousand masks over files that exist.
func (p *prober) mayTouchHost(earlier []canon.Op, op canon.Op) bool {
	if !slices.ContainsFunc(earlier, writesThrough) {
		return false
	}
	moved := func(o canon.Op) bool {
		return writesThrough(o) && o.Source != o.Dest || o.Kind == canon.Symlink && canon.Within(op.Dest, o.Dest)
	}
	return op.Kind == canon.MakeFile || op.Kind == canon.Chmod || slices.ContainsFunc(earlier, moved) || !exists(canon.Resolve(p.host, op.Dest))
}

// removeEmpty removes mount points, the deepest first, unless something has been
// put there since.
func removeEmpty(made []hostpath.Escaped) {
	for _, point := range slices.Backward(made) {
		name := point.Raw()
		if st, err := name.Lstat(); err == nil && (st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size == 0) {
			_ = name.Remove() // It fails for a directory that is in use.
		}
	}
}
