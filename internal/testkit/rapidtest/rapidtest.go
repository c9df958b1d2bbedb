// Package rapidtest makes the property tests of a package that imports it draw the
// same cases each time, unless -rapid.seed is given.
package rapidtest

import (
	"flag"

	_ "pgregory.net/rapid" // It defines the flag.
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}
