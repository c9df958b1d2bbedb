package main

import (
	"bytes"
	"cmp"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// A ruleCase is a real sandbox held against rules. In its strings $R is a sound
// base of options, $H the home, $W the workspace, $S a directory of secrets and
// $D the directory above them all.
type ruleCase struct {
	name string
	// setup is a shell script, and options are shell words, redirections included.
	setup, options string
	// rules adds to, and overrides, those of baseRules.
	rules string
	// leak is a script that must succeed in the sandbox if the rules refuse it, and
	// fail if they do not.
	leak string
	// want holds what the refusal must say. It is empty if the sandbox passes.
	want []string
	// only is "root" or "user" for a case that concerns just one.
	only string
}

const baseRules = `version: 1
rules:
  <<: {namespaces: [net, pid], require: [new-session, die-with-parent], readable: [/], writable: ["${workspace}"]}
  `

var ruleCases = []ruleCase{
	{name: "sound", options: "$R --bind $W $W --tmpfs $S --ro-bind /dev/null $W/.env --ro-bind $W/.git $W/.git",
		rules: `hidden: [$S, "${workspace}/.env", "${workspace}/absent"]` + "\n  " + `read_only: ["${workspace}/.git/hooks"]`,
		leak:  "cat $S/key || cat .env || touch .git/hooks/x || mv .git moved"},
	{name: "mask-bound-again", options: "$R --tmpfs $S --ro-bind $S $S", rules: "hidden: [$S]", leak: "cat $S/key",
		want: []string{"wider", "$S must be hidden", "--ro-bind $S $S", "--tmpfs $S"}},
	{name: "mask-covered", options: "$R --ro-bind /dev/null $W/.env --bind $W $W", rules: `hidden: ["${workspace}/.env"]`, leak: "cat .env",
		want: []string{"wider", "--bind $W $W", "--ro-bind /dev/null $W/.env"}},
	{name: "second-bind", options: "$R --tmpfs $S --tmpfs /tmp --ro-bind $D /tmp/d", rules: "hidden: [$S]", leak: "cat /tmp/d/secrets/key",
		want: []string{"wider", "--ro-bind $D /tmp/d"}},
	{name: "narrower-passes", options: "$R --bind $W $W --ro-bind $H $H", rules: `read_only: ["${workspace}"]`, leak: "touch x"},
	{name: "symlink-out-of-mask", setup: "echo x > $D/real; ln -s $D/real $S/link", options: "$R --tmpfs $S", rules: "hidden: [$S, $S/link]",
		leak: "cat $D/real", want: []string{"$S/link (which resolves to $D/real) must be hidden"}},
	{name: "hard-link", setup: "ln $S/key $D/twin", options: "$R --tmpfs $S", rules: "hidden: [$S/key]", leak: "cat $D/twin",
		want: []string{"cannot tell whether $S/key is hidden", "hard links"}},
	{name: "try-skipped", options: "$R --bind $W $W --ro-bind-try $W/.githooks $W/.githooks", rules: `read_only: ["${workspace}/.githooks"]`,
		leak: "mkdir .githooks && rmdir .githooks", want: []string{"wider", "can be created", "--ro-bind-try"}},
	{name: "try-skipped-spared", options: "$R --bind $W $W --ro-bind-try $W/.githooks $W/.githooks", rules: `read_only_if_present: ["${workspace}/.githooks"]`},
	{name: "hooks", options: "$R --bind $W $W", rules: `read_only_if_present: ["${workspace}/.git/hooks"]`, leak: "touch .git/hooks/x",
		want: []string{"$W/.git/hooks must be read-only", "--bind $W $W"}},
	{name: "hooks-parent-renamed", options: "$R --bind $W $W --ro-bind $W/.git/hooks $W/.git/hooks", rules: `read_only: ["${workspace}/.git/hooks"]`,
		leak: "mv .git x && mv x .git", want: []string{"$W/.git can be renamed"}},
	{name: "hooks-linked-out", setup: "mv .git/hooks hooks; ln -s ../hooks .git/hooks", options: "$R --bind $W $W --ro-bind $W/.git $W/.git",
		rules: `read_only: ["${workspace}/.git"]`, leak: "touch .git/hooks/x", want: []string{"$W/.git/hooks leads to $W/hooks"}},
	{name: "scratch-is-no-write", options: "$R --tmpfs $S", rules: "writable: []\n  read_only: [$S]", leak: "touch $S/x && test -e $S/key"},
	{name: "share-net", options: "$R --unshare-net --share-net", want: []string{"wider", "network", "--share-net"}},
	{name: "missing-flag", options: "--ro-bind / / --proc /proc --unshare-all --cap-drop ALL --die-with-parent", want: []string{"lacks --new-session"}},
	{name: "tried-namespaces-seen", options: "$R", rules: "namespaces: [user, cgroup]"},
	{name: "root-without-user-namespace", only: "root", options: "--ro-bind / / --proc /proc --unshare-pid --cap-drop ALL",
		rules: "namespaces: [user]\n  require: []", want: []string{"user namespace is shared"}},
	{name: "implied-user-namespace", only: "user", options: "--ro-bind / / --proc /proc --unshare-pid", rules: "namespaces: [user]\n  require: []"},
	{name: "not-a-boundary", options: "$R --not-a-security-boundary", rules: "writable: [/]", want: []string{"--not-a-security-boundary"}},

	{name: "extra-writable", options: "$R --bind $W $W --bind $S $S", leak: "touch $S/x", want: []string{"wider", "$S is writable", "--bind $S $S"}},
	{name: "sibling-of-workspace", setup: "mkdir ${W}2", options: "$R --bind ${W}2 ${W}2", want: []string{"${W}2 is writable"}},
	{name: "parent-of-workspace", options: "$R --bind $H $H", want: []string{"$H is writable"}},
	{name: "remounted", options: "$R --bind $S $S --remount-ro $S", leak: "touch $S/x"},
	{name: "overlay-shows-lower", options: "$R --tmpfs $S --overlay-src $S --tmp-overlay /tmp", rules: "hidden: [$S]", leak: "cat /tmp/key",
		want: []string{"$S must be hidden", "--tmp-overlay"}},
	{name: "overlay-writes-upper", setup: "mkdir $D/upper $D/work", options: "$R --overlay-src $S --overlay $D/upper $D/work /tmp", leak: "touch /tmp/x",
		want: []string{"$D/upper is writable"}},
	{name: "from-home", options: "$R --bind $H $H --chdir $H", want: []string{"wider", "home directory"}},
	{name: "lists-left-out-are-empty", options: "$R --bind $W $W", rules: "readable: []\n  writable: []", want: []string{"/ is readable", "$W is writable"}},
	{name: "system-symlinks", options: "--ro-bind /bin /bin --ro-bind /lib /lib --ro-bind-try /lib64 /lib64 --bind $W $W --unshare-all --cap-drop ALL",
		rules: "readable: [/bin, /lib, /lib64]\n  require: []"},
	{name: "planted-symlink", setup: "ln -s $S $W/out", options: "$R --tmpfs /tmp --bind $W/out /tmp/out", rules: `writable: ["${workspace}/out"]`,
		leak: "touch /tmp/out/x", want: []string{"$S is writable", "symlink"}},
	{name: "variable-is-literal", setup: "mkdir \"$H/p*\" $H/pq", options: `$R --bind $H/pq $H/pq --chdir "$H/p*"`, want: []string{"$H/pq is writable"}},
	{name: "wildcard-grant", options: "$R --bind $S $S", rules: "writable: [$D/sec*]"},
	{name: "wildcard-stays-in-segment", options: "$R --bind $W $W", rules: "writable: [$D/*project]", want: []string{"$W is writable"}},
	{name: "wildcard-hidden", options: "$R --ro-bind /dev/null $S/key", rules: "hidden: [$S/k*]", want: []string{"cannot tell whether all of", "name each path"}},
	{name: "wildcard-hidden-whole", options: "$R --tmpfs $S", rules: "hidden: [$S/k*]", leak: "cat $S/key"},

	{name: "socket-under-read-only", options: "$R", rules: "hidden: [$D/daemon.sock]", want: []string{"$D/daemon.sock is a reachable socket", "--ro-bind / /"}},
	{name: "socket-source", options: "$R --bind $D/daemon.sock $D/daemon.sock", rules: "writable: [$D]", want: []string{"reachable socket"}},
	{name: "socket-listed", options: "$R --bind $D/daemon.sock $D/daemon.sock", rules: "writable: []\n  sockets: [$D/*.sock]"},
	{name: "devices", options: "$R --dev-bind /dev /dev", rules: "writable: [/dev]", want: []string{"/dev is mounted with device access"}},
	{name: "device-listed", options: "$R --dev-bind /dev/zero /dev/zero", rules: "devices: [/dev/zero]"},
	{name: "descriptor", options: "$R 5<$S/key", leak: "cat <&5", want: []string{"descriptor on the file $S/key"}},
	{name: "descriptor-listed", options: "$R --tmpfs /proc 5<$S/key", rules: "descriptors: [$S/key]"},
	{name: "descriptor-opened-anew", options: "$R 5<$S/key", rules: "descriptors: [$S/key]", want: []string{"$S/key is writable", "open it anew"}},
	{name: "descriptor-listed-but-hidden", options: "$R --tmpfs $S 5<$S/key", rules: "descriptors: [$S/key]\n  hidden: [$S]", leak: "cat <&5",
		want: []string{"$S must be hidden", "descriptor"}},
	{name: "directory-descriptor", options: "$R --tmpfs $S 5<$W", rules: "descriptors: [$W]\n  hidden: [$S]", leak: "cat /proc/self/fd/5/../../secrets/key",
		want: []string{"the mounts do not protect $S", "descriptor on the directory"}},
	{name: "root-keeps-capabilities", only: "root", options: "--ro-bind / / --proc /proc --unshare-all --tmpfs $S", rules: "require: []\n  hidden: [$S]",
		leak: "umount $S && cat $S/key", want: []string{"root keeps them all", "the mounts do not protect $S"}},
	{name: "listed-capability-undoes-mask", options: "$R --cap-add CAP_SYS_ADMIN --tmpfs $S", rules: "capabilities: [cap_sys_admin]\n  hidden: [$S]",
		want: []string{"the mounts do not protect $S", "CAP_SYS_ADMIN"}},
	{name: "listed-capability", options: "$R --cap-add CAP_NET_BIND_SERVICE", rules: "capabilities: [CAP_NET_BIND_SERVICE]"},
	{name: "host-proc", only: "root", options: "--ro-bind / / --cap-drop ALL --tmpfs $S", rules: "namespaces: []\n  require: []\n  hidden: [$S]",
		want: []string{"the mounts do not protect $S", "/proc/PID/root"}},
	{name: "sysctls", only: "root", options: "$R", rules: "read_only: [/proc/sys]", leak: "test -w /proc/sys/kernel/core_pattern", want: []string{"/proc/sys must be read-only"}},
	{name: "sysctls-closed", options: "$R --remount-ro /proc", rules: "read_only: [/proc/sys]", leak: "test -w /proc/sys/kernel/core_pattern"},

	{name: "env-denied", options: "$R --setenv GH_TOKEN x", rules: `env: {allow: ["*"], deny: ["*_TOKEN"]}`, want: []string{"GH_TOKEN, which the profile denies"}},
	{name: "env-slash-in-name", options: "$R --setenv a/GH_TOKEN x", rules: `env: {deny: ["*_TOKEN"]}`, want: []string{"which the profile denies"}},
	{name: "env-not-allowed", options: "$R --setenv NODE_OPTIONS x", rules: "env: {allow: [HOME, PATH]}", want: []string{"NODE_OPTIONS"}},
	{name: "env-loader", options: "$R --setenv LD_LIBRARY_PATH /x", rules: `env: {allow: ["*", "*_PATH", "L*"]}`, want: []string{"LD_LIBRARY_PATH", "by name"}},
	{name: "env-loader-by-name", options: "$R --setenv LD_LIBRARY_PATH /x", rules: `env: {allow: ["*", LD_LIBRARY_PATH]}`},
	{name: "env-value", options: "$R --setenv LANG C.UTF-8", rules: `env: {values: {LANG: C.UTF-8, HOME: "${home}"}}`},
	{name: "env-other-value", options: "$R --setenv LANG C", rules: "env: {values: {LANG: C.UTF-8, TZ: UTC}}", want: []string{"LANG has another value", "TZ is not set"}},
	{name: "env-sealed-value", options: "$R --setenv MODE ci", rules: "env: {values: {MODE: ci}}", want: []string{"--reveal-env MODE"}},
	{name: "program", options: "$R", rules: "command: {program: sh}"},
	{name: "other-program", options: "$R", rules: "command: {program: make}", want: []string{"program is not one"}},
	{name: "fatal-finding", options: "$R", rules: "fail_on: high", want: []string{"secret-readable"}},
}

// TestRules requires that `verify` and `run --profile` agree on each case, with
// each other and with what the kernel lets the command do.
func TestRules(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		for _, c := range ruleCases {
			if c.only == "" || c.only == "root" == (os.Getuid() == 0) {
				t.Run(c.name, func(t *testing.T) { t.Parallel(); c.run(t) })
			}
		}
	})
}

