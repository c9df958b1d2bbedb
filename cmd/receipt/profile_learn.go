package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/smallfile"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/inputs"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

type learnFlags struct {
	output            string
	force, requireLog bool
	rules             bool
	keys, logKeys     []string
	env               *string
}

func newLearnCommand() *cobra.Command {
	f := new(learnFlags)
	cmd := &cobra.Command{
		Use:   "learn RECEIPT... -o PROFILE",
		Short: "Write a profile that approves the sandboxes of some receipts",
		Long: `Write a profile from receipts of runs that you know to be good, given as files or
directories. It accepts the same sandbox in another project, with another command
and from a new terminal. Receipts of different sandboxes become variants.

An agent never uses the same options twice. For one, give --rules and a few runs
from at least two projects.

The receipts must be signed by the local key or by a --key, which the profile then
trusts. A profile that someone has edited is replaced only with --force.`,
		Example: `  receipt profile learn run.json -o good.yaml
  receipt profile learn build.json test.json --key ci.pub --env any -o ci.yaml
  receipt profile learn --rules ~/.local/state/receipt/receipts -o agent.yaml
  receipt profile learn run.json --require-log -o good.yaml`,
		Args: takes(1, -1, "receipts to learn from"),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "-", "write the profile to `FILE`, or to standard output for -")
	flags.BoolVar(&f.rules, "rules", false, "write rules about outcomes, for a caller whose options differ on every run")
	flags.BoolVar(&f.force, "force", false, "replace FILE even if it was edited")
	flags.StringArrayVar(&f.keys, "key", nil, "trust this `KEY` instead of the local one (repeatable)")
	flags.BoolVar(&f.requireLog, "require-log", false, "require a proof from the local log")
	flags.StringArrayVar(&f.logKeys, "log-key", nil, "require a proof from the log whose public key is in `FILE` (repeatable)")
	f.env = addChoice(cmd, "env", "pinned", "pin every variable, or accept any that is inherited", "pinned", "any")
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := f.learn(cmd, args)
		if err != nil {
			return err
		}
		for _, finding := range r.Findings {
			if finding.Severity > lint.Info {
				ui.Warn(fmt.Sprintf("the profile approves %s (%s): %s", finding.ID, finding.Severity, finding.Message))
			}
		}
		for _, warning := range r.Warnings {
			ui.Warn(warning)
		}
		return writeReport(cmd, *format, r)
	}
	return cmd
}

type learnReport struct {
	File     string         `json:"file"`
	Digest   canon.Digest   `json:"digest"`
	Receipts int            `json:"receipts"`
	Variants []string       `json:"variants"`
	Findings []lint.Finding `json:"findings"`
	Warnings []string       `json:"warnings"`
	Profile  string         `json:"profile"`
}

func (r *learnReport) WriteText(w io.Writer) error {
	s := r.Profile
	if r.File != "-" {
		s = fmt.Sprintf("wrote %s from %s", text.Safe(r.File), text.Count(r.Receipts, "receipt"))
		if len(r.Variants) > 0 {
			s += ", with " + text.Count(len(r.Variants), "variant")
		}
		s += ": review it before you rely on it\n"
	}
	_, err := io.WriteString(w, s)
	return err
}

func (f *learnFlags) learn(cmd *cobra.Command, args []string) (*learnReport, error) {
	opts, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	runs, err := readRuns(cmd, args, opts)
	if err != nil {
		return nil, err
	}
	learned, err := profile.Learn(runs, opts)
	if err != nil {
		return nil, err
	}
	if f.output != "-" {
		if err := cmp.Or(checkNotKey(f.output), checkNotReceipt(f.output)); err != nil {
			return nil, err
		}
		if err := f.save(learned.Text); err != nil {
			return nil, fmt.Errorf("cannot write %s: %w", f.output, durable.Cause(err))
		}
	}
	return &learnReport{f.output, canon.DigestOf(learned.Text), len(runs), learned.Variants, learned.Findings, learned.Warnings, string(learned.Text)}, nil
}

