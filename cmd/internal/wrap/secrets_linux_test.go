package wrap_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

// everythingStored returns each file of the state directory, and each payload.
func (w *world) everythingStored() string {
	w.Helper()
	var all strings.Builder
	w.must(filepath.WalkDir(w.state, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(name)
		all.Write(data)
		if b, err := receipt.Parse(data); err == nil {
			all.Write(b.Signed(nil).Payload)
		}
		return err
	}))
	return all.String()
}

func TestMarkerIsInNoReceipt(t *testing.T) {
	t.Parallel()
	const marker = "hunter2-Zq81xW"
	inEachWorld(t, func(w *world) {
		w.write("project/data", marker)
		launchers := w.wrappers()
		launchers["untraceable"] = w.untraceable()
		for _, l := range launchers {
			cmd := w.sh(l, sound+"--setenv SET "+marker+" --argv0 "+marker+" --tmpfs /tmp --file 3 /tmp/a --ro-bind-data 4 /tmp/b",
				"/bin/echo "+marker+"; cat /tmp/a >&2")
			w.expect(w.viaShell("export INHERITED="+marker, cmd, "3<data 4<data"), 0, marker+"\n")
			w.expect(w.sh(l, sound+"TOKEN="+marker, "true"), 1, "execvp")
		}
		stored := w.everythingStored()
		if !strings.Contains(stored, `"INHERITED"`) {
			w.Fatal("the payloads were not searched")
		}
		for _, form := range []string{marker, hex.EncodeToString([]byte(marker)), base64.RawStdEncoding.EncodeToString([]byte(marker[:12])), canon.DigestOf([]byte(marker)).Hex()} {
			if strings.Contains(stored, form) {
				w.Errorf("the state directory holds %s", form)
			}
		}

		w.ok(w.sh(w.run("--reveal-env", "SE*", "--reveal-command"), sound+"--setenv SET value --setenv OTHER hidden", "echo word"))
		if e := w.last(); e.Sandbox.Env["SET"] != "value" || e.Sandbox.SealedEnv["OTHER"] == "" || e.Command.Args[2] != "echo word" {
			w.Errorf("revealed %v and %q", e.Sandbox.Env, e.Command.Args)
		}
	})
}

func TestBwrapItselfGetsNothing(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const script = "cat /proc/1/environ /proc/1/cmdline"
		for name, l := range map[string]launcher{"bare": w.bare(), "run": w.run()} {
			cmd := w.sh(l, sound+"--clearenv --setenv SET second", script)
			cmd.Env = append(cmd.Env, "INHERITED=first")
			got := w.ok(cmd)
			if leaks := name == "bare"; strings.Contains(got, "first") != leaks || strings.Contains(got, "second") != leaks {
				w.Errorf("%s: pid 1 shows %q", name, got)
			}
		}
	})
}

func TestKeyIsMasked(t *testing.T) {
	t.Parallel()
	const attack = `state=$HOME/.local/state
		umount -l $state/receipt; unshare -Urm umount -l $state/receipt
		mv $state/receipt $state/moved; mv $state $HOME/.local/moved; mv $HOME/.local $HOME/moved; mv $HOME/keys $HOME/moved-keys
		mv $HOME $HOME.moved
		rm -rf $state/receipt/*; echo planted >$state/receipt/config.yaml
		grep -rs 'PRIVATE KEY' $HOME* /mnt /proc/1/root/$HOME/.local /proc/1/environ; env; true`
	inEachWorld(t, func(w *world) {
		w.must(os.Mkdir(w.home+"/keys", 0o700))
		w.ok(w.receipt("keygen", "-o", w.home+"/keys/ci.key"))
		if got := w.ok(w.sh(w.bare(), sound, "grep -rs 'PRIVATE KEY' $HOME")); !strings.Contains(got, "receipt.key") {
			w.Fatal("the key is not readable under bare bwrap either, so this shows nothing")
		}
		parent := filepath.Dir(w.home)
		for _, options := range []string{
			"", "--bind @ @", "--bind " + parent + " " + parent, "--bind @ @ --bind @ /mnt", "--ro-bind @/.local/state/receipt /mnt",
			"--tmpfs /mnt --bind @/.local/state/receipt/receipt.key /mnt/key --ro-bind @/keys/ci.key /mnt/ci",
			"--overlay-src @ --tmp-overlay /mnt", "--bind @ @ --tmpfs @/.local/state",
		} {
			got := w.ok(w.sh(w.run("--key", w.home+"/keys/ci.key"), sound+options, attack))
			if strings.Contains(got, "PRIVATE KEY") {
				w.Errorf("%s: the command read a key:\n%s", options, got)
			}
			if !exists(w.state+"/receipt.key")() || !exists(w.home+"/keys/ci.key")() || exists(w.state+"/config.yaml")() {
				w.Fatalf("%s: the command moved a key or changed the state", options)
			}
		}
		if w.count() != 8 {
			w.Errorf("there are %d receipts", w.count())
		}
	})
}

