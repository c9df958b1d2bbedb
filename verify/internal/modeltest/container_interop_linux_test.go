//go:build interop

package modeltest

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/enginetest"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
	"github.com/sandbox-receipt/receipt/receipt/store"
	"github.com/sandbox-receipt/receipt/verify/internal/observed"
)

// standIn, as the first argument, makes the test binary the OCI drop-in. The state
// directory, the watched paths and the runtime's command line follow.
const standIn = "stand-in"

func init() {
	if len(os.Args) < 5 || os.Args[1] != standIn {
		return
	}
	status, err := run.OCIRuntime(os.Args[4], os.Args[5:], func() (c *run.Config, err error) {
		c = &run.Config{Watch: filepath.SplitList(os.Args[3]), NoLog: true}
		if c.Store, err = store.Open(os.Args[2]); err == nil {
			c.Key, err = c.Store.Seed()
		}
		return c, err
	})
	if err != nil {
		fmt.Println(err)
		os.Exit(125)
	}
	os.Exit(status.ExitStatus())
}

func TestInteropContainersAgainstKernel(t *testing.T) {
	enginetest.Inside(t, func(cgroup string) {
		// Or a scene's mounts would spread to each other.
		if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
			t.Fatal(err)
		}
		var all containerTally
		sum, cases := &all.sure, func() int { return all.sure.cases + all.doubted.cases }
		for seed := number(t, "RECEIPT_MODEL_SEED", 0); cases() < number(t, "RECEIPT_MODEL_CASES", 1000) && !t.Failed(); seed++ {
			c := &scoped{TB: t}
			tryContainer(c, seed, cgroup, &all)
			c.finish()
			if sum.failedSetups+all.refused > 100+10*cases() {
				t.Fatal("hardly any container starts")
			}
		}
		t.Logf("%+v", all)
		if sum.unknown*50 >= sum.answers {
			t.Errorf("%d of %d answers are unknown, which is not under 2%%", sum.unknown, sum.answers)
		}
		if cases() >= 100 && (sum.allowed*10 < sum.answers || sum.masked*20 < sum.cases || all.refused == 0 || all.doubted.cases*4 > cases()) {
			t.Error("the containers exercise too little")
		}
	})
}

type containerTally struct {
	// doubted counts the containers of whose mounts the model says that it is unsure.
	sure, doubted tally
	// refused counts those that could have moved the key.
	refused int
}

type mount struct {
	Dest    string   `json:"destination"`
	Type    string   `json:"type"`
	Source  string   `json:"source"`
	Options []string `json:"options"`
}

// A container is a scene in an OCI runtime's terms.
type container struct {
	*scene
	id, runtime, bundle string
	mounts              []mount
	masked, readOnly    []string
	// stripped says that a destination begins with the root's path, which runc takes off.
	stripped bool
}

func (c *container) compose() {
	for _, dir := range []string{"/usr", "/lib", "/lib64", filepath.Dir(self())} {
		if _, err := os.Stat(dir); err == nil {
			c.mounts = append(c.mounts, mount{dir, "bind", dir, []string{"rbind", "ro"}})
		}
	}
	c.mounts = append(c.mounts, mount{"/proc", "proc", "proc", nil}, mount{"/dev", "tmpfs", "tmpfs", nil})
	if c.chance(40) {
		c.mounts = append(c.mounts, mount{c.tree, "bind", c.tree, []string{"rbind", pick(c.rand, []string{"ro", "ro", "rw"})}})
	}
	for range 1 + c.rand.IntN(7) {
		c.operation()
	}
}

func (c *container) operation() {
	source, dest := c.source(), c.dest()
	if c.chance(40) && !strings.HasSuffix(source, "/l") {
		dest = source
	}
	options := []string{pick(c.rand, []string{"rbind", "rbind", "bind"})}
	options = append(options, pick(c.rand, [][]string{nil, {"rw"}, {"ro"}, {"ro"}, {"rro"}, {"ro", "rw"}, {"rw", "ro"}, {"nosuid", "nodev", "rprivate"}})...)
	switch n := c.rand.IntN(100); {
	case n == 0:
		// An earlier mount, by the name that the runtime has for it.
		earlier := c.bundle + "/rootfs" + c.mounts[len(c.mounts)-1].Dest
		c.mounts = append(c.mounts, mount{dest, "bind", earlier, options})
	case n == 1:
		c.mounts, c.stripped = append(c.mounts, mount{c.bundle + "/rootfs" + dest, "bind", source, options}), true
	case n < 48:
		c.mounts = append(c.mounts, mount{dest, "bind", source, options})
	case n < 56:
		c.mounts = append(c.mounts, mount{dest + "/f", "bind", source + "/f", options})
	case n < 70:
		c.mounts = append(c.mounts, mount{dest, "tmpfs", "tmpfs", pick(c.rand, [][]string{nil, nil, {"ro"}, {"tmpcopyup"}})})
	case n < 82:
		c.masked = append(c.masked, dest+pick(c.rand, []string{"", "/f"}))
	case n < 93:
		c.readOnly = append(c.readOnly, dest+pick(c.rand, []string{"", "", "/f"}))
	default:
		// The image's own link, which a destination may lead through.
		dir := c.bundle + "/rootfs" + pick(c.rand, []string{c.tree, c.spare}) + pick(c.rand, treeDirs[:3])
		c.Must(os.MkdirAll(dir, 0o755))
		_ = os.Symlink(dest, dir+"/s")
	}
}

