package main

import (
	"cmp"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/receipt"
)

// version is set by the release build.
var version string

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "receipt",
		Short: "Signed receipts for bubblewrap sandboxes",
		Long: `receipt runs bubblewrap, reduces its options and environment to one hash, and
signs a record of the run. Anyone can check that record later, offline, against
a known-good profile.

` + receipt.Notice,
		Example: `  receipt run -o run.json --preset strict -- make test
  receipt profile learn run.json -o good.yaml
  receipt verify run.json --profile good.yaml`,
		Version:           cmp.Or(version, moduleVersion()),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: refuseEmpty,
	}
	root.PersistentFlags().String("state", "", "keep the key, receipts and log in `DIR` (default $RECEIPT_STATE, else ~/.local/state/receipt)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.AddCommand(linuxCommands()...)
	root.AddCommand(
		newExportCommand(),

		newKeyCommand(),

		newKeygenCommand(),

		newExplainCommand(),
		newLintCommand(),

		newDiffCommand(),
		newProfileCommand(),
		newShowCommand(),
		newVerifyCommand(),

		newListCommand(),

		newLogCommand(),
	)
	return root
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// stateFlag returns the value of --state.
func stateFlag(cmd *cobra.Command) string { return cmd.Flag("state").Value.String() }

func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nsee `%s --help`", problem, cmd.CommandPath())
}

// takes accepts from least to most arguments, or any more if most is negative.
// what describes them, as in "two receipts".
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return usageError(cmd, fmt.Sprintf("`%s` takes %s", cmd.CommandPath(), what))
		}
		return nil
	}
}

// newGroup returns a command that only holds others. Unlike cobra's default, it
// fails on a misspelt one.
func newGroup(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   name,
		Short: short,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, fmt.Sprintf("unknown command %q", args[0]))
			}
			return cmd.Help()
		},
	}
	group.AddCommand(commands...)
	return group
}