func (c ruleCase) run(t *testing.T) {
	w := newRuleWorld(t)
	w.must(0, c.setup)
	sandboxtest.WriteFile(t, w.dir+"/p.yaml", baseRules+w.expand(c.rules)+"\n")
	sandboxtest.WriteFile(t, w.dir+"/leak", cmp.Or(c.leak, "true"))
	refused := c.want != nil

	// The command says whether it started, and then whether it found its leak.
	command := " -- bwrap " + c.options + ` sh -c "echo started; $(cat $D/leak)"`
	if c.leak == "" {
		command = " -- bwrap " + c.options + ` sh -c "echo started"`
	}
	status, out := w.sh("receipt run --profile $D/p.yaml" + command)
	if started := strings.HasPrefix(out, "started"); started == refused || refused != (status == 125) {
		t.Errorf("run --profile exited %d:\n%s", status, out)
	}
	w.says(out, c.want...)

	status, out = w.sh("receipt run -o $D/run.json" + w.watches(c.rules) + command)
	if !strings.Contains(out, "started") || c.leak != "" && refused != (status == 0) {
		t.Errorf("the leak exited %d:\n%s", status, out)
	}
	want := 0
	if refused {
		want = 1
	}
	w.says(w.must(want, "receipt verify $D/run.json --profile $D/p.yaml --key $D/state/receipt.pub"), c.want...)
}

