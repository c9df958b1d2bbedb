package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/transparency"
)

func newLogTrustedRootCommand() *cobra.Command {
	var keys []string
	cmd := &cobra.Command{
		Use:   "trusted-root",
		Short: "Print a Sigstore trusted root, for cosign",
		Long: `Print a Sigstore trusted root, with which cosign checks the proofs in a receipt.
It names the embedded log, or instead the Rekor v1 servers given with --rekor-key.`,
		Example: `  receipt log trusted-root > root.json
  receipt log trusted-root --rekor-key rekor.pub > root.json`,
		Args: takes(0, 0, "no arguments"),
	}
	cmd.Flags().StringArrayVar(&keys, "rekor-key", nil, "name the log whose PEM key is in `FILE`, or the logs of a trusted root (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logs, err := logbook.Listed(keys, func(file string) string { return file }, stateFlag(cmd))
		if err != nil {
			return err
		}
		root, err := transparency.MarshalTrustedRoot(logs)
		if err == nil {
			_, err = cmd.OutOrStdout().Write(root)
		}
		return err
	}
	return cmd
}
