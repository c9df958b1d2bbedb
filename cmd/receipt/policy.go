package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// policyFlags are the flags that make a [verify.Policy].
type policyFlags struct {
	profile        string
	noProfile      bool
	keys, subjects []string
	vars, labels   pairs
}

func addPolicyFlags(cmd *cobra.Command) *policyFlags {
	f, flags := new(policyFlags), cmd.Flags()
	flags.Func("profile", "the `PROFILE` that says which sandboxes and signers are approved", func(name string) error {
		if name == "" {
			return errors.New("it is empty: name a profile")
		}
		if f.profile != "" {
			return errors.New("give one profile, and list alternatives under its `variants`")
		}
		f.profile = name
		return nil
	})
	flags.BoolVar(&f.noProfile, "no-profile", false, "accept any sandbox; needs --key")
	flags.StringArrayVar(&f.keys, "key", nil, "trust this public `KEY` instead of the profile's signers (repeatable)")
	flags.Var(&f.vars, "var", "pin a variable of the profile, such as workspace (repeatable)")
	flags.Var(&f.labels, "label", "require this signed label (repeatable)")
	flags.StringArrayVar(&f.subjects, "subject", nil, "require that the run produced this `FILE` (repeatable)")
	return f
}

func (f *policyFlags) verifier(cmd *cobra.Command) (v *verify.Verifier, err error) {
	policy := verify.Policy{Profile: profile.Any(), Labels: f.labels}
	switch {
	case f.noProfile && (f.profile != "" || f.vars != nil):
		return nil, usageError(cmd, "--no-profile goes with neither --profile nor --var")
	case !f.noProfile && f.profile == "":
		return nil, usageError(cmd, "there is nothing to verify against: give --profile PROFILE, or --no-profile to check the signature alone")
	case !f.noProfile:
		if policy.Profile, err = config.LoadProfile(f.profile, f.vars); err != nil {
			return nil, err
		}
	}
	for _, source := range f.keys {
		key, err := config.LoadPublicKey(source)
		if err != nil {
			return nil, err
		}
		policy.Signers = append(policy.Signers, profile.Signer{Key: key})
	}
	for _, name := range f.subjects {
		digest, err := digestFile(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the subject %s: %w", name, durable.Cause(err))
		}
		policy.Subjects = append(policy.Subjects, receipt.Subject{Name: name, Digest: digest})
	}
	if v, err = verify.New(policy); errors.Is(err, verify.ErrNoSigners) {
		return nil, fmt.Errorf("%w: give the signer's public key with --key, or add it to a profile with `receipt profile trust`", err)
	}
	return v, err
}

// digestFile refuses a symlink or a FIFO, which the sandboxed command may have
// left in place of its output.
func digestFile(name string) (canon.Digest, error) {
	if info, err := os.Lstat(name); err != nil {
		return "", err
	} else if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	f, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	return canon.DigestFrom(f)
}
