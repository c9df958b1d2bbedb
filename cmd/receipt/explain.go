package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/report"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [flags] PATH {RECEIPT | -- bwrap OPTIONS}",
		Short: "Say what a sandbox can do to a host path, and which option decides",
		Long: `Say whether a sandbox can read, write, create or replace a path of the host, and
which option decides it. Give a receipt, or bwrap's options or a preset to judge
them on this machine. Nothing is run, and no signature is checked.

With a receipt, PATH is on the machine that made it: ~/ is that run's home, and a
relative path starts at its workspace. What it did not record is unknown.`,
		Example: `  receipt explain .git/hooks run.json
  receipt explain ~/.ssh -- bwrap --ro-bind / / --tmpfs ~/.ssh --bind ~ ~
  receipt explain .env --preset agent`,
	}
	source, format := addSandboxSource(cmd), addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || args[0] == "" || cmd.ArgsLenAtDash() == 0 {
			return usageError(cmd, "give the path to explain first")
		}
		path := source.watch(args[0])
		sandbox, err := source.load(cmd, args, 1)
		if err != nil {
			return err
		}
		if sandbox.Run != nil {
			path = sandbox.HostPath(args[0])
		}
		return writeReport(cmd, *format, report.NewExplanation(sandbox, path))
	}
	return cmd
}
