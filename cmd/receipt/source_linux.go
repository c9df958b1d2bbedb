package main

import (
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A sandboxSource gives a command a sandbox to judge without running it.
type sandboxSource struct{ *launchFlags }

func addSandboxSource(cmd *cobra.Command) *sandboxSource { return &sandboxSource{addLaunchFlags(cmd)} }

func (s *sandboxSource) launch(cmd *cobra.Command, args []string) (*receipt.Launch, error) {
	plan, err := s.plan(cmd, args)
	if err != nil {
		return nil, err
	}
	return plan.Launch(), nil
}

// watch has a path of this machine recorded, and returns it absolute and escaped.
func (s *sandboxSource) watch(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = os.Getenv("HOME") + name[1:]
	}
	if !path.IsAbs(name) {
		dir, _ := unix.Getwd()
		name = strings.TrimSuffix(dir, "/") + "/" + name
	}
	s.Watch = append(s.Watch, name)
	return canon.Escape(name)
}
