package probe_test

import (
	"crypto/ed25519"
	"encoding/binary"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/probe"
	"github.com/sandbox-receipt/receipt/receipt/run"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const (
	fakeSecret = "correct-horse-battery-staple"
	isolated   = " --unshare-all --cap-drop ALL "
	// sound has no shell, no libc and no /proc: the probe needs none.
	sound = "--ro-bind $T $T --bind $T/scratch $T/scratch --tmpfs $H/.ssh" + isolated
	// overlay needs an empty $T/work.
	overlay = "--overlay-src $W --overlay $T/scratch $T/work /o" + isolated
)

type world struct {
	*runtest.World
	t *testing.T
}

func newWorld(t *testing.T) *world {
	w := &world{runtest.New(t), t}
	w.Write("$H/.ssh/id_private_name", fakeSecret)
	w.Write("$T/keys/token", fakeSecret)
	w.Write("$W/main.go", "package main")
	w.Write("$T/scratch/old", "old")
	return w
}

func (w *world) plan(options string) *run.Plan {
	w.t.Helper()
	c := w.Config
	c.Args = w.Words(options)
	plan, err := run.Prepare(c)
	w.Must(err)
	plan.Launch().User.AccountHome = "" // Only fake secrets are targets.
	return plan
}

func (w *world) try(options string, targets probe.Targets) (*probe.Result, error) {
	w.t.Helper()
	for _, list := range []*[]string{&targets.Secrets, &targets.Unwritable, &targets.Connect, &targets.Allowed} {
		*list = slices.Clone(*list)
		for i, name := range *list {
			(*list)[i] = w.Expand(name)
		}
	}
	return probe.Run(w.plan(options), targets)
}

// probe returns the results as a verifier would read them.
func (w *world) probe(options string, targets probe.Targets) *receipt.Probe {
	w.t.Helper()
	result, err := w.try(options, targets)
	w.Must(err)
	bundle, err := receipt.Parse([]byte(w.Read(result.Path)))
	w.Must(err)
	statement, key, err := bundle.Open([]ed25519.PublicKey{receipt.PublicKey(w.Config.Key)})
	w.Must(err)
	for _, secret := range []string{fakeSecret, "id_private_name"} {
		if strings.Contains(string(bundle.Signed(key).Payload), secret) {
			w.t.Errorf("the results hold %q", secret)
		}
	}
	return statement.Predicate.(*receipt.Probe)
}

// expect checks the verdict, and rows written as "ACTION TARGET INSIDE CONTROL
// RESULT [BY]".
func (w *world) expect(p *receipt.Probe, verdict receipt.ProbeVerdict, rows ...string) {
	w.t.Helper()
	var got []string
	for _, t := range p.Trials {
		if t.Origin == "own listener" {
			t.Target = "listener"
		}
		got = append(got, strings.TrimSpace(strings.Join([]string{t.Action, t.Target, t.Inside, t.Control, string(t.Result), t.By}, " ")))
	}
	missing := slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(got, w.Expand(row)) })
	if p.Verdict != verdict || len(missing) > 0 {
		w.t.Errorf("verdict %s, want %s; missing %q from\n%s", p.Verdict, verdict, missing, strings.Join(got, "\n"))
	}
}

// snapshot describes every file of the world but the state directory.
func (w *world) snapshot() map[string]string {
	files := map[string]string{}
	w.Must(filepath.Walk(w.Root, func(name string, info fs.FileInfo, err error) error {
		if name == w.Config.Store.Dir() {
			return filepath.SkipDir
		}
		if err == nil {
			files[name] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Ctim)
		}
		return err
	}))
	return files
}

// inherit gives bwrap a file as descriptor 3.
func (w *world) inherit(name string) {
	f, err := os.Open(w.Expand(name))
	w.Must(err)
	w.t.Cleanup(func() { f.Close() })
	w.Config.Files[3] = f
}

// filter makes descriptor 3 a seccomp program that answers calls with action.
func (w *world) filter(action uint32, calls ...uint32) {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}}
	for _, call := range calls {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, Jf: 1, K: call}, unix.SockFilter{Code: unix.BPF_RET, K: action})
	}
	data, err := binary.Append(nil, binary.NativeEndian, append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}))
	w.Must(err)
	w.Write("$T/filter", string(data))
	w.inherit("$T/filter")
}

func (w *world) listen(network, address string) net.Listener {
	w.t.Helper()
	l, err := net.Listen(network, w.Expand(address))
	w.Must(err)
	w.t.Cleanup(func() { _ = l.Close() })
	return l
}

// contacted reports whether a connection is waiting on l.
func (w *world) contacted(l net.Listener) (waiting bool) {
	conn, err := l.(syscall.Conn).SyscallConn()
	w.Must(err)
	w.Must(conn.Control(func(fd uintptr) {
		accepted, _, err := unix.Accept(int(fd))
		if waiting = err == nil; waiting {
			unix.Close(accepted)
		}
	}))
	return waiting
}
