//go:build !linux

package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/sandbox-receipt/receipt/receipt"
)

// A sandboxSource gives a command a sandbox to judge: here, only from a receipt.
type sandboxSource struct{}

func addSandboxSource(*cobra.Command) *sandboxSource { return new(sandboxSource) }

func (*sandboxSource) hasPreset() bool { return false }

func (*sandboxSource) launch(*cobra.Command, []string) (*receipt.Launch, error) {
	return nil, errors.New("bwrap's options can be judged only on the Linux machine that would run them: give a receipt")
}

func (*sandboxSource) watch(name string) string { return name }