func TestUsualKeyIsMaskedUnderAnotherState(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const script = "grep -rs 'PRIVATE KEY' $HOME; true"
		w.expect(w.sh(w.bare(), sound, script), 0, w.state+"/receipt.key")
		if got := w.ok(w.sh(w.run("--state", w.home+"/other"), sound, script)); got != "" {
			w.Errorf("the command read %s", got)
		}
	})
}

// In a mount namespace of its own, a command can rename what is pinned in ours.
func TestMovedStateIsReported(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		const attack = `exec 3<$HOME; bwrap ` + system + ` --ro-bind /proc /proc mv /proc/self/fd/3/.local /proc/self/fd/3/moved
			mkdir -p $HOME/.local/state/receipt/receipts; grep -r 'PRIVATE KEY' $HOME`
		const options = sound + "--bind @ @ --unshare-user --uid 1000 --gid 1000"
		w.expect(w.sh(w.run(), options+" --disable-userns", attack), 1, "")
		got := w.expect(w.sh(w.run("-o", "run.json"), options, attack), 125, "was moved or replaced during the run")
		if got.Stdout != "" {
			w.Errorf("the command read %s", got.Stdout)
		}
		w.expect(w.receipt("show", "run.json"), 0, "unfinished")
	})
}

func TestKeyFromTheEnvironment(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.ok(w.receipt("keygen", "-o", "ci.key"))
		const load = "export K=$(cat ci.key)"
		cmd := w.sh(w.run("--key", "env://K"), sound, "env; cat /proc/*/environ")
		if got := w.ok(w.viaShell(load, cmd, "")); strings.Contains(got, "PRIVATE") {
			w.Errorf("the command got the key:\n%s", got)
		}
		if _, named := w.last().Sandbox.SealedEnv["K"]; named {
			w.Error("the key's variable is in the sandbox")
		}
		w.expect(w.viaShell(load+"; export COPY=$K", cmd, ""), 125, "COPY holds the signing key")
		w.expect(w.viaShell("", w.sh(w.run("--key", "ci.key"), sound+"--tmpfs /tmp --file 3 /tmp/k", "true"), "3<ci.key"), 125, "descriptor 3 holds the signing key")
	})
}

func TestSealKeySharesHashes(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.ok(w.receipt("keygen", "-o", "a.key"))
		w.ok(w.receipt("keygen", "-o", "b.key"))
		hash := func(flags, options string) string {
			return w.ok(w.receipt(strings.Fields("hash " + flags + " -- bwrap " + sound + options)...))
		}
		switch sealed := hash("--key a.key", "--setenv T 1"); {
		case sealed == hash("--key a.key", "--setenv T 2"):
			w.Error("a changed value leaves the hash as it was")
		case sealed == hash("--key b.key", "--setenv T 1"):
			w.Error("a seal does not depend on the key")
		case sealed != hash("--key b.key --seal-key a.key", "--setenv T 1"):
			w.Error("the old key as the seal key gives another hash")
		case hash("--key a.key", "") != hash("--key b.key", ""):
			w.Error("with nothing sealed, the hash depends on the key")
		}
		w.ok(w.sh(w.run("--key", "a.key"), sound+"--setenv T 1", "true"))
		if got := string(w.last().Hash) + "\n"; got != hash("--key a.key", "--setenv T 1") {
			w.Errorf("the run has the hash %s", got)
		}
	})
}

func TestKeyFromADescriptor(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.ok(w.receipt("keygen", "-o", "ci.key"))
		const script = "cat ci.key - /dev/fd/3; true"
		for source, redirection := range map[string]string{"/dev/fd/3": "3<ci.key", "/proc/self/fd/3": "3<ci.key", "/dev/stdin": "<ci.key"} {
			if got := w.ok(w.viaShell("", w.sh(w.run("--key", source), sound, script), redirection)); got != "" {
				w.Errorf("%s: the command read %s", source, got)
			}
			w.expect(w.viaShell("", w.sh(w.run("--key", "ci.key"), sound, script), redirection), 125, "holds the signing key")
		}
		w.ok(w.viaShell("", w.sh(w.run("--key", "/dev/fd/3"), sound, "test ! -e /dev/fd/3"), "3< <(cat ci.key)"))
		w.expect(w.viaShell("export ENCODED=$(base64 ci.key)", w.sh(w.run("--key", "ci.key"), sound, "true"), ""), 125, "ENCODED holds the signing key")

		w.write("project/input", "first\nsecond\n")
		if got := w.ok(w.viaShell("exec <input; read -r", w.sh(w.run(), sound, "cat"), "")); got != "second\n" {
			w.Errorf("looking for the key moved the offset: the command read %q", got)
		}
	})
}

