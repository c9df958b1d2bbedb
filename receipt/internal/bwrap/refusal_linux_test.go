package bwrap

import (
	"errors"
	"os"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

func TestRefusalWhileHeldStartsNothing(t *testing.T) {
	refusal := errors.New("refused")
	for name, run := range map[string]func(*Spec) (*Result, error){
		"traced":  Run,
		"blocked": func(s *Spec) (*Result, error) { return runBlocked(s, errors.New("not traced")) },
	} {
		for _, want := range []error{nil, refusal} {
			ran := t.TempDir() + "/ran"
			_, err := run(&Spec{
				Path: hostpath.Raw(sandboxtest.Program(t, "bwrap")), Options: []string{"--bind", "/", "/", "--unshare-pid"}, Command: []string{"/usr/bin/touch", ran},
				StatusFD: -1, BlockFD: -1, Spawned: func() {}, Ready: func() error { return nil }, Held: func(attach.Sandbox) error { return want },
			})
			if _, missing := os.Stat(ran); !errors.Is(err, want) || (missing == nil) != (want == nil) {
				t.Errorf("%s: Held gave %v, Run %v, and stat %v", name, want, err, missing)
			}
		}
	}
}
