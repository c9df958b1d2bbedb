package run_test

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

const writable = "--ro-bind / / --bind $W $W --unshare-all --cap-drop ALL "

// A remoteSigner hides its key, and can spoil what it returns.
type remoteSigner struct {
	crypto.Signer
	spoil func([]byte) ([]byte, error)
}

func (s remoteSigner) Sign(r io.Reader, message []byte, opts crypto.SignerOpts) ([]byte, error) {
	signature, err := s.Signer.Sign(r, message, opts)
	if err != nil || s.spoil == nil {
		return signature, err
	}
	return s.spoil(signature)
}

func launch(w *runtest.World, command string) (*run.Result, error) {
	c := w.Config
	c.Args = w.Words(writable + command)
	plan, err := run.Prepare(c)
	if err != nil {
		return nil, err
	}
	return plan.Run(context.Background())
}

func TestSigner(t *testing.T) {
	sandboxtest.Program(t, "bwrap")
	w := runtest.New(t)
	public, private, err := ed25519.GenerateKey(nil)
	w.Must(err)
	other, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.Must(err)
	w.Config.Key, w.Config.SealKey = nil, w.Config.Key
	for says, signer := range map[string]crypto.Signer{
		"not Ed25519":     other,
		"is away":         remoteSigner{private, func([]byte) ([]byte, error) { return nil, errors.New("the token is away") }},
		"does not verify": remoteSigner{private, func(s []byte) ([]byte, error) { s[0]++; return s, nil }},
	} {
		w.Config.Signer = signer
		if _, err := launch(w, "touch ran"); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if _, err := os.Stat(w.Work + "/ran"); err == nil {
		t.Error("the command ran with no receipt")
	}
	w.Config.Signer = remoteSigner{Signer: private}
	r, err := launch(w, "true")
	w.Must(err)
	if _, _, err := r.Bundle.Open([]ed25519.PublicKey{public}); err != nil || r.Execution.Sequence != 1 {
		t.Errorf("run %d: %v", r.Execution.Sequence, err)
	}
	w.Config.SealKey = nil
	if _, err := launch(w, "true"); err == nil || !strings.Contains(err.Error(), "SealKey") {
		t.Errorf("with no seal key: %v", err)
	}
}

func TestCommandWhoseEndIsNotSeenDidStart(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		w := runtest.New(t)
		// It cannot be traced, so the kernel can take its status away.
		w.Must(exec.Command("install", "-m", "4755", w.Config.Bwrap.Path(), w.Root+"/bwrap").Run())
		var err error
		w.Config.Bwrap, err = run.FindBwrap(w.Root+"/bwrap", "")
		w.Must(err)
		signal.Ignore(syscall.SIGCHLD)
		// Reset alone would leave it ignored.
		defer signal.Notify(make(chan os.Signal, 1), syscall.SIGCHLD)
		r, err := launch(w, "touch ran")
		if _, statErr := os.Stat(w.Work + "/ran"); statErr != nil || err != nil {
			t.Fatalf("%v, %v", statErr, err)
		}
		if o := r.Execution.Outcome; o.Kind != receipt.Unfinished || o.ExitCode != nil || r.RunError == nil || r.Status == 0 {
			t.Errorf("the outcome is %s, the status %d and the error %v", o, r.Status, r.RunError)
		}
	})
}
