package main

import (
	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/report"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/verify"
)

func newVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify RECEIPT --profile PROFILE",
		Short: "Check receipts against a profile, offline",
		Long: `Check that a receipt was signed by a trusted key, and that its sandbox is one that
the profile approves. The verdict depends on nothing but the files and flags
given: no state, configuration, clock or network.

Exit status:
  0  everything asked for holds
  1  authentic, but off the profile
  2  bad usage, a bad profile or key, or a missing file
  3  not authentic: malformed, an unknown signer, a bad signature, hash or log proof`,
		Example: `  receipt verify run.json --profile good.yaml
  receipt verify run.json --profile good.yaml --subject app.tar.gz --label commit=4f2a9c1
  receipt verify run.json --no-profile --key receipt.pub     # the signature alone`,
		Args: takes(1, 1, "a receipt: a file, or - for standard input"),
	}
	flags := addPolicyFlags(cmd)
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		verifier, err := flags.verifier(cmd)
		if err != nil {
			return err
		}
		data, err := readReceipt(cmd, args[0])
		if err != nil {
			return err
		}
		r := report.NewVerdict(verifier.Policy(), flags.profile, args[0], verifier.Verify(data))
		if err := writeReport(cmd, *format, r); err != nil {
			return err
		}
		return exitFor(r.Status)
	}
	return cmd
}

func exitFor(status verify.Status) error {
	switch status {
	case verify.Pass:
		return nil
	case verify.OffProfile:
		return &ui.ExitError{Code: ui.Failed}
	}
	return &ui.ExitError{Code: ui.NotAuthentic}
}
