//go:build interop

package callertest

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

const flatpakApp = "org.example.App"

// buildFlatpak makes a runtime out of the host's shell, and an app that runs it.
const buildFlatpak = `set -e
mkdir -p runtime/files runtime/usr/bin app/files app/export
for name in sh cat mv rm sleep ldconfig; do
	program=$(PATH=$PATH:/usr/sbin:/sbin command -v $name)
	cp "$program" runtime/usr/bin/
	for library in $(ldd "$program" | grep -o '/[^ ]*'); do
		install -D "$library" "runtime/usr${library#/usr}"
	done
done
platform=org.example.Platform/$(flatpak --default-arch)/1
printf '%s\n' '[Runtime]' name=org.example.Platform runtime=$platform sdk=$platform >runtime/metadata
printf '%s\n' '[Application]' name=org.example.App runtime=$platform sdk=$platform command=sh >app/metadata
flatpak build-export --runtime repo runtime 1
flatpak build-export repo app 1
flatpak --user remote-add --no-gpg-verify local repo`

// startBus runs a D-Bus daemon that stands for both buses until the test ends.
func (a *Account) startBus() {
	dir := a.Root + "/run"
	sandboxtest.WriteFile(a.t, dir+"/bus.conf", `<busconfig><type>session</type><listen>unix:path=`+dir+`/bus</listen>
		<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`)
	// The daemon turns away a user who has no account.
	sandboxtest.WriteFile(a.t, dir+"/passwd", fmt.Sprintf("user:x:%d:%d::/:/bin/sh\n", os.Getuid(), os.Getgid()))
	cmd := a.command(a.t.Context(), a.DropIn, dir, []string{
		sandboxtest.Program(a.t, "bwrap"), "--dev-bind", "/", "/", "--ro-bind", "passwd", "/etc/passwd", "--die-with-parent",
		sandboxtest.Program(a.t, "dbus-daemon"), "--config-file=bus.conf", "--nofork", "--print-address",
	})
	out, err := cmd.StdoutPipe()
	a.check(err)
	a.check(cmd.Start())
	a.t.Cleanup(func() { _ = cmd.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	a.check(err)
	address, _, _ = strings.Cut(address, ",")
	a.Env = append(a.Env, "XDG_RUNTIME_DIR="+dir, "DBUS_SESSION_BUS_ADDRESS="+address, "DBUS_SYSTEM_BUS_ADDRESS="+address)
}

// flatpak installs the app and runs it once, through the drop-in. Installing runs
// triggers in sandboxes, and the first run has one more for ldconfig.
func (a *Account) flatpak() func(options ...string) Caller {
	flatpak := sandboxtest.Program(a.t, "flatpak")
	a.startBus()
	a.Env = append(a.Env, "XDG_DATA_DIRS="+a.Home+"/.local/share/flatpak/exports/share")
	a.Must(a.Run(a.Root, "sh", "-c", buildFlatpak))
	with := func(options ...string) Caller {
		return func(script string) []string {
			return append(append([]string{flatpak, "run", "--user"}, options...), flatpakApp, "-c", script)
		}
	}
	for _, argv := range [][]string{{flatpak, "--user", "install", "--noninteractive", "local", flatpakApp}, with()("true")} {
		r, _ := a.throughDropIn(a.Home, argv...)
		a.Must(r)
	}
	return with
}

func TestInteropFlatpakPassesThrough(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		with := a.flatpak()
		a.passesThrough(a.Home, with())
		a.passesThrough(a.Home, with("--die-with-parent", "--filesystem=host", "--share=network", "--device=all"))
		_, receipts := a.sameAsBare(a.Home, with()("cat /.flatpak-info >/dev/null")...)
		if app := receipts[len(receipts)-1]; len(receipts) != 2 || len(app.Sandbox.Seccomp) != 1 {
			t.Errorf("want the D-Bus proxy and then the app with its filter, got %v", Paths(receipts))
		}
	})
}

func TestInteropFlatpakKeepsState(t *testing.T) {
	WithAccount(t, func(_ *testing.T, a *Account) {
		with := a.flatpak()
		a.cannotReadKey(a.Home, with("--filesystem=home:ro"))
		a.keepsState(a.Home, with("--filesystem=home"))
	})
}

func TestInteropFlatpakLearnedRules(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		argv := a.flatpak()()("true")
		file := a.learn(a.During(func() {
			for range 3 {
				a.Must(a.Run(a.Home, argv...))
			}
		}))
		// The docs ask for these edits: learn never widens a whole name, nor one that
		// reads like a word.
		learned, err := os.ReadFile(file)
		a.check(err)
		sandboxtest.WriteFile(t, file, regexp.MustCompile(`(/\.flatpak/)\d+|(-bus-proxy-)\w+`).ReplaceAllString(string(learned), "$1$2*"))
		a.accepts(a.Home, argv)
	})
}

// Flatpak finds a running app by what bwrap wrote to its --info-fd.
func TestInteropFlatpakKill(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		script := `"$@" | { read started; flatpak ps --columns=application | uniq; flatpak kill ` + flatpakApp + `; cat; }`
		argv := append([]string{"sh", "-c", script, "sh"}, a.flatpak()()("echo started; exec sleep 600")...)
		r, receipts := a.sameAsBare(a.Home, argv...)
		if outcome := receipts[len(receipts)-1].Outcome; r.Stdout != flatpakApp+"\n" || outcome.ExitCode == nil || *outcome.ExitCode != 137 {
			t.Errorf("got %+v, and the receipt says %s", r, outcome)
		}
	})
}

func TestInteropFlatpakDoctorAndRefusal(t *testing.T) {
	WithAccount(t, func(t *testing.T, a *Account) {
		with := a.flatpak()
		a.doctorSays(a.Home, with()("true"), 0, "2 receipts appeared")
		byVariable := append([]string{"env", "PATH=/usr/bin:/bin", "FLATPAK_BWRAP=" + a.DropIn + "/bwrap"}, with()("true")...)
		a.doctorSays(a.Home, byVariable, 0, "2 receipts appeared")
		a.breakConfig()
		if r := a.Run(a.Home, with()("echo ran")...); r.Status != 1 || r.Stdout != "" || !strings.Contains(r.Stderr, refusal) {
			t.Errorf("flatpak run after a refusal: %+v", r)
		}
		r := a.Run(a.Home, "flatpak", "--user", "install", "--noninteractive", "--reinstall", "local", flatpakApp)
		if r.Status != 0 || !strings.Contains(r.Stderr, refusal) {
			t.Errorf("flatpak install no longer goes on without its triggers: %+v", r)
		}
	})
}