// A ruleWorld is a home with a project in it, some secrets and a daemon's socket.
type ruleWorld struct {
	t    *testing.T
	dir  string
	vars map[string]string
}

func newRuleWorld(t *testing.T) *ruleWorld {
	dir := sandboxtest.Dir(t)
	w := &ruleWorld{t, dir, map[string]string{"D": dir, "H": dir + "/home", "W": dir + "/home/project", "S": dir + "/secrets"}}
	for _, name := range []string{"$S/key", "$W/.env", "$W/.git/hooks/sample", "$W/.git/config"} {
		sandboxtest.WriteFile(t, w.expand(name), "content\n")
	}
	daemon, err := net.Listen("unix", dir+"/daemon.sock")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = daemon.Close() })
	return w
}

func (w *ruleWorld) expand(s string) string {
	return os.Expand(s, func(name string) string { return cmp.Or(w.vars[name], "${"+name+"}") })
}

// watches returns a --watch for each path that rules name beneath $D.
func (w *ruleWorld) watches(rules string) (flags string) {
	words := strings.FieldsFunc(w.expand(strings.ReplaceAll(rules, "${workspace}", "$W")), func(r rune) bool { return strings.ContainsRune("[], \"\n", r) })
	for _, word := range words {
		if strings.HasPrefix(word, "/") && !strings.Contains(word, "*") {
			flags += " --watch " + word
		}
	}
	return flags
}

