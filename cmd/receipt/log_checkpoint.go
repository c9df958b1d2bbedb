package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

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
		s, log, err := openLog(cmd)
		if err != nil {
			return err
		}
		c, err := log.Checkpoint()
		if err != nil {
			return logFailure(err)
		}
		toFile := output != "" && output != "-"
		if toFile {
			err = writeCheckpoint(output, s.Dir(), c)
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

func writeCheckpoint(name, state string, c transparency.Checkpoint) error {
	if liesIn(name, state) {
		return fmt.Errorf("%s is in the state directory: keep a checkpoint elsewhere", name)
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file: leave out -o to print the checkpoint", name)
	}
	return durable.ReplaceFile(name, []byte(c.Note), 0o644)
}

// liesIn reports whether the file name is beneath dir, however either is spelled.
func liesIn(name, dir string) bool {
	want, err := os.Stat(dir)
	if err != nil {
		return false
	}
	var below os.FileInfo
	for at, _ := filepath.Split(name); ; at += "../" {
		info, err := os.Stat(at + ".")
		if err != nil || os.SameFile(info, below) {
			return false
		}
		if below = info; os.SameFile(info, want) {
			return true
		}
	}
}
