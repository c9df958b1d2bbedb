package run

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
)

// Preset returns bwrap's options for a ready-made sandbox on this host. It sets
// c's Host, UID, Homes and Repositories, and adds to Located. Dir and Environ are
// this process's unless given, and Workspace may be relative to Dir, or empty for Dir itself.
//
// The options are for the host as it is now, so call it for each run.
func Preset(name string, c preset.Config) ([]string, error) {
	ctx, host, err := hostfs.Context()
	if err != nil {
		return nil, err
	}
	if c.Environ == nil {
		c.Environ = os.Environ()
	}
	if c.Dir != "" {
		ctx.Dir = canon.Unescape(hostfs.Absolute(c.Dir))
	}
	c.Host, c.UID, c.Homes, c.Dir = host, uint32(os.Getuid()), homesOf(c.Environ), ctx.Dir
	c.Workspace = fromDir(c.Dir, cmp.Or(c.Workspace, c.Dir))
	presetSecrets(&c)
	if err := presetGit(&c); err != nil {
		return nil, err
	}
	return preset.Options(name, c)
}

// fromDir does not clean the result: what ".." means depends on symlinks.
func fromDir(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}
