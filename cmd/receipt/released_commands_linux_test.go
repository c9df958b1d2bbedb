package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var commandsFile = flag.String("commands", "", "write a snapshot of the command line to this new file")

// commandFacts returns a line for each thing that a script can rely on. A choice
// has one for each word, so that it may gain others.
func commandFacts(cmd *cobra.Command) (facts []string) {
	path := cmd.CommandPath()
	facts = append(facts, path)
	describe := func(f *pflag.Flag) {
		name := path + " --" + f.Name
		if c, ok := f.Value.(*choice); ok {
			for _, word := range c.allowed {
				facts = append(facts, name+" takes "+word)
			}
		} else {
			facts = append(facts, name+" is "+f.Value.Type())
		}
		facts = append(facts, fmt.Sprintf("%s defaults to %q, and alone means %q", name, f.DefValue, f.NoOptDefVal))
		if f.Shorthand != "" {
			facts = append(facts, name+" is also -"+f.Shorthand)
		}
	}
	cmd.InitDefaultVersionFlag()
	cmd.LocalFlags().VisitAll(describe)
	cmd.InheritedFlags().VisitAll(describe)
	for _, sub := range cmd.Commands() {
		facts = append(facts, commandFacts(sub)...)
		if !cmd.HasParent() && !slices.ContainsFunc(linuxCommands(), func(c *cobra.Command) bool { return c.Name() == sub.Name() }) {
			facts = append(facts, sub.CommandPath()+" is portable")
		}
	}
	return facts
}

func TestReleasedCommandsHold(t *testing.T) {
	facts := commandFacts(newRoot())
	if *commandsFile != "" {
		if _, err := os.Stat(*commandsFile); err == nil {
			t.Fatalf("%s exists, and a snapshot is never rewritten", *commandsFile)
		}
		if err := os.WriteFile(*commandsFile, []byte(strings.Join(facts, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	snapshots, _ := filepath.Glob("../../api/v*.commands")
	if len(snapshots) == 0 {
		t.Fatal("there is no api/v*.commands")
	}
	for _, name := range snapshots {
		promised, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(promised)) {
			if fact := strings.TrimSpace(line); !slices.Contains(facts, fact) {
				t.Errorf("api/%s promises: %s", filepath.Base(name), fact)
			}
		}
	}
}
