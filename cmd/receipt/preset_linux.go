package main

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

// presetFlags choose a ready-made sandbox in place of bwrap's options.
type presetFlags struct {
	name   *string
	config preset.Config
}

func addPresetFlags(cmd *cobra.Command) *presetFlags {
	p, flags := new(presetFlags), cmd.Flags()
	p.name = addChoice(cmd, "preset", "", "build bwrap's options from a preset; only the command follows --", preset.Names()...)
	flags.StringArrayVar(&p.config.ReadOnly, "ro", nil, "with --preset: also let the command read `PATH`")
	flags.StringArrayVar(&p.config.Writable, "rw", nil, "with --preset: also let the command write `PATH`")
	flags.StringArrayVar(&p.config.Hidden, "hide", nil, "with --preset: hide `PATH`")
	flags.StringArrayVar(&p.config.Env, "env", nil, "with --preset: pass the variable `NAME`, or set NAME=VALUE")
	flags.BoolVar(&p.config.NoNetwork, "no-network", false, "with --preset: give the command no network")
	return p
}

// bwrapArgs returns bwrap's command line: args, or else the preset's options and
// then args as the command.
func (p *presetFlags) bwrapArgs(args []string, workspace string) ([]string, error) {
	c := p.config
	if *p.name == "" {
		if c.NoNetwork || len(slices.Concat(c.ReadOnly, c.Writable, c.Hidden, c.Env)) > 0 {
			return nil, errors.New("--ro, --rw, --hide, --env and --no-network adjust a preset: add --preset, or use bwrap's own options")
		}
		return args, nil
	}
	if len(args) > 0 && filepath.Base(args[0]) == "bwrap" {
		return nil, errors.New("a preset takes the place of bwrap and its options: give only the command after --")
	}
	c.Workspace = workspace
	options, err := run.Preset(*p.name, c)
	return slices.Concat([]string{"bwrap"}, options, []string{"--"}, args), err
}
