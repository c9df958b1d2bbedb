package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/cmd/internal/wrap"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

// launchFlags are the flags of every command that takes `-- bwrap OPTIONS`.
type launchFlags struct {
	settings  config.Settings
	workspace string
	closeFDs  bool
	preset    *presetFlags
}

func addLaunchFlags(cmd *cobra.Command) *launchFlags {
	f, flags := new(launchFlags), cmd.Flags()
	flags.StringVar(&f.settings.Key, "key", "", "sign with `KEY`: a file or env://NAME (default: the state directory's)")
	flags.StringVar(&f.settings.SealKey, "seal-key", "", "seal values under `KEY`, so that several signers get the same hashes")
	flags.StringArrayVar(&f.settings.RevealEnv, "reveal-env", nil, "keep the values of variables that match `PATTERN` in clear")
	flags.StringArrayVar(&f.settings.Watch, "watch", nil, "record facts about the host `PATH`, for rules and explain")
	flags.StringVar(&f.workspace, "workspace", "", "the project's `DIR` (default: the command's working directory)")
	flags.BoolVar(&f.closeFDs, "close-fds", false, "keep descriptors above 2 from the command, unless an option uses them")
	f.preset = addPresetFlags(cmd)
	return f
}

func (f *launchFlags) hasPreset() bool { return *f.preset.name != "" }

// job returns the run that args describe, with config.yaml beneath the flags. It
// makes the state directory and its key on first use.
func (f *launchFlags) job(cmd *cobra.Command, args []string) (*wrap.Job, error) {
	j := &wrap.Job{Workspace: f.workspace, CloseFDs: f.closeFDs || f.hasPreset(), Warn: ui.Warn}
	args, err := f.preset.bwrapArgs(args, f.workspace)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return nil, usageError(cmd, "give bwrap and its options after --, as in `"+cmd.CommandPath()+" -- bwrap OPTIONS COMMAND`")
	}
	if j.Bwrap, err = run.FindBwrap(args[0], os.Getenv("PATH")); err != nil {
		return nil, err
	}
	j.Args = args[1:]
	return j, f.openState(cmd, j)
}

func (f *launchFlags) openState(cmd *cobra.Command, j *wrap.Job) error {
	dir, err := config.StateDir(stateFlag(cmd))
	if err != nil {
		return err
	}
	if nested, _ := run.Nested(dir); nested {
		return fmt.Errorf("this is inside a sandbox that has its own receipt, where %s is masked: "+
			"call bwrap directly, or give --state a writable directory", dir)
	}
	if j.Store, err = config.CreateStore(dir); err != nil {
		return err
	}
	if j.Settings, err = config.Load(dir); err != nil {
		return err
	}
	overlay(&j.Settings, f.settings)
	if _, err := os.Stat(j.Store.PublicKeyPath()); err != nil && j.Key == "" {
		if _, err := j.Store.CreateKey(); err != nil {
			return fmt.Errorf("cannot make a signing key: %w", err)
		}
	}
	return nil
}

// overlay adds what flags say to what config.yaml says. No flag takes a profile away.
func overlay(s *config.Settings, flags config.Settings) {
	configured := []string{s.Key, s.SealKey}
	s.Key, s.SealKey = cmp.Or(flags.Key, s.Key), cmp.Or(flags.SealKey, s.SealKey)
	s.ReplacedKeys = slices.DeleteFunc(configured, func(key string) bool { return key == s.Key || key == s.SealKey })
	s.RevealEnv = append(s.RevealEnv, flags.RevealEnv...)
	s.Watch = append(s.Watch, flags.Watch...)
	s.Profiles = append(s.Profiles, flags.Profiles...)
	s.RevealCommand = s.RevealCommand || flags.RevealCommand
	s.NoLog, s.Trace = s.NoLog || flags.NoLog, s.Trace || flags.Trace
	if s.Labels == nil {
		s.Labels = map[string]string{}
	}
	maps.Copy(s.Labels, flags.Labels)
}

// plan works out the sandbox that args describe, and starts nothing.
func (f *launchFlags) plan(cmd *cobra.Command, args []string) (*run.Plan, error) {
	j, err := f.job(cmd, args)
	if err != nil {
		return nil, err
	}
	return j.Prepare()
}
