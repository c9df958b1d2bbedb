package run

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// Preset returns bwrap's options for a ready-made sandbox on this host. It sets
// c's Host, UID, Homes and Repositories, and adds to Located and Tracked. Dir and Environ are
// this process's unless given, and Workspace may be relative to Dir, or empty for Dir itself.
//
// The options are for the host as it is now, so call it for each run.
func Preset(name string, c preset.Config) ([]string, error) {
	c, err := completePreset(name, c)
	if err == nil {
		err = presetTracked(name, &c, false)
	}
	if err != nil {
		return nil, err
	}
	return preset.Options(name, c)
}

// PresetWithStandIns is [Preset] for a run that is about to start. It first makes
// each [preset.StandIn] and returns those too, so that the first run in a project
// has the same sandbox as the next. It also makes the copies of [preset.Tracked].
func PresetWithStandIns(name string, c preset.Config) (options []string, made []preset.StandIn, err error) {
	complete, err := completePreset(name, c)
	if err == nil {
		err = presetTracked(name, &complete, true)
	}
	if err != nil {
		return nil, nil, err
	}
	options, absent, err := preset.OptionsAndStandIns(name, complete)
	if err != nil {
		return nil, nil, err
	}
	for _, s := range absent {
		// One that cannot be made is left to the options, and so to bwrap.
		if makeStandIn(s) == nil {
			made = append(made, s)
		}
	}
	if len(made) > 0 {
		options, err = Preset(name, c)
	}
	return options, made, err
}

func makeStandIn(s preset.StandIn) error {
	// Another command may be at work there, and must not lead this elsewhere.
	root, err := hostpath.Raw(s.Within).OpenRoot()
	if err != nil {
		return err
	}
	defer root.Close()
	name, err := filepath.Rel(s.Within, s.Path)
	if err != nil {
		return err
	}
	if s.IsDir {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	return f.Close()
}

func completePreset(name string, c preset.Config) (preset.Config, error) {
	ctx, host, err := hostfs.Context()
	if err != nil {
		return c, err
	}
	if c.Environ == nil {
		c.Environ = os.Environ()
	}
	if c.Dir != "" {
		ctx.Dir = string(hostpath.Raw(c.Dir).Absolute())
	}
	c.Host, c.UID, c.Homes, c.Dir = host, uint32(os.Getuid()), hostpath.Strings(homesOf(c.Environ)), ctx.Dir
	c.Workspace = string(hostpath.Raw(cmp.Or(c.Workspace, c.Dir)).From(hostpath.Raw(c.Dir)))
	for _, named := range slices.Concat([]string{c.Workspace}, c.ReadOnly, c.Writable, c.Hidden) {
		if err := hostpath.Raw(named).From(hostpath.Raw(c.Dir)).Check(); err != nil {
			return c, fmt.Errorf("%s cannot be looked up: %w", named, err)
		}
	}
	presetSecrets(name, &c)
	err = presetGit(&c)
	return c, err
}

// presetResolver returns a function that gives where one of c's raw paths leads.
func presetResolver(c *preset.Config) func(string) hostpath.Escaped {
	return func(name string) hostpath.Escaped {
		return hostpath.Raw(name).From(hostpath.Raw(c.Dir)).Resolved(c.Host)
	}
}
