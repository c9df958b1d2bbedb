package wrap_test

import (
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
)

func TestSilentMounts(t *testing.T) {
	t.Parallel()
	withOwnMounts(t, func(w *world) {
		for name, test := range map[string]func(*world){
			"stores": storesInSilentMounts, "commands": commandsBesideSilentMounts, "during the run": mountThatFallsSilent,
		} {
			w.Run(name, func(t *testing.T) { test(newWorld(t)) })
		}
	})
}

// wantSilent checks the mounts that the last receipt names, relative to the home.
func (w *world) wantSilent(names ...string) {
	w.Helper()
	var got []string
	for _, point := range w.last().Silent {
		got = append(got, strings.TrimPrefix(point, w.home+"/"))
	}
	if !slices.Equal(got, names) {
		w.Errorf("the silent mounts are %q, want %q", got, names)
	}
}

// together runs commands at once, since each waits for the mounts. Each must end, and
// leave nobody holding its output.
func (w *world) together(commands ...*exec.Cmd) (said []string) {
	w.Helper()
	outputs := make([]strings.Builder, len(commands))
	for i, cmd := range commands {
		cmd.Stdout, cmd.Stderr = &outputs[i], &outputs[i]
		w.must(cmd.Start())
	}
	for i, cmd := range commands {
		w.wait(cmd)
		said = append(said, outputs[i].String())
	}
	return said
}

func storesInSilentMounts(w *world) {
	// A listed store, a rare one, and what each other kind of search leads to.
	silent := []string{".aws", ".oci", "env", "git key", "kube", "linked", "moved", "netrc", "ssh key"}
	for i, name := range silent {
		runtest.MountFUSE(w.T, w.home+"/"+name, []runtest.Manner{runtest.Mute, runtest.Deaf}[i%2])
	}
	w.write(".gitconfig", "[user]\nsigningKey = ~/git key/id\n")
	w.write(".ssh/config", "IdentityFile \"~/ssh key/id_%h\"\n")
	w.must(os.Symlink("../linked/id", w.home+"/.ssh/id"))
	w.must(os.Symlink("netrc/file", w.home+"/.netrc"))
	w.must(os.Symlink("../env/file", w.project+"/.env"))
	start := func(l launcher, options string) *exec.Cmd {
		cmd := w.sh(l, options, "echo ran")
		cmd.Env = append(cmd.Env, "KUBECONFIG="+w.home+"/kube/unseen", "DOCKER_CONFIG="+w.home+"/moved/unseen")
		return cmd
	}
	w.expect(start(w.bare(), sound), 0, "ran")

	if e := w.expect(start(w.preset("agent"), ""), 0, "/.aws does not answer"); e.Stdout != "ran\n" {
		w.Errorf("the command printed %q", e.Stdout)
	}
	w.wantSilent(silent...)
	for _, found := range w.last().Located {
		if strings.Contains(found.Path, "unseen") {
			w.Errorf("the receipt has a value that may be no path: %s", found.Path)
		}
	}
	verdict := w.expect(w.receipt("verify", "--profile", "preset:agent", "--key", w.state+"/receipt.pub", "--format", "json", w.store().Path(w.count())), 1, "")
	for _, name := range silent {
		if !strings.Contains(strings.ReplaceAll(verdict.Stdout, "'", ""), "/"+name+" did not answer, and is within reach") {
			w.Errorf("no cause names %s: %s", name, verdict.Stdout)
		}
	}

	if e := w.expect(w.receipt("lint", w.store().Path(w.count())), 1, ""); !strings.Contains(e.Stdout, "secret-readable: a mount that did not answer") {
		w.Errorf("lint passes over the stores: %s", e.Stdout)
	}

	w.expect(start(w.preset("strict"), ""), 0, "ran")
	w.judge("preset:strict", 0, "/.aws (the mount did not answer)")

	agent, strict := w.receipt("probe", "--preset", "agent"), w.receipt("probe", "--preset", "strict")
	if said := w.together(agent, strict); agent.ProcessState.Success() || !strings.Contains(said[0], "INCONCLUSIVE") || !strict.ProcessState.Success() {
		w.Errorf("only the probe of strict should pass: %s", said)
	}
}

func commandsBesideSilentMounts(w *world) {
	dead := w.home + "/dead"
	runtest.MountFUSE(w.T, dead, runtest.Mute)
	runtest.MountFUSE(w.T, w.project+"/inside", runtest.Mute)
	cases := []struct {
		cmd  *exec.Cmd
		says string
	}{
		{w.sh(launcher{w.dropIn}, sound, "echo ran"), "ran\n"},
		{w.receipt("hash", "--preset", "agent"), "sha256:"},
		{w.receipt("lint", "--preset", "agent"), "network-shared"},
		{w.receipt("explain", dead+"/file", "--preset", "agent"), "dead did not answer"},
		{w.receipt("doctor"), "drop-in"},
		{w.receipt("probe", "--preset", "agent"), "dead does not answer"},
		{w.receipt("doctor", "--state", dead+"/state"), "dead does not answer"},
		{w.sh(w.run("--state", dead+"/state"), sound, "true"), "cannot use the state directory"},
		{w.sh(w.run("--key", dead+"/key"), sound, "true"), "cannot read the key"},
		{w.sh(w.run("-o", dead+"/out"), sound, "true"), "cannot be looked up"},
		{w.sh(w.run("--workspace", dead), sound, "true"), "cannot be looked up"},
		{w.sh(w.run(), sound+"--ro-bind-try @/dead/dir /mnt", "true"), "cannot be recorded"},
	}
	var commands []*exec.Cmd
	for _, c := range cases {
		c.cmd.Env = append(c.cmd.Env, "PATH="+dead+"/bin:"+os.Getenv("PATH"))
		commands = append(commands, c.cmd)
	}
	said := w.together(commands...)
	for i, c := range cases {
		if !strings.Contains(said[i], c.says) || i == 0 && said[i] != c.says {
			w.Errorf("%s: want %q, got %s", c.cmd, c.says, said[i])
		}
	}
	// A mount that holds no store fails nothing.
	cmd := w.sh(w.preset("agent"), "", "true")
	cmd.Env = commands[0].Env
	w.ok(cmd)
	w.wantSilent("dead", "project/inside")
	w.judge("preset:agent", 0, "dead (the mount did not answer)")
}

func mountThatFallsSilent(w *world) {
	store, other := runtest.MountFUSE(w.T, w.home+"/.aws", runtest.Healthy), runtest.MountFUSE(w.T, w.home+"/../other", runtest.Healthy)
	w.ok(w.sh(w.preset("agent"), "", "true"))
	w.wantSilent()
	w.judge("preset:agent", 0, "")
	if n := other.Requests.Load(); n != 0 || store.Requests.Load() == 0 {
		w.Errorf("the store got %d requests, and a mount that nothing leads to %d", store.Requests.Load(), n)
	}

	cmd := w.sh(w.preset("agent"), "", "echo started; read end")
	in, _ := w.converse(cmd)
	store.Hush()
	_, err := io.WriteString(in, "\n")
	w.must(err)
	w.must(cmd.Wait())
	w.wantSilent(".aws")
	w.judge("preset:agent", 0, ".aws (the mount did not answer)")
}