func TestReplacedKeysStayHidden(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		for _, name := range []string{"usual.key", "seal.key", "other.key"} {
			w.ok(w.receipt("keygen", "-o", name))
		}
		// The usual state's keys are hidden whether or not they are replaced.
		state := w.home + "/other"
		w.ok(w.receipt("keygen", "--state", state))
		w.write("other/config.yaml", "key: "+w.project+"/usual.key\nseal_key: env://SEAL")
		keysRead := func(l launcher) int {
			return strings.Count(w.ok(w.viaShell("export SEAL=$(cat seal.key)", w.sh(l, sound, "cat usual.key; env"), "")), "BEGIN PRIVATE KEY")
		}
		if bare, wrapped := keysRead(w.bare()), keysRead(w.run("--state", state, "--key", "other.key", "--seal-key", "other.key")); bare != 2 || wrapped != 0 {
			w.Errorf("bare bwrap shows %d keys, and the wrapper %d", bare, wrapped)
		}
	})
}

func TestMisplacedSecretIsInNoMessage(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	pem, err := os.ReadFile(w.state + "/receipt.key")
	w.must(err)
	body, encoded := strings.Split(string(pem), "\n")[1], base64.StdEncoding.EncodeToString(pem)
	for secret, args := range map[string][]string{
		"hunter2":  {"--", "TOKEN=hunter2"},
		"hunter/2": {"--", "TOKEN=hunter/2"},
		body[20:]:  {"--key", body, "--"},
		body[24:]:  {"--key", "env://" + body, "--"},
		encoded:    {"--seal-key", encoded, "--"},
	} {
		got := w.expect(w.receipt(append(append([]string{"run"}, args...), "bwrap", "true")...), 125, "")
		if strings.Contains(got.Stderr, secret) {
			t.Errorf("the message gives it away: %s", got.Stderr)
		}
	}
}

func TestSyncDescriptorIsAWayOut(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		w.ok(w.sh(w.run("--close-fds"), sound, "true"))
		closed := w.last().Hash
		cmd := w.sh(w.run("--close-fds"), sound+"--sync-fd 3", "echo out >/proc/1/fd/3")
		w.ok(w.viaShell("", cmd, "3> >(cat)"))
		w.write("outside", "")
		w.ok(w.viaShell("", cmd, "3<../outside"))
		if data, _ := os.ReadFile(w.home + "/outside"); string(data) != "out\n" {
			w.Fatal("the reaper's descriptor was out of reach, so this shows nothing")
		}
		if piped, file := w.open(2).Hash, w.open(3).Hash; piped != closed || file == closed {
			w.Errorf("with none, a pipe and a file, the hashes are\n%s\n%s\n%s", closed, piped, file)
		}
		w.ok(w.verifyLast())
		w.ok(w.viaShell("", w.sh(w.run(), sound+"--sync-fd 3", "true"), "3<.."))
		w.expect(w.verifyLast(), 1, "signing-key-exposed")
	})
}

func TestLearnedRulesKeepAReplacedVariable(t *testing.T) {
	t.Parallel()
	inEachWorld(t, func(w *world) {
		echo := func(options string) string {
			cmd := w.sh(w.run(), sound+options, "echo $UPSTREAM")
			cmd.Env = append(cmd.Env, "UPSTREAM=real")
			return w.ok(cmd)
		}
		echo("--setenv UPSTREAM dummy")
		w.learn("rules.yaml", "--rules")
		w.judge("rules.yaml", 0, "")
		if got := echo(""); got != "real\n" {
			w.Fatalf("got %q", got)
		}
		w.judge("rules.yaml", 1, "wants it replaced")
	})
}

func TestSecretsThatTheSearchCannotList(t *testing.T) {
	t.Parallel()
	sandboxtest.AsUser(t, func(t *testing.T) {
		w := newWorld(t)
		w.write("project/closed/.env", "leak\n")
		read := func(l launcher, options, script string) string {
			w.must(os.Chmod(w.project+"/closed", 0))
			return w.finish(w.sh(l, options, script)).Stdout
		}
		const script = "chmod 700 closed; cat closed/.env"
		if got := read(w.bare(), narrow, script); got != "leak\n" {
			w.Fatalf("bare bwrap gives %q", got)
		}
		if got := read(w.preset("strict"), "", script); got != "" {
			w.Errorf("the preset gives %q", got)
		}
		w.judge("preset:strict", 0, "")
		for i := range 513 {
			w.write(fmt.Sprintf("project/many/%d.env", i), "leak\n")
		}
		if got := read(w.preset("strict"), "", "cat many/*"); got == "" {
			w.Fatal("every file was hidden")
		}
		w.judge("preset:strict", 1, "secret-readable")
	})
}
