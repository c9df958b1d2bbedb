package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/report"
)

func newShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show RECEIPT",
		Short: "Print what a receipt says, without verifying it",
		Long: `Print what a receipt says: the run, the sandbox as it was declared and as it was
observed, what that lets through, and the programs that ran if they were traced.
No signature is checked.`,
		Example: `  receipt show run.json
  receipt show run.json --format json | jq .predicate.sandbox`,
		Args: takes(1, 1, "one receipt: a file, or - for standard input"),
	}
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run, err := readUnverified(cmd, args[0])
		if err != nil {
			return err
		}
		return writeReport(cmd, *format, report.NewShow(args[0], run.bundle, run.subjects, run.Execution))
	}
	return cmd
}
