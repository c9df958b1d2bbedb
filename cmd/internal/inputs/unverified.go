package inputs

import (
	"fmt"
	"io"
	"os"

	"github.com/sandbox-receipt/receipt/cmd/internal/ui"
	"github.com/sandbox-receipt/receipt/internal/durable"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/archive"
)

// UnverifiedStatement returns what a file says, without checking who signed it.
func UnverifiedStatement(name string, in io.Reader) (*receipt.Bundle, *receipt.Statement, error) {
	data, err := readReceipt(name, in)
	if err != nil {
		return nil, nil, err
	}
	if archive.IsZip(data) {
		return nil, nil, fmt.Errorf("%s is an archive, and this command takes one receipt: `receipt verify` reads it, and its README.txt says how to take one out", name)
	}
	bundle, err := receipt.Parse(data)
	if err != nil {
		return nil, nil, ui.NotAuthenticError(name, err)
	}
	statement, err := bundle.Unverified()
	if err != nil {
		return nil, nil, ui.NotAuthenticError(name, err)
	}
	return bundle, statement, nil
}

// readReceipt returns the bytes of a file, or of in for "-". It
// reads one byte past the limit, for [receipt.Parse] to refuse.
func readReceipt(name string, in io.Reader) ([]byte, error) {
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

// UnverifiedRun is [UnverifiedStatement] for a file that must be the receipt of a run.
func UnverifiedRun(name string, in io.Reader) (*receipt.Execution, error) {
	_, statement, err := UnverifiedStatement(name, in)
	if err != nil {
		return nil, err
	}
	e, ok := statement.Predicate.(*receipt.Execution)
	if !ok {
		return nil, NotARunError(name)
	}
	return e, nil
}

// NotARunError reports a signed file of another kind than the command takes.
func NotARunError(name string) error {
	return fmt.Errorf("%s is not the receipt of a run: `receipt verify` reads it", name)
}
