// Package runtest runs the real bwrap through the wrapper's library, on a host
// of fake homes and projects.
package runtest

import (
	"context"
	"crypto/ed25519"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
	"github.com/sandbox-receipt/receipt/receipt/store"
)

// A World is a scratch directory with a home, a project in it and a signer.
type World struct {
	Root, Home, Work string
	// Config is what each run starts from. It starts in Work.
	Config run.Config

	t testing.TB
}

// New returns a world whose state directory is where it would be by default.
func New(t testing.TB) *World {
	t.Helper()
	w := &World{t: t, Root: sandboxtest.Dir(t)}
	w.Home, w.Work = w.Root+"/home", w.Root+"/home/project"
	w.Must(os.MkdirAll(w.Work, 0o755))
	bwrap, err := run.FindBwrap("bwrap", os.Getenv("PATH"))
	w.Must(err)
	w.Config = run.Config{
		Bwrap: bwrap, Dir: w.Work, NoLog: true, Env: []string{"HOME=" + w.Home, "PATH=/usr/bin:/bin:/usr/sbin"},
		Files: map[int]*os.File{},
	}
	w.UseState(w.Home + "/.local/state/receipt")
	return w
}

// UseState makes dir the state directory, with a new key.
func (w *World) UseState(dir string) {
	w.t.Helper()
	s, err := store.Create(dir)
	w.Must(err)
	w.Config.Store = s
	w.Config.Key, err = s.CreateKey()
	w.Must(err)
}

// Must ends the test on an error.
func (w *World) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Expand fills in $T, $H and $W with the root, the home and the project.
func (w *World) Expand(s string) string {
	return strings.NewReplacer("$T", w.Root, "$H", w.Home, "$W", w.Work).Replace(s)
}

// Words expands options and splits them at spaces.
func (w *World) Words(options string) []string { return strings.Fields(w.Expand(options)) }

// Write makes a file, whose name it expands, and the directories above it.
func (w *World) Write(name, content string) {
	w.t.Helper()
	sandboxtest.WriteFile(w.t, w.Expand(name), content)
}

// Read returns a file's content, or "" if it cannot be read.
func (w *World) Read(name string) string {
	data, _ := os.ReadFile(w.Expand(name))
	return string(data)
}

// Launch works out a sandbox and starts nothing.
func (w *World) Launch(options []string) *receipt.Launch {
	w.t.Helper()
	c := w.Config
	c.Args = options
	plan, err := run.Prepare(c)
	w.Must(err)
	return plan.Launch()
}

// Shell runs a script, which it expands, and fails the test unless it started.
func (w *World) Shell(options []string, script string) (*receipt.Execution, string) {
	w.t.Helper()
	e, output := w.Run(append(options[:len(options):len(options)], "sh", "-c", w.Expand(script)), nil)
	if e.Outcome.Kind != receipt.Exited {
		w.t.Fatalf("bwrap %s: %s\n%s", strings.Join(options, " "), e.Outcome, output)
	}
	return e, output
}

// Run runs bwrap, and returns the receipt as a verifier would read it and all the
// output. If meanwhile is set, it runs between hashing and launching.
func (w *World) Run(args []string, meanwhile func()) (*receipt.Execution, string) {
	w.t.Helper()
	out, err := os.Create(filepath.Join(w.Root, "output"))
	w.Must(err)
	defer out.Close()
	w.Must(os.Remove(out.Name()))
	c := w.Config
	c.Args, c.Files = args, map[int]*os.File{1: out, 2: out}
	for fd, f := range w.Config.Files {
		c.Files[fd] = f
	}
	plan, err := run.Prepare(c)
	w.Must(err)
	if meanwhile != nil {
		meanwhile()
	}
	result, err := plan.Run(context.Background())
	w.Must(err)
	if result.Bundle == nil {
		w.t.Fatalf("no receipt: %v", result.RecordError)
	}
	statement, _, err := result.Bundle.Open([]ed25519.PublicKey{receipt.PublicKey(c.Key)})
	w.Must(err)
	_, err = out.Seek(0, io.SeekStart)
	w.Must(err)
	output, err := io.ReadAll(out)
	w.Must(err)
	return statement.Predicate.(*receipt.Execution), string(output)
}
