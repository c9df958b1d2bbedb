package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/cmd/internal/listing"
	"github.com/sandbox-receipt/receipt/cmd/internal/period"
	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt"
)

type listReport struct {
	SignatureChecked bool            `json:"signature_checked"`
	Count            int             `json:"count"`
	Receipts         []listing.Run   `json:"receipts,omitzero"`
	Sandboxes        []listing.Group `json:"sandboxes,omitzero"`
}

func newListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the receipts in the state directory",
		Long: `List the runs in the state directory, oldest first. No signature is checked.

A TIME is ` + period.Forms + ".",
		Example: `  receipt list --last 20
  receipt list --since 24h --workspace . --outcome failed
  receipt list --group --label repository=acme/app
  receipt list --hash 29dff294 --format paths | xargs receipt show`,
		Args: takes(0, 0, "no arguments: --state names another store"),
	}
	var filter listing.Filter
	flags := cmd.Flags()
	since := flags.String("since", "", "only runs that started at or after `TIME`")
	until := flags.String("until", "", "only runs that started up to `TIME`")
	flags.StringVar(&filter.Workspace, "workspace", "", "only runs in `DIR` or beneath it")
	flags.StringVar(&filter.Hash, "hash", "", "only runs whose hash begins with `HEX`")
	flags.Var((*pairs)(&filter.Labels), "label", "only runs with this label")
	flags.IntVar(&filter.Last, "last", 0, "only the newest `N` that match")
	outcome := addChoice(cmd, "outcome", "", "only runs that ended so; failed is exited, but not with 0",
		string(receipt.Exited), listing.Failed, string(receipt.NotStarted), string(receipt.Unfinished))
	group := flags.Bool("group", false, "one line for each sandbox")
	format := addFormat(cmd, "paths")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if filter.Period, err = period.Parse(*since, *until, time.Now()); err != nil {
			return err
		}
		if flags.Changed("last") && filter.Last < 1 {
			return errors.New("--last takes a positive number")
		}
		filter.Outcome = *outcome
		return list(cmd, filter, *group, *format)
	}
	return cmd
}

func list(cmd *cobra.Command, filter listing.Filter, group bool, format string) error {
	if err := filter.Normalize(); err != nil {
		return err
	}
	s, err := config.OpenStore(stateFlag(cmd))
	if err != nil {
		return err
	}
	var unreadable error
	runs, err := listing.Find(s, filter, func(file string, err error) {
		ui.Warn(fmt.Sprintf("left out %s: %s", file, strings.TrimPrefix(err.Error(), file+": ")))
		unreadable = &ui.ExitError{Code: ui.NotAuthentic}
	})
	if err != nil {
		return err
	}
	r := listReport{Count: len(runs), Receipts: append([]listing.Run{}, runs...)}
	if group {
		r.Receipts, r.Sandboxes = nil, append([]listing.Group{}, listing.BySandbox(runs)...)
	}
	if err := r.write(cmd.OutOrStdout(), format); err != nil {
		return err
	}
	return unreadable
}

func (r listReport) write(w io.Writer, format string) (err error) {
	switch {
	case format == "json":
		return writeJSON(w, r)
	case format == "paths":
		for _, g := range r.Sandboxes {
			r.Receipts = append(r.Receipts, g.Latest)
		}
		for i := 0; i < len(r.Receipts) && err == nil; i++ {
			_, err = fmt.Fprintln(w, text.Safe(r.Receipts[i].File))
		}
		return err
	case len(r.Sandboxes) > 0:
		err = listing.WriteGroups(w, r.Sandboxes)
	case len(r.Receipts) > 0:
		err = listing.WriteRuns(w, r.Receipts)
	}
	if err == nil {
		_, err = fmt.Fprintf(w, "%s. No signature was checked: `receipt verify` does that.\n", text.Count(r.Count, "receipt"))
	}
	return err
}
