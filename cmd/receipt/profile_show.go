package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/cmd/internal/config"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

type builtinReport struct {
	Name    string       `json:"name"`
	Digest  canon.Digest `json:"digest"`
	Profile string       `json:"profile"`
}

func (r builtinReport) WriteText(w io.Writer) error {
	_, err := io.WriteString(w, r.Profile)
	return err
}

func newProfileShowCommand() *cobra.Command {
	var names []string
	for _, name := range profile.BuiltinNames() {
		names = append(names, config.PresetScheme+name)
	}
	cmd := &cobra.Command{
		Use:   "show preset:NAME",
		Short: "Print a built-in profile",
		Long: `Print a built-in profile, to read it or to start your own from it. They are
` + strings.Join(names, ", ") + `, and --profile takes those names.`,
		Example: `  receipt profile show preset:strict > strict.yaml
  receipt profile trust strict.yaml ci.pub`,
		Args:      takes(1, 1, "one of "+strings.Join(names, ", ")),
		ValidArgs: names,
	}
	format := addFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.TrimPrefix(args[0], config.PresetScheme)
		data, err := profile.Builtin(name)
		if err != nil {
			return err
		}
		return writeReport(cmd, *format, builtinReport{config.PresetScheme + name, canon.DigestOf(data), string(data)})
	}
	return cmd
}
