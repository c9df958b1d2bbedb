package local

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/sandbox-receipt/receipt/transparency"
	"github.com/sandbox-receipt/receipt/transparency/internal/logtest"
)

// These writers do nothing but append, so the kills land inside Append.
func TestKilledWritersLoseNothingAcknowledged(t *testing.T) {
	if dir := os.Getenv("APPEND_TO"); dir != "" {
		l, s := must(Open(dir)), logtest.Envelope(must(strconv.Atoi(os.Getenv("ENVELOPE"))))
		for {
			fmt.Printf("%s\n", must(json.Marshal(must(l.Append(s)))))
		}
	}
	l, random := newLog(t, 0), rand.New(rand.NewPCG(1, 2))
	acknowledged := make([][]transparency.Entry, 120)
	for n := 0; n < len(acknowledged); n += 2 {
		var wg sync.WaitGroup
		for _, writer := range []int{n, n + 1} {
			delay := time.Duration(random.Int64N(int64(2 * time.Millisecond)))
			wg.Go(func() { acknowledged[writer] = appendUntilKilled(t, l, writer, delay) })
		}
		wg.Wait()
	}
	must(l.Check())
	for writer, entries := range acknowledged {
		for _, e := range entries {
			check(t, l.Extends(included(t, l, e, logtest.Envelope(writer)).Checkpoint))
		}
	}
}

func appendUntilKilled(t *testing.T, l *Log, writer int, delay time.Duration) (entries []transparency.Entry) {
	cmd := exec.Command(must(os.Executable()), "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stderr = append(os.Environ(), "APPEND_TO="+l.dir, "ENVELOPE="+strconv.Itoa(writer)), os.Stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Error(err)
		return nil
	}
	for lines.Scan() {
		var e transparency.Entry
		if err := json.Unmarshal(lines.Bytes(), &e); err != nil {
			t.Errorf("%s: %v", lines.Bytes(), err)
		}
		if entries = append(entries, e); len(entries) == 1 {
			time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.Exited() {
		t.Errorf("writer %d ended by itself: %v", writer, err)
	}
	return entries
}