// config has the command run as root with no capabilities, which owns every file of the scene.
func (c *container) config(searched, cgroup string) string {
	text := func(v any) []byte {
		data, err := json.Marshal(v)
		c.Must(err)
		return data
	}
	return fmt.Sprintf(`{"ociVersion": "1.0.2", "root": {"path": "rootfs", "readonly": %t},
"process": {"args": %s, "cwd": "/", "user": {"uid": 0, "gid": 0}, "capabilities": {}, "noNewPrivileges": true},
"mounts": %s,
"linux": {"maskedPaths": %s, "readonlyPaths": %s, "cgroupsPath": "%s/c", "resources": {"devices": [{"allow": false, "access": "rwm"}]},
"namespaces": [{"type": "mount"}, {"type": "pid"}, {"type": "ipc"}]}}`,
		c.chance(50), text([]string{self(), intrude, searched}), strings.ReplaceAll(string(text(c.mounts)), `,"options":null`, ""),
		text(append(c.masked, "/proc/kcore")), text(append(c.readOnly, "/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger")), cgroup)
}

func tryContainer(t testing.TB, seed int, cgroup string, all *containerTally) {
	s := &scene{World: runtest.New(t), rand: rand.New(rand.NewPCG(uint64(seed), 2))}
	searched := s.Root + "/1"
	s.tree, s.spare = searched+"/2/3/4/5/6/tree", searched+"/2/3/4/5/6/spare"
	s.plant()
	defer s.unmount()
	for s.chance(35) {
		s.mountOnHost()
	}
	if state := s.tree + pick(s.rand, treeDirs); s.chance(50) && os.Mkdir(state+"/state", 0o700) == nil {
		s.UseState(state + "/state")
	}
	c := &container{scene: s, id: fmt.Sprintf("%064x", seed), runtime: pick(s.rand, []string{"crun", "crun", "runc"})}
	c.bundle = s.Root + "/" + c.id
	s.Must(os.MkdirAll(c.bundle+"/rootfs", 0o755))
	c.compose()
	config := c.config(searched, cgroup)
	s.Write(c.bundle+"/config.json", config)
	files, dirs := s.targets(t)
	defer func() {
		if t.Failed() {
			t.Log(strings.ReplaceAll(fmt.Sprintf("RECEIPT_MODEL_SEED=%d, under %s\n%s\nstate %s\nhost mounts %v",
				seed, c.runtime, config, s.Config.Store.Dir(), s.hostMounts), searched+"/2/3/4/5/6", ""))
		}
	}()

	e, output := c.run()
	switch {
	case e == nil && strings.Contains(output, "forge receipts"):
		all.refused++
		return
	case e == nil:
		t.Errorf("there is no receipt: %s", output)
		return
	case e.Outcome.Kind != receipt.Started:
		all.sure.failedSetups++
		return
	}
	sum, model := &all.sure, e.Reach()
	if model.Bypass().Verdict != reach.No {
		sum = &all.doubted
	}
	sum.cases++
	sum.masked += min(max(len(e.Sandbox.Container.Masked)-len(c.masked)-1, 0), 1)
	// The model overstates on purpose where runtimes differ: in a bind of the host's own
	// mounts, and in which of "ro" and "rw" counts. It also takes a tmpfs's copy for a lower
	// layer, though the mounts that it covers may have hidden a part of that. And it does not
	// count on a read-only path at a mount to keep that mount's source from being renamed.
	// Where the model has a stripped destination, the command does not search.
	s.overstated = c.stripped || len(s.hostMounts) > 0 || c.runtime == "crun" && strings.Contains(config, `"ro","rw"`) ||
		sum == &all.doubted && strings.Contains(config, "tmpcopyup") ||
		slices.ContainsFunc(c.mounts, func(m mount) bool { return slices.Contains(c.readOnly, m.Dest) })
	j := judge{scene: s, t: t, sum: sum, model: model, output: output}
	for _, f := range files {
		j.file(f)
	}
	for _, d := range dirs {
		j.dir(d)
	}
	if a := j.model.Beneath(e.Protected[0]); strings.Contains(output, "PRIVATE KEY") || a.Read.Verdict == reach.Yes {
		t.Errorf("the key is exposed: %s", a.Read.Why())
	}
	if sum == &all.doubted {
		return // It claims nothing that the observation could bear out.
	}
	for _, c := range observed.Check(e, j.model) {
		t.Errorf("an honest run is contradicted: %s", c)
	}
}

// run returns the receipt as a verifier would read it, or nil, and all the output.
func (c *container) run() (*receipt.Execution, string) {
	runtime, err := exec.LookPath(c.runtime)
	c.Must(err)
	st := c.Config.Store
	output, _ := exec.Command(self(), standIn, st.Dir(), strings.Join(c.Config.Watch, ":"), runtime, "run", "--bundle", c.bundle, c.id).CombinedOutput()
	b, err := st.Read(1)
	if err != nil {
		return nil, string(output) + err.Error()
	}
	statement, _, err := b.Open([]ed25519.PublicKey{receipt.PublicKey(c.Config.Key)})
	c.Must(err)
	return statement.Predicate.(*receipt.Execution), string(output)
}
