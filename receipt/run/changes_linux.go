package run

import (
	"path"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach/changes"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func (p *Plan) changes() attach.List {
	c := &p.config
	glance := &changes.Glance{Env: c.Env, Homes: homesOf(c.Env), Imports: p.imports, Trail: p.trail, Writable: p.writableDirs(), Lister: p.lister}
	if !c.Changes {
		return attach.List{glance}
	}
	// Like the copy itself, this goes by the path as it is before launch.
	var output hostpath.Raw
	if c.Output != "" {
		output = hostpath.Raw(c.Output).Absolute().Resolved(p.host.Afresh()).Raw()
	}
	own := func(e *receipt.Execution) []hostpath.Raw {
		if output == "" {
			return nil
		}
		return []hostpath.Raw{output, output.Join(path.Base(p.storedAt(e.Sequence)))}
	}
	return attach.List{&changes.Recorder{
		Skip: hostpath.List[hostpath.Raw](c.SkipChanges), Env: c.Env, Homes: glance.Homes, Own: own, Lister: p.lister, Brief: c.agent() != nil,
	}, glance}
}
