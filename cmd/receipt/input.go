package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/archive"
)

// readReceipt returns the bytes of a file, or of standard input for "-". It
// reads one byte past the limit, for [receipt.Parse] to refuse.
func readReceipt(cmd *cobra.Command, name string) ([]byte, error) {
	in := cmd.InOrStdin()
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the receipt %s: %w", name, durable.Cause(err))
		}
		defer f.Close()
		in = f
	}
	data, err := io.ReadAll(io.LimitReader(in, receipt.MaxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the receipt %s: %w", name, durable.Cause(err))
	}
	return data, nil
}

// An unverifiedRun is a receipt whose signature has not been checked.
type unverifiedRun struct {
	*receipt.Execution
	bundle   *receipt.Bundle
	subjects []receipt.Subject
}

// readStatement returns what a file says, without checking who signed it.
func readStatement(cmd *cobra.Command, name string) (*receipt.Bundle, *receipt.Statement, error) {
	data, err := readReceipt(cmd, name)
	if err != nil {
		return nil, nil, err
	}
	if archive.IsZip(data) {
		return nil, nil, fmt.Errorf("%s is an archive, and this command takes one receipt: `receipt verify` reads it, and its README.txt says how to take one out", name)
	}
	bundle, err := receipt.Parse(data)
	if err != nil {
		return nil, nil, notAuthentic(name, err)
	}
	statement, err := bundle.Unverified()
	if err != nil {
		return nil, nil, notAuthentic(name, err)
	}
	return bundle, statement, nil
}

func readUnverified(cmd *cobra.Command, name string) (*unverifiedRun, error) {
	bundle, statement, err := readStatement(cmd, name)
	if err != nil {
		return nil, err
	}
	e, ok := statement.Predicate.(*receipt.Execution)
	if !ok {
		return nil, fmt.Errorf("%s is not the receipt of a run: `receipt verify` reads it", name)
	}
	return &unverifiedRun{e, bundle, statement.Subjects}, nil
}

func notAuthentic(name string, err error) error {
	return &ui.ExitError{Code: ui.NotAuthentic, Err: fmt.Errorf("%s: %w", name, err)}
}

// writeReport prints a report as --format says.
func writeReport[R interface{ WriteText(io.Writer) error }](cmd *cobra.Command, format string, r R) error {
	if format == "json" {
		return writeJSON(cmd.OutOrStdout(), r)
	}
	return r.WriteText(cmd.OutOrStdout())
}