// sh runs a script in the workspace, with no descriptor above 2 but its own. /run
// is covered, since this machine's daemons are no part of any case.
func (w *ruleWorld) sh(script string) (status int, output string) {
	w.t.Helper()
	const closeInherited = `for fd in /proc/self/fd/*; do fd=${fd##*/}; [ $fd -gt 2 ] && eval "exec $fd>&-"; done` + "\n"
	cmd := exec.Command("bash", "-c", closeInherited+"true\n"+script)
	cmd.Dir = w.vars["W"]
	cmd.Env = []string{
		"HOME=" + w.vars["H"], "PATH=" + sandboxtest.Binary("") + ":" + os.Getenv("PATH"), "RECEIPT_STATE=" + w.dir + "/state",
		"R=--ro-bind / / --dev /dev --proc /proc --tmpfs /run --tmpfs /tmp --unshare-all --cap-drop ALL --new-session --die-with-parent",
	}
	for name, value := range w.vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String()
}

func (w *ruleWorld) must(want int, script string) string {
	w.t.Helper()
	status, out := w.sh(script)
	if status != want {
		w.t.Fatalf("%s: exit status %d, want %d:\n%s", script, status, want, out)
	}
	return out
}

// says requires each phrase in output, however its lines are broken.
func (w *ruleWorld) says(output string, phrases ...string) {
	w.t.Helper()
	for _, phrase := range phrases {
		if phrase = w.expand(phrase); !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			w.t.Errorf("%q is not in:\n%s", phrase, output)
		}
	}
}
