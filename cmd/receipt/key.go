package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/receipt"
)

type keyReport struct {
	Fingerprint string `json:"fingerprint"`
	OpenSSH     string `json:"openssh"`
	PEM         string `json:"pem"`
}

func newKeyCommand() *cobra.Command {
	var source string
	cmd := &cobra.Command{
		Use:   "key",
		Short: "Print the public key and its fingerprint",
		Long: `Print the public half of a key, and its fingerprint. The text is one OpenSSH
line with the fingerprint as its comment, which --key and profiles accept as it is.`,
		Example: `  receipt key
  receipt key --format pem > receipt.pub      # for cosign
  receipt key --key env://RECEIPT_KEY`,
		Args: takes(0, 0, "no arguments: name another key with --key"),
	}
	cmd.Flags().StringVar(&source, "key", "", "a private or public `KEY`: a file or env://NAME (default: the key that signs runs)")
	format := addFormat(cmd, "pem")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		key, err := publicHalf(source, stateFlag(cmd))
		if err != nil {
			return err
		}
		pem, err := receipt.MarshalPublicKey(key)
		if err != nil {
			return err
		}
		r := keyReport{receipt.Fingerprint(key), receipt.AuthorizedKey(key), string(pem)}
		switch *format {
		case "json":
			return writeJSON(cmd.OutOrStdout(), r)
		case "pem":
			_, err = fmt.Fprint(cmd.OutOrStdout(), r.PEM)
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), r.OpenSSH, r.Fingerprint)
		}
		return err
	}
	return cmd
}

// usualKey names the key that signs runs when no flag names another.
func usualKey(state string) (source string, err error) {
	s, err := config.OpenStore(state)
	if err != nil {
		return "", err
	}
	if settings, err := config.Load(s.Dir()); err != nil || settings.Key != "" {
		return settings.Key, err
	}
	if _, err := s.Key(); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no key in %s: `receipt keygen` makes one, and --key names another", s.Dir())
	}
	return s.KeyPath(), nil
}

// publicHalf returns the public key of source, which may be private, or else of
// the key that signs runs.
func publicHalf(source, state string) (_ ed25519.PublicKey, err error) {
	if source == "" {
		if source, err = usualKey(state); err != nil {
			return nil, err
		}
	}
	if key, err := config.LoadPublicKey(source); err == nil {
		return key, nil
	}
	private, err := config.LoadPrivateKey(source)
	if err != nil {
		return nil, err
	}
	if warning := private.Warning(); warning != "" {
		ui.Warn(warning)
	}
	return receipt.PublicKey(private.Key()), nil
}
