package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/local"
)

// A logUser runs programs in a directory that has a state directory, "state".
type logUser struct {
	*testing.T
	dir string
}

func newLogUser(t *testing.T) logUser {
	sandboxtest.Program(t, "bwrap")
	return logUser{t, sandboxtest.Dir(t)}
}

func (u logUser) ok(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u logUser) path(name string) string { return filepath.Join(u.dir, name) }

// command splits line at spaces.
func (u logUser) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	if words[0] == "receipt" {
		words[0] = sandboxtest.Binary("receipt")
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = u.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.dir, "RECEIPT_STATE=" + u.path("state")}
	return cmd
}

func (u logUser) wrap(flags, command string) *exec.Cmd {
	return u.command("receipt run " + flags + " -- bwrap --ro-bind / / --dev /dev --unshare-all --cap-drop ALL --new-session --die-with-parent " + command)
}

// expect runs cmd, and checks its status and that it prints each of texts.
func (u logUser) expect(cmd *exec.Cmd, status int, texts ...string) []byte {
	u.Helper()
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		u.Fatalf("%s: %v, want status %d\n%s", cmd, err, status, out)
	}
	for _, text := range texts {
		if !bytes.Contains(out, []byte(text)) {
			u.Errorf("%s did not print %q:\n%s", cmd, text, out)
		}
	}
	return out
}

func (u logUser) read(name string) []byte {
	u.Helper()
	data, err := os.ReadFile(u.path(name))
	u.ok(err)
	return data
}

func (u logUser) bundle(name string) *receipt.Bundle {
	u.Helper()
	b, err := receipt.Parse(u.read(name))
	u.ok(err)
	return b
}

func (u logUser) state() (*store.Store, *local.Log) {
	u.Helper()
	s, err := store.Open(u.path("state"))
	u.ok(err)
	log, err := local.Open(s.LogDir())
	u.ok(err)
	return s, log
}

// inclusion verifies b's one proof, from the embedded log.
func (u logUser) inclusion(b *receipt.Bundle) (transparency.Inclusion, *receipt.Execution) {
	u.Helper()
	s, log := u.state()
	signers, err := s.Signers()
	u.ok(err)
	statement, key, err := b.Open(signers)
	u.ok(err)
	if len(b.LogEntries) != 1 {
		u.Fatalf("a receipt has %d proofs", len(b.LogEntries))
	}
	in, err := transparency.Verify(b.LogEntries[0], b.Signed(key), []transparency.Log{log.Public()})
	u.ok(err)
	return in, statement.Predicate.(*receipt.Execution)
}

// startCat returns once the command is running, and its receipt is unfinished.
func (u logUser) startCat(flags string) *exec.Cmd {
	cmd := u.wrap(flags, "cat")
	in, err := cmd.StdinPipe()
	u.ok(err)
	out, err := cmd.StdoutPipe()
	u.ok(err)
	u.ok(cmd.Start())
	u.Cleanup(func() { _ = in.Close() })
	_, err = io.WriteString(in, "\n")
	u.ok(err)
	_, err = bufio.NewReader(out).ReadByte()
	u.ok(err)
	return cmd
}

func TestLogTakesAnUnfinishedRunOnlyOnceItsWrapperIsDead(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	cat := u.startCat("")
	u.expect(u.command("receipt log submit"), 0, "0 receipts added, 0 there already, 1 still running")
	u.ok(cat.Process.Kill())
	_ = cat.Wait()
	u.expect(u.command("receipt log submit"), 0, "1 receipt added")
	s, _ := u.state()
	b, err := s.Read(1)
	u.ok(err)
	if _, e := u.inclusion(b); e.Outcome.Kind != receipt.Unfinished {
		t.Errorf("outcome = %v", e.Outcome)
	}
}

func TestLogSurvivesKills(t *testing.T) {
	const runs = 1000
	u := newLogUser(t)
	u.expect(u.wrap("", "true"), 0)
	stop, watched := make(chan struct{}), make(chan []string)
	go func() { watched <- u.watchLog(stop) }()
	finished := u.runAndKill(runs)
	close(stop)
	notes := <-watched
	u.expect(u.command("receipt log submit"), 0)
	u.expect(u.command("receipt log check"), 0)

	s, log := u.state()
	sequences, err := s.Sequences()
	u.ok(err)
	final, err := log.Check()
	u.ok(err)
	stored, unfinished := map[int64]transparency.Hash{}, 0
	for _, n := range sequences {
		b, err := s.Read(n)
		u.ok(err)
		in, e := u.inclusion(b)
		stored[in.Index], notes = in.Leaf, append(notes, in.Checkpoint.Note)
		if e.Outcome.Kind == receipt.Unfinished {
			unfinished++
		}
	}
	// With a position each and none left over, every run is there exactly once.
	if len(stored) != len(sequences) || final.Size != int64(len(sequences)) {
		t.Errorf("%d receipts at %d positions in a log of %d", len(sequences), len(stored), final.Size)
	}
	for _, name := range finished {
		in, _ := u.inclusion(u.bundle(name))
		if notes = append(notes, in.Checkpoint.Note); stored[in.Index] != in.Leaf {
			t.Errorf("%s finished, and is not in the store", name)
		}
	}
	for _, note := range notes {
		old, err := transparency.OpenCheckpoint(note, []transparency.Log{log.Public()})
		u.ok(err)
		proof, err := log.ProveTree(old.Size, final.Size)
		u.ok(err)
		u.ok(final.Extends(old, proof))
	}
	t.Logf("%d of %d killed, %d left unfinished, %d entries, %d checkpoints", runs-len(finished), runs, unfinished, final.Size, len(notes))
	if unfinished == 0 {
		t.Error("no kill landed within a run")
	}
}

