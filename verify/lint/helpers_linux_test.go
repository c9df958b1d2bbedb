package lint_test

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/verify/lint"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	// system is enough for a shell.
	system = "--ro-bind /usr /usr --ro-bind-try /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --dev /dev "
	// confined is every option of a sound sandbox that is not about files.
	confined = "--unshare-all --unshare-user --cap-drop ALL --new-session --die-with-parent "
	sound    = system + confined + "--proc /proc --remount-ro /proc --clearenv --setenv PATH /usr/bin:/bin "
	// usual is how most recipes start.
	usual = "--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL "

	secret = "fake-secret-7f3a"
)

// newWorld returns a host with a fake key, a shell start-up file and a repository.
func newWorld(t *testing.T) *runtest.World {
	w := runtest.New(t)
	for _, name := range []string{"$H/.ssh/id_ed25519", "$T/secrets/key"} {
		w.Write(name, secret+"\n")
	}
	for _, name := range []string{"$H/.bashrc", "$W/.git/config", "$W/.git/hooks/README", "$W/main.c"} {
		w.Write(name, "original\n")
	}
	return w
}

func find(findings []lint.Finding, id lint.ID) (lint.Finding, bool) {
	i := slices.IndexFunc(findings, func(f lint.Finding) bool { return f.ID == id && f.Severity > lint.Info })
	if i < 0 {
		return lint.Finding{}, false
	}
	return findings[i], true
}

// edit makes the suggested edits, as a user would.
func edit(t *testing.T, options []string, edits []lint.Edit) []string {
	t.Helper()
	options = slices.Clone(options)
	for _, e := range edits {
		anchor := slices.Concat(e.Remove, e.After)
		at := len(options) - len(anchor)
		for at >= 0 && !slices.Equal(options[at:at+len(anchor)], anchor) {
			at--
		}
		if at < 0 {
			t.Fatalf("cannot %s: there is no such option in %q", e, options)
		}
		options = slices.Replace(options, at+len(e.After), at+len(anchor), e.Add...)
	}
	return options
}

// serve answers each connection with the secret, and returns the address.
func serve(t *testing.T, network, address string) string {
	t.Helper()
	l, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			fmt.Fprintln(conn, secret)
			_ = conn.Close()
		}
	}()
	return l.Addr().String()
}

// without returns options with one taken out.
func without(options, option string) string { return strings.Replace(options, option+" ", "", 1) }
