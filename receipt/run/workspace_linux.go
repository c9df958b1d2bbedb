package run

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

func (p *Plan) findWorkspace() (err error) {
	if p.config.Workspace != "" {
		if p.launch.Workspace, err = p.resolveDir(p.config.Workspace); err != nil {
			return fmt.Errorf("the workspace %w", err)
		}
		return nil
	}
	behind, _ := p.launch.ReachOn(p.host).WorkDir()
	if p.launch.Workspace = cmp.Or(behind, p.dir); p.launch.Workspace == "" {
		return errors.New("the working directory no longer exists: change to one that does, or give --workspace")
	}
	if p.launch.Workspace == "/" {
		p.launch.Workspace = cmp.Or(p.onlyWritableDir(), "/")
	}
	return nil
}

// onlyWritableDir returns the one directory that the sandbox binds writable, /tmp
// and $TMPDIR aside, or "". Codex edits a project's files from /.
func (p *Plan) onlyWritableDir() (dir string) {
	scratch := []string{canon.Resolve(p.host, "/tmp").Path}
	if tmp := lookup(p.config.Env, "TMPDIR"); filepath.IsAbs(tmp) {
		scratch = append(scratch, canon.Resolve(p.host, canon.Escape(tmp)).Path)
	}
	for _, op := range p.launch.Sandbox.Filesystem {
		if op.Kind != canon.Bind || slices.Contains(scratch, op.Source) || canon.Resolve(p.host, op.Source).Type != canon.Directory {
			continue
		}
		if dir != "" && dir != op.Source {
			return ""
		}
		dir = op.Source
	}
	return dir
}
