package main

import (
	"context"
	"errors"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

func TestMain(m *testing.M) { sandboxtest.Main(m, "examples/harness") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestHarness(t *testing.T) *harness {
	h, err := newHarness(sandboxtest.Dir(t)+"/state", sandboxtest.Dir(t))
	must(t, err)
	return h
}

func TestProgram(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		cmd := exec.Command(sandboxtest.Binary("harness"), "state", "work", "echo hi >note", "cat note - && exit 3", "cat ../state/receipt.key")
		cmd.Dir = sandboxtest.Dir(t)
		must(t, os.Mkdir(cmd.Dir+"/work", 0o755))
		out, err := cmd.CombinedOutput()
		want := `^\[exited 0; receipt .*1.json]\nhi\n\[exited 3; receipt .*2.json]\ncat: .*No such file.*\n\[exited 1; receipt .*3.json]\n$`
		if err != nil || !regexp.MustCompile(want).Match(out) {
			t.Errorf("%v\n%s", err, out)
		}
	})
}

func TestCallsAtOnce(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		const calls = 12
		h := newTestHarness(t)
		var wg sync.WaitGroup
		for i := range calls {
			wg.Go(func() {
				out, r, err := h.shell(t.Context(), fmt.Sprintf("printf %d; exit %[1]d", i))
				if err != nil || string(out) != fmt.Sprint(i) || r.Status.ExitStatus() != i || len(r.Bundle.LogEntries) != 1 {
					t.Errorf("call %d: %q, %+v, %v", i, out, r, err)
				}
			})
			// The library must leave the program's other children to it.
			wg.Go(func() {
				if err := exec.Command("true").Run(); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		if stored, err := h.config.Store.Sequences(); err != nil || len(stored) != calls {
			t.Errorf("the store holds %v: %v", stored, err)
		}
	})
}

func TestCancel(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, options := range []string{"", "--unshare-pid", "--unshare-pid --die-with-parent"} {
			r, w, err := os.Pipe()
			must(t, err)
			defer r.Close()
			c := newTestHarness(t).config
			c.Args = append(strings.Fields("--ro-bind / / "+options), "sh", "-c", "echo; exec sleep 3600")
			c.Files, c.Spawned = map[int]*os.File{1: w}, func() { w.Close() }
			plan, err := run.Prepare(c)
			must(t, err)
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = r.Read(make([]byte, 1))
				cancel()
			}()
			result, err := plan.Run(ctx)
			must(t, err)
			if o := result.Execution.Outcome; o.Kind != receipt.Unfinished || result.Status.Signal() != unix.SIGKILL {
				t.Errorf("%q: the receipt says %s", options, o)
			}
			must(t, r.SetReadDeadline(time.Now().Add(time.Minute)))
			if _, err := r.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("%q: the command lives on: %v", options, err)
			}
			if _, err := plan.Run(t.Context()); err == nil {
				t.Errorf("%q: the plan ran twice", options)
			}
		}
	})
}

func TestCancelBeforeStart(t *testing.T) {
	sandboxtest.Program(t, "bwrap")
	h := newTestHarness(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, _, err := h.shell(ctx, "true")
	if stored, _ := h.config.Store.Sequences(); !errors.Is(err, context.Canceled) || len(stored) != 0 {
		t.Errorf("got %v and the receipts %v", err, stored)
	}
}

// Wherever in the setup the deadline falls, the run ends and does not pass.
func TestDeadline(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		h := newTestHarness(t)
		for ms := range 40 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(ms)*time.Millisecond)
			if _, _, err := h.shell(ctx, "sleep 3600"); err == nil {
				t.Errorf("a call that was cut off after %d ms passed", ms)
			}
			cancel()
		}
	})
}

func TestImportsOnlyWhatOthersCan(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	must(t, err)
	if imports := strings.Join(pkg.Imports, " "); strings.Contains(imports, "/internal") {
		t.Errorf("the example imports %s", imports)
	}
}
