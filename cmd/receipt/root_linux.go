package main

import "github.com/spf13/cobra"

// linuxCommands returns the commands that need bubblewrap.
func linuxCommands() []*cobra.Command {
	return []*cobra.Command{
		newRunCommand(),
		newHashCommand(),
		newProbeCommand(),
		newInstallCommand(),
		newDoctorCommand(),
	}
}
