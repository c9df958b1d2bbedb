package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/logbook"
	"github.com/sandbox-receipt/receipt/cmd/internal/outfile"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/transparency"
)

type checkpointReport struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"`
	Root   string `json:"root"`
	Note   string `json:"note"`
}

func newCheckpointReport(c transparency.Checkpoint) *checkpointReport {
	return &checkpointReport{c.Origin, c.Size, c.Root.String(), c.Note}
}

func newLogCheckpointCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the embedded log's signed size and root",
		Long: `Print the embedded log's signed size and root, for someone else to keep.

A log on the signer's own disk binds the signer only once a checkpoint is held
elsewhere. From then on, no receipt that it covers can be dropped from the log or
replaced without --since showing it.`,
		Example: `  receipt log checkpoint -o march.checkpoint
  receipt log check --since march.checkpoint`,
		Args: takes(0, 0, "no arguments"),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the checkpoint to `FILE`")
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, log, err := logbook.Open(stateFlag(cmd))
		if err := cmp.Or(err, outfile.Check(output, stateFlag(cmd), nil)); err != nil {
			return err
		}
		if err := s.CheckLog(log); err != nil {
			return logbook.WithExitCode(err)
		}
		c, err := log.Checkpoint()
		if err != nil {
			return logbook.WithExitCode(err)
		}
		toFile := output != "" && output != "-"
		if toFile {
			outfile.TidyOnSignal()
			err = durable.ReplaceFile(output, []byte(c.Note), 0o644)
		}
		switch {
		case err != nil:
		case *format == "json":
			err = writeJSON(cmd.OutOrStdout(), newCheckpointReport(c))
		case !toFile:
			_, err = io.WriteString(cmd.OutOrStdout(), c.Note)
		}
		return err
	}
	return cmd
}
