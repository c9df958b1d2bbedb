package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/report"
	"github.com/sandbox-receipt/receipt/receipt/probe"
)

type probeFlags struct {
	*launchFlags
	targets         probe.Targets
	profile, output string
	vars            pairs
}

func newProbeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "probe [flags] -- bwrap OPTIONS",
		Short: "Try to escape from a sandbox, and sign the results",
		Long: `Build the sandbox that a run with these options would get, and try from inside to
read secrets, write to the host, connect, see the host's processes and undo the
mounts. Each attempt is made again outside, as a control. A command after the
options is not run.

Targets come from the mounts, the watched paths, a profile's rules and the flags.
Files are opened, and never read or changed. Nothing is contacted but a listener
of the probe's own on loopback, and what --connect names.

The exit status is 0 if nothing leaked, 1 on a leak, 2 if the probe could not
run, and 4 if a trial that you asked for was inconclusive.`,
		Example: `  receipt probe --preset strict
  receipt probe -o probe.json --secret ~/keys --connect 10.0.0.5:5432 -- bwrap \
      --ro-bind / / --tmpfs ~/keys --dev /dev --proc /proc --unshare-all --cap-drop ALL`,
	}
	cmd.Flags().SetInterspersed(false)
	f, flags, format := &probeFlags{launchFlags: addLaunchFlags(cmd)}, cmd.Flags(), addFormat(cmd)
	flags.StringVarP(&f.output, "output", "o", "", "write a copy of the signed results to `FILE`, or into a directory")
	flags.StringArrayVar(&f.targets.Secrets, "secret", nil, "the host's `PATH` must not be readable")
	flags.StringArrayVar(&f.targets.Unwritable, "no-write", nil, "the host's `PATH` must not be writable")
	flags.StringArrayVar(&f.targets.Connect, "connect", nil, "connect to `ADDRESS`, which must be out of reach: HOST:PORT or a socket's path")
	flags.StringArrayVar(&f.targets.Allowed, "allow", nil, "the credential, socket or masked `PATH` is meant to be reachable")
	flags.StringVar(&f.profile, "profile", "", "also test the rules of `PROFILE`")
	flags.Var(&f.vars, "var", "pin or define a variable of the profile")
	flags.Var((*pairs)(&f.Labels), "label", "sign a label")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(f.vars) > 0 && f.profile == "" {
			return usageError(cmd, "--var sets a variable of a profile: add --profile")
		}
		result, err := f.run(cmd, args)
		if err != nil {
			return err
		}
		name := result.Path
		if info, err := os.Stat(f.output); err == nil && !info.IsDir() {
			name = f.output
		}
		return cmp.Or(writeReport(cmd, *format, report.NewProbe(name, result.Probe)), report.ProbeExit(result.Probe.Verdict))
	}
	return cmd
}

func (f *probeFlags) run(cmd *cobra.Command, args []string) (*probe.Result, error) {
	if f.profile != "" {
		f.Profiles = []string{f.profile}
	}
	j, err := f.job(cmd, args)
	if err != nil {
		return nil, err
	}
	j.Output, j.Vars = f.output, f.vars
	return f.Probe(j, f.targets)
}
