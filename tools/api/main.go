// Command api prints the exported names of the module in a directory, as a
// snapshot for api/. Its tests hold this module to the snapshots there.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// systems are the values of GOOS that a snapshot covers.
var systems = []string{"linux", "darwin", "windows"}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./tools/api DIR > api/vN.txt")
		os.Exit(2)
	}
	text, err := snapshot(os.Args[1], systems)
	if err != nil {
		fmt.Fprintln(os.Stderr, "api:", err)
		os.Exit(1)
	}
	fmt.Print(text)
}

// snapshot returns one fact on each line. One that does not hold on every system
// begins with those where it does, as in "[linux] ".
func snapshot(dir string, systems []string) (string, error) {
	where := map[string][]string{}
	for _, goos := range systems {
		packages, err := load(dir, goos)
		if err != nil {
			return "", err
		}
		for _, fact := range describe(packages, packages.typeNames()).facts {
			where[fact] = append(where[fact], goos)
		}
	}
	var text strings.Builder
	for _, fact := range slices.Sorted(maps.Keys(where)) {
		if len(where[fact]) < len(systems) {
			fmt.Fprintf(&text, "[%s] ", strings.Join(where[fact], ","))
		}
		text.WriteString(fact + "\n")
	}
	return text.String(), nil
}
