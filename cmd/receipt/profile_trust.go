package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

type trustReport struct {
	Profile     string `json:"profile"`
	Fingerprint string `json:"fingerprint"`
	Added       bool   `json:"added"`
}

func (r trustReport) WriteText(w io.Writer) error {
	verb := "now trusts"
	if !r.Added {
		verb = "already trusts"
	}
	_, err := fmt.Fprintln(w, text.Safe(r.Profile), verb, r.Fingerprint)
	return err
}

func newTrustCommand() *cobra.Command {
	var (
		signer profile.Signer
		vars   pairs
	)
	cmd := &cobra.Command{
		Use:   "trust PROFILE KEY",
		Short: "Add a signer to a profile",
		Long: `Add a public key to a profile's signers, leaving its comments and layout alone.
KEY is a file, env://NAME, or the line that ` + "`receipt key`" + ` prints.`,
		Example: `  receipt profile trust good.yaml ci.pub --name ci
  receipt profile trust good.yaml new.pub --name ci-2027 --not-before 2027-01-01 --not-after 2027-12-31`,
		Args: takes(2, 2, "a profile and a public key"),
	}
	cmd.Flags().StringVar(&signer.Name, "name", "", "what verdicts call the signer")
	cmd.Flags().Func("not-before", "accept the key only from this `DATE` or time", instantFlag(&signer.NotBefore, false))
	cmd.Flags().Func("not-after", "accept the key only up to the end of this `DATE` or time", instantFlag(&signer.NotAfter, true))
	cmd.Flags().Var(&vars, "var", "define a variable that the profile needs in order to load (repeatable)")
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if !signer.NotAfter.IsZero() && signer.NotAfter.Before(signer.NotBefore) {
			return usageError(cmd, "--not-after is earlier than --not-before")
		}
		if signer.Key, err = config.LoadPublicKey(args[1]); err != nil {
			return err
		}
		err = trust(args[0], vars, signer)
		if err != nil && !errors.Is(err, profile.ErrAlreadyTrusted) {
			return err
		}
		return writeReport(cmd, *format, trustReport{args[0], receipt.Fingerprint(signer.Key), err == nil})
	}
	return cmd
}

func instantFlag(into *time.Time, endOfDay bool) func(string) error {
	return func(s string) (err error) {
		*into, err = text.ParseTime(s, endOfDay)
		return err
	}
}

func trust(name string, vars map[string]string, signer profile.Signer) error {
	if strings.HasPrefix(name, config.PresetScheme) {
		return fmt.Errorf("a built-in profile cannot be edited: make a copy with `receipt profile show %s > profile.yaml`", name)
	}
	data, err := smallfile.Read(name, profile.MaxSize)
	if err != nil {
		return fmt.Errorf("cannot read the profile: %w", err)
	}
	edited, err := profile.Trust(data, vars, signer)
	if errors.Is(err, profile.ErrAlreadyTrusted) && !listsPeriod(data, vars, signer) {
		return fmt.Errorf("%s already trusts this key, for another period, and was not changed: edit that signer's not_before and not_after", name)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if err := saveProfile(name, edited); err != nil {
		return fmt.Errorf("cannot write %s: %w", name, durable.Cause(err))
	}
	return nil
}

// listsPeriod reports whether a profile has s with each bound that s gives.
// Otherwise a key that was meant to be retired would stay trusted.
func listsPeriod(data []byte, vars map[string]string, s profile.Signer) bool {
	// A profile is written to the second.
	same := func(asked, listed time.Time) bool { return asked.IsZero() || asked.Unix() == listed.Unix() }
	p, err := profile.Load(data, vars)
	return err == nil && slices.ContainsFunc(p.Signers, func(old profile.Signer) bool {
		return old.Key.Equal(s.Key) && same(s.NotBefore, old.NotBefore) && same(s.NotAfter, old.NotAfter)
	})
}
