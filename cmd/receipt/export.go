package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/export"
	"github.com/sandbox-receipt/receipt/cmd/internal/inputs"
	"github.com/sandbox-receipt/receipt/cmd/internal/period"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency/local"
	"github.com/sandbox-receipt/receipt/verify"
)

type exportFlags struct {
	output, key, since, until string
	withStore                 bool
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export -o ARCHIVE [RECEIPT...]",
		Short: "Make one file for an auditor",
		Long: `Write a zip of the receipts in the state directory, with the log to check them
against, a signed statement of the range covered, and a page of instructions.
Given files or directories of receipts, as from CI jobs, it takes those instead.
Such an archive cannot show whether others were left out.

The archive holds no key and no profile: the auditor gets those another way.

A TIME is ` + period.Forms + ".",
		Example: `  receipt export -o audit.zip --since 2026-Q1 --until 2026-Q1
  receipt export -o ci.zip --key env://RECEIPT_KEY artifacts/
  receipt verify audit.zip --profile good.yaml`,
	}
	f, flags := new(exportFlags), cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the archive to `FILE`")
	flags.StringVar(&f.since, "since", "", "only runs that started at or after `TIME`")
	flags.StringVar(&f.until, "until", "", "only runs that started up to `TIME`")
	flags.StringVar(&f.key, "key", "", "sign the range with this private `KEY`, a file or env://NAME (default: the key that signs runs)")
	flags.BoolVar(&f.withStore, "with-store", false, "take the state directory's receipts as well as the given ones")
	cmd.RunE = f.run
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command, loose []string) error {
	if f.output == "" || f.output == "-" {
		return usageError(cmd, "name the archive's file with -o, such as -o audit.zip")
	}
	now := time.Now()
	span, err := period.Parse(f.since, f.until, now)
	if err := cmp.Or(err, inputs.Check(loose)); err != nil {
		return err
	}
	f.withStore = f.withStore || len(loose) == 0
	s, private, err := f.open(cmd)
	if err != nil {
		return err
	}
	if err := checkOutput(cmd, f.output, append([]string{f.key}, loose...)); err != nil {
		return err
	}
	key := private.Key()
	var result export.Result
	err = durable.StreamFile(f.output, 0o644, func(w io.Writer) error {
		x := export.New(w, now, span.Since, span.Until)
		if f.withStore {
			if err := exportStore(x, s); err != nil {
				return logFailure(err)
			}
		}
		if err := exportLoose(x, loose, cmd.InOrStdin()); err != nil {
			return err
		}
		result, err = x.Close(key)
		return err
	})
	if errors.Is(err, export.ErrEmpty) && (f.since != "" || f.until != "") {
		return fmt.Errorf("%w in that period: `receipt list` shows when they started", err)
	} else if err != nil {
		return err
	}
	sayExported(f.output, result, receipt.Fingerprint(receipt.PublicKey(key)))
	return nil
}

// open needs no state directory for loose receipts and a key that is named.
func (f *exportFlags) open(cmd *cobra.Command) (s *store.Store, key config.PrivateKey, err error) {
	if f.withStore || f.key == "" {
		if s, err = config.OpenStore(stateFlag(cmd)); err != nil && !f.withStore {
			return nil, key, fmt.Errorf("there is no key to sign the archive with: name one with --key\n%w", err)
		} else if err != nil {
			return nil, key, err
		}
		settings, err := config.Load(s.Dir())
		if err != nil {
			return nil, key, err
		}
		f.key = cmp.Or(f.key, settings.Key)
	}
	if f.key != "" {
		key, err = config.LoadPrivateKey(f.key)
	} else if key.Seed, err = s.Seed(); errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no key in %s to sign the archive with: name one that the auditor trusts with --key", s.Dir())
	}
	return s, key, err
}

func exportStore(x *export.Exporter, s *store.Store) error {
	log, err := local.Create(s.LogDir())
	if err != nil {
		return err
	}
	progress := ui.NewProgress("exporting")
	defer progress.Clear()
	x.Progress = progress.Update
	return x.AddStore(s, log)
}

// exportLoose stops at the first bad file, since nothing in the archive would
// show that it was left out.
func exportLoose(x *export.Exporter, names []string, stdin io.Reader) error {
	return inputs.Loose(names, stdin, func(name string, data []byte) error {
		b, err := receipt.Parse(data)
		if err == nil {
			err = x.AddLoose(b)
		}
		if errors.Is(err, export.ErrConflict) {
			return &ui.ExitError{Code: ui.Failed, Err: fmt.Errorf("%s: %w", name, err)}
		} else if err != nil {
			return notAuthentic(name, err)
		}
		return nil
	})
}

func sayExported(name string, r export.Result, signer string) {
	ui.Say(fmt.Sprintf("wrote %s to %s, signed by %s", text.Count(r.Receipts, "receipt"), name, signer))
	if r.Picked > 0 {
		ui.Say("the archive cannot show whether any were left out beside the " + text.Count(r.Picked, "run") + " given as files: the auditor needs a count for --expect")
	}
	if r.Probes+r.ProbesLeft > 0 {
		ui.Say(fmt.Sprintf("with the results of %s; %d left out, being of a sandbox that no exported run had", text.Count(r.Probes, "probe"), r.ProbesLeft))
	}
	if len(r.Lost) > 0 {
		ui.Warn("the auditor will be told of receipts that are gone or unreadable: " + someRanges(r.Lost))
	}
	if len(r.Running) > 0 {
		ui.Warn("still in progress, and so exported as unfinished, which does not pass: " + someRanges(r.Running) +
			"\nexport again once that is over, or end the period before it with --until")
	}
	if r.Signers[signer] == 0 {
		ui.Warn("that key signed none of the receipts: the auditor's profile must trust it too, or choose another with --key")
	}
}

func someRanges(ranges []receipt.Range) string {
	if len(ranges) > 1 {
		return fmt.Sprintf("%s, and %s", verify.DescribeRange(ranges[0]), text.Count(len(ranges)-1, "more range"))
	}
	return verify.DescribeRange(ranges[0])
}
