package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

const sealedRun = "--unshare-user --clearenv --setenv MODE sealed true"

// withHistory returns a user with four runs, a profile "good.yaml" that follows rotations
// and pins their hash, and a checkpoint "early".
func withHistory(t *testing.T) logUser {
	u := newLogUser(t)
	for _, flags := range []string{"-o first.json", "--no-log", "", ""} {
		u.expect(u.wrap(flags, sealedRun), 0)
	}
	_, e := u.inclusion(u.bundle("first.json"))
	sandboxtest.WriteFile(t, u.path("good.yaml"), fmt.Sprintf("version: 1\nsandbox_profile_hash: %s\n", e.Hash))
	u.do("receipt profile trust good.yaml state/receipt.pub --follow-rotation", "receipt log checkpoint -o early")
	return u
}

func (u logUser) do(lines ...string) {
	u.Helper()
	for _, line := range lines {
		u.expect(u.command(line), 0)
	}
}

func (u logUser) count(pattern string) int {
	names, _ := filepath.Glob(u.path(pattern))
	return len(names)
}

// killedAnywhere starts line again and again in a copy of u's state, kills it at one of
// its system calls that change a file, and calls check. RECEIPT_KILLS sets how many
// such points are tried.
func (u logUser) killedAnywhere(line string, check func()) {
	const calls = "write,pwrite64,renameat,linkat,unlinkat,mkdirat,fsync,syncfs"
	strace := sandboxtest.Program(u.T, "strace") + " -f -qq -o trace -e trace="
	line = strings.Replace(line, "receipt", sandboxtest.Binary("receipt"), 1)
	u.do("cp -a state seed", strace+calls+" "+line)
	var points []string
	seen := map[string]int{}
	for _, m := range regexp.MustCompile(`(?m)^\d+ +(\w+)\(`).FindAllSubmatch(u.read("trace"), -1) {
		call := string(m[1])
		seen[call]++
		points = append(points, fmt.Sprintf("%s -e inject=%[1]s:signal=KILL:when=%d", call, seen[call]))
	}
	rand.New(rand.NewPCG(2026, 16)).Shuffle(len(points), func(i, j int) { points[i], points[j] = points[j], points[i] })
	want, err := strconv.Atoi(os.Getenv("RECEIPT_KILLS"))
	if err != nil {
		want = 4
	}
	killed := 0
	for _, point := range points {
		u.ok(os.RemoveAll(u.path("state")))
		u.do("cp -a seed state")
		// Calls are counted for each thread, so a late one may never come.
		if cmd := u.command(strace + point + " " + line); cmd.Run() == nil {
			continue
		} else if cmd.ProcessState.Exited() {
			u.Fatalf("%s: %v", cmd, cmd.ProcessState)
		}
		u.Log("killed at", point)
		check()
		if killed++; killed == want {
			break
		}
	}
	if u.Logf("killed at %d of %d points", killed, len(points)); killed == 0 {
		u.Fatal("it was never killed")
	}
}

func TestKilledPrune(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	u.killedAnywhere("receipt prune --before 0s --unexported", func() {
		if u.count("state/records/prune-*") == 0 && u.count("state/receipts/*.json") != 4 {
			t.Fatal("receipts are gone with no record")
		}
		u.do("receipt log check --since early", "receipt prune --before 0s --unexported")
		if u.count("state/records/prune-*") != 1 || u.count("state/receipts/*.json") != 0 {
			t.Fatal("the job was not finished")
		}
		u.expect(u.wrap("", sealedRun), 0)
		u.do("receipt export -o all.zip")
		u.expect(u.command("receipt verify all.zip --profile good.yaml --since early --expect 1"), 0, "runs 1 to 4")
	})
}

func TestKilledRotation(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	s, _ := u.state()
	old, err := s.Seed()
	u.ok(err)
	u.killedAnywhere("receipt key rotate", func() {
		u.expect(u.wrap("", sealedRun), 0)
		u.do("receipt key rotate")
		if now, err := s.Seed(); err != nil || bytes.Equal(now, old) || s.Rotating() {
			t.Fatalf("the job was not finished: %v", err)
		}
		u.do("receipt log check", "receipt export -o all.zip", "receipt verify all.zip --profile good.yaml --since early --expect 5")
	})
}

