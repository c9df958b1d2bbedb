package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

func newKeygenCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "keygen [-o FILE]",
		Short: "Make an Ed25519 signing key",
		Long: `Make an Ed25519 signing key as PKCS#8 PEM, with its public half beside it in a
.pub file. Nothing is ever overwritten.

Without -o, this makes the state directory's own key, as the first run would.`,
		Example: `  receipt keygen
  receipt keygen -o ~/.ssh/ci.key      # and ci.pub beside it`,
		Args: takes(0, 0, "no arguments: name the file with -o"),
		RunE: func(cmd *cobra.Command, _ []string) error { return keygen(cmd, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the private key to `FILE`")
	return cmd
}

func keygen(cmd *cobra.Command, private string) error {
	if private == "-" {
		return usageError(cmd, "a private key is never printed: name a file with -o")
	}
	pair, err := config.GenerateKeyPair(private, stateFlag(cmd))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "private key  %s\npublic key   %s\nfingerprint  %s\n",
		text.Safe(pair.PrivateFile), text.Safe(pair.PublicFile), receipt.Fingerprint(pair.Public))
	return err
}
