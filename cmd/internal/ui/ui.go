// Package ui holds the rules for what the programs tell a person.
//
// A message goes to standard error behind the program's name. It is in lower
// case with no full stop, and names the cause and then, after a colon or on a
// line of its own, the next step. Nothing in it can drive the terminal.
package ui

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// The exit codes.
const (
	// Failed: authentic, but not what was asked for.
	Failed = 1
	// Usage: bad usage, a bad profile or key, or a missing file.
	Usage = 2
	// NotAuthentic: a malformed receipt, an unknown signer or a bad proof.
	NotAuthentic = 3
	// Inconclusive: a probe found no leak, but could not show what it was asked to.
	Inconclusive = 4
	// Refused: the wrapper refused or failed.
	Refused = 125
)

// An ExitError gives an error its exit code. With no Err, nothing is printed.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string {
	if e.Err == nil {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	return e.Err.Error()
}

func (e *ExitError) Unwrap() error { return e.Err }

// NotAuthenticError reports that the named file cannot be believed.
func NotAuthenticError(name string, err error) error {
	return &ExitError{Code: NotAuthentic, Err: fmt.Errorf("%s: %w", name, err)}
}

// Report prints err and returns its exit code: fallback, unless it is an [ExitError].
func Report(err error, fallback int) int {
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*ExitError](err)
	if !ok {
		exit = &ExitError{Code: fallback, Err: err}
	}
	if exit.Err != nil {
		Say("error: " + err.Error())
	}
	return exit.Code
}

// Warn prints a warning.
func Warn(message string) { Say("warning: " + message) }

// Say prints a message. Its later lines are indented, so that a file name with
// a line break in it cannot pass for a message of its own.
func Say(message string) {
	lines := strings.Split(strings.TrimRight(message, "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Safe(strings.ReplaceAll(line, "\t", "  "))
	}
	fmt.Fprintln(os.Stderr, "receipt: "+strings.Join(lines, "\n  "))
}