// expectRestored checks that the state "to" has so many runs in the store that was closed.
func (u logUser) expectRestored(to string, runs int) {
	u.Helper()
	earlier, _ := filepath.Glob(u.path(to + "/earlier/*"))
	if len(earlier) != 1 {
		u.Fatalf("the earlier stores are %q", earlier)
	}
	u.do("receipt log check --state "+earlier[0], "receipt export -o old.zip --state "+earlier[0],
		fmt.Sprint("receipt verify old.zip --profile good.yaml --since early --expect ", runs))
}

func TestKilledBackup(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	u.killedAnywhere("receipt backup -o b", func() {
		// The file is the last whole backup, or this one.
		u.do("rm -rf new", "receipt restore b --state new", "receipt backup -o b", "receipt log check")
		u.expectRestored("new", 4)
	})
}

func TestKilledRestore(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	u.do("receipt backup -o b", "rm -r state", "mkdir state")
	u.killedAnywhere("receipt restore b", func() {
		u.do("receipt restore b")
		if u.count("state/restor*") > 0 {
			t.Fatal("the job was not finished")
		}
		u.expectRestored("state", 4)
		u.expect(u.wrap("", sealedRun), 0)
		u.do("receipt export -o new.zip", "receipt verify new.zip --profile good.yaml --expect 1")
	})
}

// meanwhile keeps three runs going during work, and returns how many there were.
func (u logUser) meanwhile(work func()) int {
	var runs atomic.Int64
	var stop atomic.Bool
	var group errgroup.Group
	for range 3 {
		group.Go(func() error {
			for !stop.Load() {
				if out, err := u.wrap("", sealedRun).CombinedOutput(); err != nil {
					return fmt.Errorf("a run failed: %w\n%s", err, out)
				}
				runs.Add(1)
			}
			return nil
		})
	}
	func() {
		defer func() {
			stop.Store(true)
			u.ok(group.Wait())
		}()
		work()
	}()
	return int(runs.Load())
}

func TestUpkeepWhileRunsGoOn(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	u.do("mkdir series")
	runs := 4 + u.meanwhile(func() {
		for i := range 3 {
			u.do(fmt.Sprint("receipt backup -o backup", i), "receipt key rotate", fmt.Sprintf("receipt export --continue -o series/%d.zip", i))
		}
	})
	u.do("receipt export --continue -o series/last.zip", "receipt export --continue -o series/quiet.zip", "receipt export -o all.zip", "receipt log check")
	u.do(fmt.Sprint("receipt verify all.zip --profile good.yaml --since early --expect ", runs))
	u.do(fmt.Sprint("receipt verify series --profile good.yaml --expect ", runs))
	for i := range 3 {
		u.do(fmt.Sprintf("receipt restore backup%d --state new%[1]d", i))
		earlier, _ := filepath.Glob(u.path(fmt.Sprintf("new%d/earlier/*", i)))
		u.do("receipt log check --since early --state " + earlier[0])
	}
	runs += u.meanwhile(func() { u.do("receipt prune --before 0s --unexported", "receipt prune --before 0s --unexported") })
	u.expect(u.wrap("-o last.json", sealedRun), 0)
	if _, e := u.inclusion(u.bundle("last.json")); int(e.Sequence) != runs+1 {
		t.Errorf("after %d runs, the next number is %d", runs, e.Sequence)
	}
	u.do("receipt log check", "receipt export -o rest.zip", "receipt verify rest.zip --profile good.yaml --since early")
}

// waiting starts a run with that state, and returns once its command is running. end lets it exit.
func (u logUser) waiting(flags string) (end func()) {
	cmd := u.wrap(flags, "--unshare-user --clearenv cat")
	in, err := cmd.StdinPipe()
	u.ok(err)
	out, err := cmd.StdoutPipe()
	u.ok(err)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	u.ok(cmd.Start())
	u.Cleanup(func() { _ = cmd.Process.Kill() })
	_, err = in.Write([]byte("x"))
	u.ok(err)
	_, err = out.Read(make([]byte, 1))
	u.ok(err)
	return func() {
		u.ok(in.Close())
		if err := cmd.Wait(); err != nil {
			u.Fatalf("%v\n%s", err, &stderr)
		}
	}
}

