package callertest

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A Call is the arguments of one call of bwrap.
type Call []string

// IsQuery reports whether c asks for help or the version, and so for no sandbox.
func (c Call) IsQuery() bool {
	return slices.Equal(c, Call{"--help"}) || slices.Equal(c, Call{"--version"})
}

// Bare runs a command in dir without the drop-in. It also returns each call of
// bwrap, as a shell script on PATH noted it.
func (a *Account) Bare(dir string, argv ...string) (Result, []Call) {
	a.t.Helper()
	return a.noting(sandboxtest.Program(a.t, "bwrap"), dir, argv)
}

// Noted is like [Account.Bare], but the script hands each call to the drop-in.
func (a *Account) Noted(dir string, argv ...string) (Result, []Call) {
	a.t.Helper()
	return a.noting(a.DropIn+"/bwrap", dir, argv)
}

func (a *Account) noting(bwrap, dir string, argv []string) (Result, []Call) {
	a.t.Helper()
	bin, notes := sandboxtest.Dir(a.t), sandboxtest.Dir(a.t)
	script := fmt.Sprintf("#!/bin/sh\nprintf '%%s\\0' \"$@\" >%s/$$\nexec %s \"$@\"\n", text.Quote(notes), text.Quote(bwrap))
	// A process of its own writes it, so that no other's child holds it open and busy.
	a.Must(a.Run(bin, "sh", "-c", `printf %s "$1" >bwrap && chmod +x bwrap`, "sh", script))
	result := a.run(bin, dir, argv)
	entries, err := os.ReadDir(notes)
	a.check(err)
	var calls []Call
	for _, entry := range entries {
		data, err := os.ReadFile(notes + "/" + entry.Name())
		a.check(err)
		calls = append(calls, strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00"))
	}
	return result, calls
}