func (f *learnFlags) options(cmd *cobra.Command) (opts profile.LearnOptions, err error) {
	opts.AnyEnv, opts.Rules = *f.env == "any", f.rules
	sources := f.keys
	if sources == nil {
		sources = []string{""}
	}
	for _, source := range sources {
		key, err := publicHalf(source, stateFlag(cmd))
		if err != nil {
			return opts, fmt.Errorf("%w\nthe profile needs the key that signed the receipts: give it with --key", err)
		}
		opts.Signers = append(opts.Signers, profile.Signer{Name: keyName(source), Key: key})
	}
	if f.requireLog && f.logKeys == nil {
		_, log, err := openLog(cmd)
		if err != nil {
			return opts, err
		}
		opts.Logs = append(opts.Logs, log.Public())
	}
	for _, file := range f.logKeys {
		log, err := loadLog(keyName(file), file)
		if err != nil {
			return opts, err
		}
		opts.Logs = append(opts.Logs, log)
	}
	return opts, nil
}

// keyName names a key after its file.
func keyName(source string) string {
	switch {
	case source == "":
		return "local"
	case strings.HasPrefix(source, "ssh-ed25519 "):
		return ""
	}
	return strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
}

// readRuns authenticates receipts as the profile will, and leaves out those whose
// command did not exit.
func readRuns(cmd *cobra.Command, args []string, opts profile.LearnOptions) (runs []*receipt.Execution, err error) {
	policy := verify.Policy{Profile: profile.Any(), Signers: opts.Signers}
	policy.Profile.Logs = opts.Logs
	verifier, err := verify.New(policy)
	if err != nil {
		return nil, err
	}
	err = inputs.Loose(args, cmd.InOrStdin(), func(name string, data []byte) error {
		v := verifier.Verify(data)
		contradiction := slices.IndexFunc(v.Causes, func(c verify.Cause) bool { return c.ID == verify.Contradiction || c.ID == verify.MaskLost })
		switch {
		case v.Status == verify.NotAuthentic && v.Causes[0].ID == verify.UnknownSigner:
			return notAuthentic(name, errors.New(v.Causes[0].Text+"\nif you trust it, give its public key with --key"))
		case v.Status == verify.NotAuthentic && holdsProbe(data):
			ui.Warn(fmt.Sprintf("leaving out %s, which holds the results of a probe", name))
		case v.Status == verify.NotAuthentic:
			return notAuthentic(name, errors.New(v.Causes[0].Text))
		case contradiction >= 0:
			return &ui.ExitError{Code: ui.Failed, Err: fmt.Errorf("%s: %s: `receipt verify` says more", name, v.Causes[contradiction].Text)}
		case v.Execution.Outcome.Kind != receipt.Exited:
			ui.Warn(fmt.Sprintf("leaving out %s, whose outcome is %s", name, v.Execution.Outcome))
		default:
			runs = append(runs, v.Execution)
		}
		return nil
	})
	return runs, err
}

// holdsProbe reports whether data claims to be the results of a probe.
func holdsProbe(data []byte) bool {
	bundle, err := receipt.Parse(data)
	if err != nil {
		return false
	}
	statement, err := bundle.Unverified()
	if err != nil {
		return false
	}
	_, ok := statement.Predicate.(*receipt.Probe)
	return ok
}

func (f *learnFlags) save(data []byte) error {
	if info, err := os.Stat(f.output); err == nil && info.Mode().IsRegular() && info.Size() > 0 && !f.force {
		if old, err := smallfile.Read(f.output, profile.MaxSize); err != nil || !profile.Unedited(old) {
			return errors.New("it exists, and was written or edited by someone else: choose another name, or replace it with --force")
		}
	}
	return saveProfile(f.output, data)
}
