package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

type hashReport struct {
	Hash    canon.Digest    `json:"sandbox_profile_hash"`
	Sandbox receipt.Sandbox `json:"sandbox"`
}

func newHashCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hash [flags] -- bwrap OPTIONS [COMMAND]",
		Short: "Print a sandbox's hash, without running it",
		Long: `Print the sandbox_profile_hash that a run with these options, this environment
and this working directory would have. The command is not part of the hash.

Values are sealed under the signing key, so a sandbox that has any gives another
hash under another key. Share a --seal-key, or use --clearenv.`,
		Example: `  receipt hash -- bwrap --ro-bind / / --unshare-all --clearenv
  receipt hash --canonical -- bwrap --ro-bind / / --unshare-all --clearenv | sha256sum`,
	}
	cmd.Flags().SetInterspersed(false)
	f, format := addLaunchFlags(cmd), addFormat(cmd)
	canonical := cmd.Flags().Bool("canonical", false, "print the very bytes that are hashed, with no line break")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		plan, err := f.plan(cmd, args)
		if err != nil {
			return err
		}
		l, out := plan.Launch(), cmd.OutOrStdout()
		switch {
		case *canonical:
			doc, err := l.Sandbox.Canonical()
			if err == nil {
				_, err = out.Write(doc)
			}
			return err
		case *format == "json":
			return writeJSON(out, hashReport{l.Hash, l.Sandbox})
		}
		_, err = fmt.Fprintln(out, l.Hash)
		return err
	}
	return cmd
}
