// Harness shows how an agent runs its tool calls through the library. Each script
// runs in the strict preset, and its receipt is verified before its output is used.
//
//	go run ./examples/harness STATE WORKSPACE SCRIPT...
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
	"github.com/sandbox-receipt/receipt/verify"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

const (
	timeout   = time.Minute
	maxOutput = 1 << 20
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: harness STATE WORKSPACE SCRIPT...")
	}
	h, err := newHarness(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	for _, script := range os.Args[3:] {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		output, result, err := h.shell(ctx, script)
		cancel()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s[%s; receipt %s]\n", output, result.Execution.Outcome, result.Path)
	}
}

// A harness runs tool calls in one workspace, several at once if need be.
type harness struct {
	config   run.Config
	verifier *verify.Verifier
}

func newHarness(state, workspace string) (*harness, error) {
	config, err := run.NewConfig(state)
	if err != nil {
		return nil, err
	}
	if config.Dir, err = filepath.Abs(workspace); err != nil {
		return nil, err
	}
	text, err := profile.Builtin(preset.Strict)
	if err != nil {
		return nil, err
	}
	rules, err := profile.Load(text, nil)
	if err != nil {
		return nil, err
	}
	// The receipt must hold facts about every path that the rules name.
	config.WatchFor = rules.Watch
	config.Env, config.Labels = os.Environ(), map[string]string{"tool": "shell"}
	signer := profile.Signer{Name: "harness", Key: receipt.PublicKey(config.Key)}
	verifier, err := verify.New(verify.Policy{Profile: rules, Signers: []profile.Signer{signer}})
	return &harness{config, verifier}, err
}

// shell runs a script. One that fails is no error: the agent should see that.
func (h *harness) shell(ctx context.Context, script string) ([]byte, *run.Result, error) {
	output, err := os.CreateTemp("", "output")
	if err != nil {
		return nil, nil, err
	}
	defer output.Close()
	if err := os.Remove(output.Name()); err != nil {
		return nil, nil, err
	}

	result, err := h.run(ctx, output, "sh", "-c", script)
	if err != nil {
		return nil, nil, err
	}
	if verdict := h.verifier.VerifyBundle(result.Bundle); verdict.Status != verify.Pass {
		return nil, result, fmt.Errorf("%s is %s: %s", result.Path, verdict.Status, verdict.Causes[0].Text)
	}
	data, err := io.ReadAll(io.NewSectionReader(output, 0, maxOutput))
	return data, result, err
}

func (h *harness) run(ctx context.Context, output *os.File, command ...string) (*run.Result, error) {
	c := h.config
	options, err := run.Preset(preset.Strict, preset.Config{Dir: c.Dir})
	if err != nil {
		return nil, err
	}
	c.Args = append(append(options, "--"), command...)
	c.Files = map[int]*os.File{1: output, 2: output}
	plan, err := run.Prepare(c)
	if err != nil {
		return nil, err
	}
	result, err := plan.Run(ctx)
	if err != nil {
		return nil, err
	}
	return result, result.RecordError
}
