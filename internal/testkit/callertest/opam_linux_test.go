//go:build interop

package callertest

import (
	"os"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// opamPackages are built by these scripts. "confined" builds only in a sandbox.
var opamPackages = map[string]string{
	"confined": "! touch $HOME/escaped && echo built >out",
	"other":    "echo built >out",
	"failing":  "echo it went wrong >&2; exit 7",
}

// opam makes a local repository, and returns opam's command lines.
func (a *Account) opam() func(args string) []string {
	opam := sandboxtest.Program(a.t, "opam")
	a.Env = append(a.Env, "OPAMCOLOR=never", "OPAMJOBS=1")
	sandboxtest.WriteFile(a.t, a.Home+"/repo/repo", `opam-version: "2.0"`)
	for name, script := range opamPackages {
		sandboxtest.WriteFile(a.t, a.Home+"/repo/packages/"+name+"/"+name+".1/opam", `opam-version: "2.0"
			synopsis: "A test"
			build: ["sh" "-c" "`+script+`"]
			install: ["cp" "out" "%{prefix}%/`+name+`"]
			remove: ["rm" "%{prefix}%/`+name+`"]`)
	}
	return func(args string) []string { return append([]string{opam}, strings.Fields(args)...) }
}

const opamInit = "init --bare --no-setup local repo"

func (a *Account) opamSandboxes() bool {
	config, err := os.ReadFile(a.Home + "/.opam/config")
	a.check(err)
	return strings.Contains(string(config), "wrap-build-commands")
}

func TestInteropOpamPassesThrough(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		opam := a.opam()
		want, calls := a.Bare(a.Home, opam(opamInit+" --yes")...)
		a.check(os.RemoveAll(a.Home + "/.opam"))
		var got Result
		a.oneEach(calls, a.During(func() { got = a.Run(a.Home, opam(opamInit+" --yes")...) }))
		if got != want || got.Status != 0 || !a.opamSandboxes() {
			t.Fatalf("opam init: got %+v, want %+v and its sandbox on", got, want)
		}

		a.Must(a.Run(a.Home, opam("switch create test --empty")...))
		r, receipts := a.throughDropIn(a.Home, opam("install --yes confined")...)
		if r.Status != 0 || len(receipts) != 2 || receipts[0].Hash == receipts[1].Hash {
			t.Errorf("want one sandbox to build and another to install, got %d and %+v", len(receipts), r)
		}
		a.learn(receipts)
		a.accepts(a.Home, opam("install --yes other"))
		if r, _ := a.sameAsBare(a.Home, opam("reinstall --yes confined")...); r.Status != 0 {
			t.Errorf("opam reinstall: %+v", r)
		}
		r, receipts = a.sameAsBare(a.Home, opam("install --yes failing")...)
		if r.Status != 31 || !strings.Contains(r.Stderr, "# it went wrong") || *receipts[0].Outcome.ExitCode != 7 {
			t.Errorf("a failing build: %+v, and the receipt says %s", r, receipts[0].Outcome)
		}
		a.doctorSays(a.Home, opam("reinstall --yes confined"), 0, "3 receipts appeared")
	})
}

func TestInteropOpamAfterRefusal(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		opam := a.opam()
		a.breakConfig()
		if r := a.Must(a.Run(a.Home, opam(opamInit+" --yes")...)); !strings.Contains(r.Stderr, refusal) || a.opamSandboxes() {
			t.Errorf("opam init --yes no longer switches its sandbox off: %+v", r)
		}
		a.Configure("")
		if a.Must(a.Run(a.Home, opam("init --reinit --no-setup")...)); !a.opamSandboxes() {
			t.Error("opam init --reinit left its sandbox off")
		}
		a.breakConfig()
		a.check(os.RemoveAll(a.Home + "/.opam"))
		if r := a.Must(a.Run(a.Home, opam(opamInit)...)); !strings.Contains(r.Stderr, refusal) || !a.opamSandboxes() {
			t.Errorf("opam init switched its sandbox off unasked: %+v", r)
		}
		a.Must(a.Run(a.Home, opam("switch create test --empty")...))
		if r := a.Run(a.Home, opam("install --yes confined")...); r.Status != 31 || !strings.Contains(r.Stderr, refusal) {
			t.Errorf("opam install: %+v", r)
		}
	})
}