func TestARunOutlastsUpkeep(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	// The second has another state directory, and so masks the rotated key as a file.
	end, endOther := u.waiting("-o long.json"), u.waiting("--state other -o other.json")
	u.expect(u.wrap("", sealedRun), 0)
	u.do("receipt key rotate", "receipt backup -o b", "receipt export --continue -o one.zip")
	u.expect(u.command("receipt prune --before 0s"), 0, "run 5 is still in progress", "pruned runs 1 to 4")
	end()
	endOther()
	u.do("receipt verify other.json --no-profile --key other/receipt.pub", "receipt export --continue -o two.zip")
	_, e := u.inclusion(u.bundle("long.json"))
	profile := regexp.MustCompile(`sandbox_profile_hash: (\S+)`).ReplaceAllString(string(u.read("good.yaml")),
		"variants: [{name: a, sandbox_profile_hash: $1}, {name: b, sandbox_profile_hash: "+string(e.Hash)+"}]")
	sandboxtest.WriteFile(t, u.path("good.yaml"), profile)
	u.do("receipt verify two.zip --profile good.yaml --expect 2", "receipt verify one.zip two.zip --profile good.yaml --expect 6")
}

// The signer logs another receipt in the place of one that an auditor's checkpoint covers.
func TestPruningExcusesNoReplacedReceipt(t *testing.T) {
	t.Parallel()
	u := withHistory(t)
	s, _ := u.state()
	b, err := s.Read(4)
	u.ok(err)
	_, e := u.inclusion(b)
	u.expect(u.command("receipt prune --unexported --before "+e.Started.Format(time.RFC3339Nano)), 0, "runs 1 to 3")
	u.do("receipt export -o whole.zip", "receipt verify whole.zip --profile good.yaml --since early")
	key, err := s.Key()
	u.ok(err)
	e.Command.Program = "innocent"
	b, err = receipt.Sign(receipt.Statement{Subjects: []receipt.Subject{e.Subject()}, Predicate: e}, key)
	u.ok(err)
	data, err := b.Marshal()
	u.ok(err)
	u.ok(os.WriteFile(s.Path(4), data, 0o600))
	u.do("receipt export -o replaced.zip")
	u.expect(u.command("receipt verify replaced.zip --profile good.yaml --since early --format json"), 1, `"id": "withheld"`)
}

// releasedUpkeep has the release meet a store that was pruned, rotated and restored.
const releasedUpkeep = `
plain() { program=$1; shift; $program run --close-fds "$@" -- bwrap $SOUND true; }
fails() { want=$1; shift; status=0; "$@" || status=$?; test $status = $want; }
plain $OLD -o $OUT/1.json; plain $OLD
$OLD profile learn $OUT/1.json -o $OUT/released.yaml
sed 's/^\( *\)key: ssh.*/&\n\1rotation: follow/' $OUT/released.yaml >$OUT/follow.yaml

$NEW prune --before 0s --unexported
plain $OLD
$NEW export -o $OUT/pruned.zip
$NEW verify $OUT/pruned.zip --profile $OUT/released.yaml --expect 1
fails 3 $OLD verify $OUT/pruned.zip --profile $OUT/released.yaml
$OLD export -o $OUT/unaware.zip
for program in $OLD $NEW; do fails 1 $program verify $OUT/unaware.zip --profile $OUT/released.yaml; done

hashof() { $1 hash --close-fds -- bwrap $SOUND --setenv TOKEN sealed; }
before=$(hashof $OLD)
$NEW key rotate
test "$(hashof $NEW)" = $before
after=$(hashof $OLD); test $after != $before
plain $OLD -o $OUT/4.json
$NEW export -o $OUT/rotated.zip
$NEW verify $OUT/rotated.zip --profile $OUT/follow.yaml --expect 2
for program in $OLD $NEW; do fails 3 $program verify $OUT/rotated.zip --profile $OUT/released.yaml; done
fails 2 $OLD verify $OUT/rotated.zip --profile $OUT/follow.yaml
$OLD verify $OUT/1.json --profile $OUT/released.yaml
$OLD verify $OUT/4.json --profile $OUT/released.yaml --key $KEY

$NEW backup -o $OUT/backup
rm -r ~/.local/state/receipt
$NEW restore $OUT/backup
plain $OLD
$NEW export -o $OUT/restored.zip
$NEW verify $OUT/restored.zip --profile $OUT/follow.yaml --expect 1
fails 3 $OLD verify $OUT/restored.zip --no-profile --key $KEY
`

func TestReleasedBuildMeetsUpkeep(t *testing.T) {
	buildReleased(t)
	newAccount(t).run(releasedUpkeep, "OLD="+releasedProgram, "NEW="+currentProgram)
}