// runAndKill makes runs, 32 at a time, and kills a third, each at some point in
// the time that the latest took. It returns the copies of those that finished.
func (u logUser) runAndKill(runs int) (finished []string) {
	var mu sync.Mutex
	var latest, victims atomic.Int64
	var group errgroup.Group
	group.SetLimit(32)
	random := rand.New(rand.NewPCG(1, 2))
	for n := range runs {
		moment, name := random.Float64(), fmt.Sprintf("run-%d.json", n)
		victim := victims.Load() <= int64(n/3)
		if victim {
			victims.Add(1)
		}
		group.Go(func() error {
			cmd, start := u.wrap("-o "+name, "true"), time.Now()
			cmd.Stderr = os.Stderr
			if err := cmd.Start(); err != nil {
				return err
			}
			if victim {
				defer time.AfterFunc(time.Duration(moment*float64(latest.Load())), func() { _ = cmd.Process.Kill() }).Stop()
			}
			err := cmd.Wait()
			if victim && cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL {
				return nil
			} else if victim {
				victims.Add(-1) // it got away, so another takes its place
			}
			latest.Store(int64(time.Since(start)))
			mu.Lock()
			defer mu.Unlock()
			finished = append(finished, name)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		u.Error(err)
	}
	return finished
}

// watchLog catches up and collects checkpoints until stop is closed.
func (u logUser) watchLog(stop <-chan struct{}) (notes []string) {
	for {
		select {
		case <-stop:
			return notes
		default:
		}
		if out, err := u.command("receipt log submit").CombinedOutput(); err != nil {
			u.Errorf("log submit: %v\n%s", err, out)
		}
		note, err := u.command("receipt log checkpoint").Output()
		if err != nil {
			u.Errorf("log checkpoint: %v", err)
		}
		notes = append(notes, string(note))
	}
}

func TestLogSubmitLeavesTheReceiptAsItWas(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.wrap("-o other.json", "true"), 0)
	u.expect(u.wrap("--no-log -o run.json", "true"), 0)
	before := u.read("run.json")
	anothers, err := json.Marshal(u.bundle("other.json").LogEntries[0])
	u.ok(err)
	for want, handler := range map[string]http.HandlerFunc{
		"not Rekor's":            func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"not about this receipt": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(anothers) },
		"1 failed":               func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) },
		"no answer within 100ms": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		server := httptest.NewServer(handler)
		cmd := u.command("receipt log submit run.json --rekor-version 2 --rekor-key state/log.pub --rekor " + server.URL)
		if timeout, slow := strings.CutPrefix(want, "no answer within "); slow {
			cmd.Args = append(cmd.Args, "--timeout", timeout)
		}
		u.expect(cmd, 1, want)
		server.Close()
		if !bytes.Equal(u.read("run.json"), before) {
			t.Errorf("%s: the receipt was changed", want)
		}
	}
}

func TestLogSubmitSendsOnlyWhatIsSettledAndAuthentic(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) }))
	defer server.Close()
	submit := "receipt log submit --rekor-version 2 --rekor-key state/log.pub --rekor " + server.URL
	u.expect(u.wrap("--no-log --state elsewhere -o foreign.json", "true"), 0)
	cat := u.startCat("-o live.json")
	defer func() { _ = cat.Process.Kill(); _ = cat.Wait() }()
	u.expect(u.command(submit), 0, server.URL+": 0 receipts added, 0 there already, 1 still running")
	u.ok(os.Symlink("foreign.json", u.path("link.json")))
	u.ok(syscall.Mkfifo(u.path("fifo.json"), 0o600))
	u.expect(u.command(submit+" foreign.json link.json fifo.json state/id"), 1,
		"4 failed", "give that key with --key", "link.json is not a regular file", "fifo.json is not a regular file", "not a valid receipt")
	u.expect(u.command(submit+" foreign.json --key elsewhere/receipt.pub"), 1, "needs the private key")
}

func TestLogSubmitSendsEveryCopyOfAReceipt(t *testing.T) {
	t.Parallel()
	u := newLogUser(t)
	u.expect(u.wrap("--no-log -o run.json", "true"), 0)
	u.expect(u.command("receipt log submit"), 0) // It makes log.pub, and run.json gets no proof.
	u.ok(os.WriteFile(u.path("copy.json"), u.read("run.json"), 0o600))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		time.Sleep(200 * time.Millisecond) // Both are in flight by then.
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	u.expect(u.command("receipt log submit run.json copy.json --rekor-version 2 --rekor-key state/log.pub --rekor "+server.URL), 1, "2 failed")
}
