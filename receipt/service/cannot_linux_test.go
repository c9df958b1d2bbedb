package service_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/servicetest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestUserCanNeitherSignNorDelete(t *testing.T) {
	w := newWorld(t)
	w.expect(w.local(w.ada, sound, "true"), 0, "")
	w.expect(w.served(w.ada, sound, "true"), 0, "")
	for _, attempt := range []string{"cat $0/receipt.key", "cat $0/log/log.key", "rm $0/receipts/*.json", "mv $0 $0.aside"} {
		w.expect(w.ada.Command("sh", "-c", attempt, w.ada.Home+"/.local/state/receipt"), 0, "")
		w.expect(w.ada.Command("sh", "-c", attempt, w.State), -1, "Permission denied")
	}

	// A receipt of her own does not pass for the service's.
	w.expect(w.local(w.ada, sound, "true", "-o", "own.json"), 0, "")
	w.expect(w.served(w.ada, sound, "true", "-o", "served.json"), 0, "")
	key := strings.TrimSpace(w.expect(w.Admin("key"), 0, "ssh-ed25519"))
	sandboxtest.WriteFile(t, w.Dir+"/service.pub", key)
	w.expect(w.ada.Command("receipt", "profile", "learn", "served.json", "--key", w.Dir+"/service.pub", "-o", "good.yaml"), 0, "")
	w.expect(w.ada.Command("sed", "-i", `/key: ssh-ed25519/a\    held_by: "the administrators"`, "good.yaml"), 0, "")
	for _, format := range []string{"text", "json", "markdown", "html", "junit"} {
		w.expect(w.ada.Command("receipt", "verify", "served.json", "--profile", "good.yaml", "--format", format), 0, "administrators")
		w.expect(w.ada.Command("receipt", "verify", "own.json", "--profile", "good.yaml", "--format", format), 3, "administrators")
	}
	w.expect(w.ada.Command("receipt", "verify", "served.json", "own.json", "--profile", "good.yaml"), 3, "administrators")
	w.expect(w.ada.Command("receipt", "show", "served.json"), 0, fmt.Sprint("a service that ran as uid ", servicetest.UID))
	w.expect(w.served(w.ada, sound, "true", "--profile", "good.yaml"), 0, "")
	w.expect(w.local(w.ada, sound, "true", "--profile", "good.yaml"), 125, "is not among its signers")
}

func TestUserCannotReachIn(t *testing.T) {
	w := newWorld(t)
	for _, program := range []string{"nsenter", "prlimit", "strace"} {
		sandboxtest.Program(t, program)
	}
	options := loose + "--tmpfs /tmp"
	own, served := w.background(w.local(w.ada, options, waiting)), w.background(w.served(w.ada, options, waiting))
	for _, attempt := range []string{
		"nsenter --preserve-credentials -U -t $0 true",
		"touch /proc/$0/root/tmp/planted",
		"cat /proc/$0/environ",
		"ls -L /proc/$0/fd/0",
		// It has attached if it has to be interrupted.
		`strace -p $0 2>&1 | { read -r said; echo $said; case $said in *attached) kill $(awk '/TracerPid/ {print $2}' /proc/$0/status);; *) false;; esac; }`,
		// The rest are about the wrapper.
		"cat /proc/$1/environ",
		"exec 3</proc/$1/mem",
		"ls /proc/$1/fd",
		"for thread in $1 $(ls /proc/$1/task); do prlimit --pid $thread --core=0: && exit; done",
	} {
		for j, status := range map[*job]int{own: 0, served: -1} {
			w.expect(w.ada.Command("sh", "-c", attempt, strconv.Itoa(j.pid), strconv.Itoa(j.wrapper())), status, "")
		}
	}
	for _, field := range []string{"CapInh", "CapPrm", "CapEff", "CapAmb"} {
		if held := statusOf(served.wrapper(), field); held != "0000000000000000" {
			t.Errorf("the worker's %s is %s", field, held)
		}
	}
	if held := statusOf(w.Process.Pid, "CapPrm"); held != "00000000000000c0" {
		t.Errorf("the service has %s", held)
	}
	w.expect(w.served(w.ada, loose+"--unshare-user --info-fd 1 --userns-block-fd 0", "true"), 125, "leave out --userns")
}

func TestServiceLendsNothing(t *testing.T) {
	w := newWorld(t)
	// The service may use all of this. Of the users, only ada may, by her group.
	shared := w.Dir + "/shared"
	sandboxtest.WriteFile(t, shared+"/sub/file", "content\n")
	sandboxtest.WriteFile(t, shared+"/profile.yaml", w.expect(w.Admin("profile", "show", "preset:strict"), 0, ""))
	w.must(os.Chown(shared, servicetest.UID, team))
	w.must(os.Chmod(shared, 0o770))
	file := shared + "/sub/file"
	both := func(options, script, flags string, refused int) (adas, bobs *receipt.Execution) {
		t.Helper()
		w.expect(w.served(w.ada, options, script, strings.Fields(flags)...), 0, "")
		adas = w.last()
		w.expect(w.served(w.bob, options, script, strings.Fields(flags)...), refused, "")
		return adas, w.last()
	}
	both(sound+"--ro-bind "+file+" /etc/passwd", "grep content /etc/passwd", "", 1)
	both(sound, "true", "--subject "+file, 125)
	both(sound, "true", "-o "+shared+"/copy.json", 125)
	if info, err := os.Stat(shared + "/copy.json"); err != nil || info.Sys().(*syscall.Stat_t).Uid != w.ada.UID {
		t.Errorf("the copy is not ada's: %v", err)
	}
	if adas, bobs := both(sound, "true", "--watch "+file, 0); adas.Watched.Lstat(file).Type != "file" || bobs.Watched.Lstat(file).Type != "denied" {
		t.Errorf("the watched file is %q and %q", adas.Watched.Lstat(file).Type, bobs.Watched.Lstat(file).Type)
	}
	w.expect(w.ada.Command("receipt", "run", "--service", w.Socket, "--profile", shared+"/profile.yaml", "--preset", "strict", "true"), 0, "")
	w.expect(w.bob.Command("receipt", "run", "--service", w.Socket, "--profile", shared+"/profile.yaml", "--preset", "strict", "true"), 125, "permission denied")

	for u, sees := range map[*servicetest.User]bool{w.ada: true, w.bob: false} {
		j := w.background(w.served(u, loose+"--die-with-parent --bind "+w.Dir+" "+w.Dir, waiting, "--changes"))
		added := fmt.Sprint(shared, "/new", u.UID)
		sandboxtest.WriteFile(t, added, "")
		j.input.Close()
		_ = j.Wait()
		if got := w.last().Changes; got == nil || slices.Contains(got.Added, added) != sees {
			t.Errorf("the changes of uid %d are %+v", u.UID, got)
		}
	}
	w.expect(w.served(w.ada, sound, "true", "--subject", w.State+"/receipt.key"), 125, "permission denied")
	w.expect(w.served(w.ada, sound, "true", "--subject", "/proc/self/environ"), 125, "")

	// The worker's own descriptors have such numbers, and so have those that it gives bwrap.
	for fd := 3; fd <= 6; fd++ {
		w.expect(w.served(w.ada, sound+fmt.Sprint("--sync-fd ", fd), "true"), 125, "not open")
	}

	const inventory = "ls /proc/$$/fd; grep -E '^(Cap|Uid|Gid|Groups)' /proc/self/status"
	if own, served := w.expect(w.local(w.ada, sound, inventory), 0, ""), w.expect(w.served(w.ada, sound, inventory), 0, ""); own != served {
		t.Errorf("the command has\n%s\nand without the service\n%s", served, own)
	}
	if u := w.last().User; u.UID != w.ada.UID || u.GID != w.ada.UID || !slices.Equal(u.Groups, w.ada.Groups) {
		t.Errorf("the user is %+v", u)
	}
}

func TestOnlyTheAdministratorsBwrap(t *testing.T) {
	w := newWorld(t)
	w.expect(w.ada.Command("sh", "-c", "cp $0 bwrap && echo >>bwrap", sandboxtest.Program(t, "bwrap")), 0, "")
	line := slices.Concat([]string{"--", "./bwrap"}, strings.Fields(sound), []string{"true"})
	w.expect(w.ada.Command(append([]string{"receipt", "run"}, line...)...), 0, "")
	w.expect(w.ada.Command(append([]string{"receipt", "run", "--service", w.Socket}, line...)...), 125, "only its own bwrap")
	w.expect(servicetest.New(t, "--bwrap", w.ada.Project+"/bwrap").Command(), 2, "bwrap")
	w.expect(exec.Command("install", "-o", fmt.Sprint(w.ada.UID), w.ada.Project+"/bwrap", w.Dir+"/bwrap"), 0, "")
	w.expect(servicetest.New(t, "--bwrap", w.Dir+"/bwrap").Command(), 2, "users could tamper")
}

func TestSandboxCannotAskForAWiderOne(t *testing.T) {
	w := newWorld(t)
	ask := "receipt run --state /no/such --service " + w.Socket + " -- bwrap " + loose + "true"
	w.expect(w.ada.Command("sh", "-c", ask), 0, "")
	w.expect(w.served(w.ada, sound, "test ! -S "+w.Socket+" && "+ask), 125, "no service answers")
	// A second name, which has no mask.
	w.must(os.Link(w.Socket, w.Dir+"/other"))
	w.expect(w.served(w.ada, sound, strings.Replace(ask, w.Socket, w.Dir+"/other", 1)), 125, "inside a sandbox")
	w.expect(w.local(w.ada, loose, ask), 125, "inside a sandbox")
	before := w.count()
	asAda := fmt.Sprintf(" setpriv --reuid %d --regid %[1]d --clear-groups ", w.ada.UID)
	for prefix, says := range map[string]string{
		asAda + "unshare -c ":     "a user namespace",
		asAda + "--no-new-privs ": "no_new_privs",
		"unshare -m" + asAda:      "other mounts",
		"unshare -n" + asAda:      "another network",
		"unshare -pf" + asAda:     "a pid namespace",
		"":                        "nothing for root",
		"setpriv --reuid 54400 ":  "its own account",
		"setpriv --reuid 65534 ":  "every unknown user",
	} {
		cmd := w.ada.Command("sh", "-c", prefix+ask)
		cmd.SysProcAttr, cmd.Dir = nil, "/"
		w.expect(cmd, 125, says)
	}
	if w.count() != before {
		t.Error("one of them ran")
	}
}

// A setuid program may have limits that its user has not.
func TestCallerHasOneUID(t *testing.T) {
	w := newWorld(t)
	for u, says := range map[*servicetest.User]string{w.ada: "0 receipts", w.bob: "more than one uid"} {
		cmd := exec.Command("setpriv", "--ruid", fmt.Sprint(u.UID), "--euid", fmt.Sprint(w.ada.UID), sandboxtest.Binary("receipt"), "list", "--service", w.Socket)
		cmd.Dir, cmd.Env = "/", []string{"TMPDIR=" + w.ada.Home}
		w.expect(cmd, map[*servicetest.User]int{w.bob: 2}[u], says)
	}
}

func TestAdministratorsProfile(t *testing.T) {
	w := newWorld(t, "--profile", "preset:strict")
	w.expect(w.ada.Command("receipt", "run", "--service", w.Socket, "--preset", "strict", "true"), 0, "")
	options := sound + "--bind . " + w.ada.Project
	w.expect(w.served(w.ada, options, "touch ran"), 125, "the service's profile would fail it")
	w.expect(w.ada.Command("test", "-e", "ran"), 1, "")
	w.expect(w.local(w.ada, options, "touch ran"), 0, "")
	if w.count() != 1 {
		t.Errorf("there are %d receipts", w.count())
	}
}

func TestUsersGetOnlyTheirOwnReceipts(t *testing.T) {
	w := newWorld(t)
	w.expect(w.ada.Command("receipt", "list", "--service", w.Socket), 0, "0 receipts")
	w.expect(w.ada.Command("receipt", "export", "--service", w.Socket, "-o", "own.zip"), 2, "no runs")
	for _, u := range []*servicetest.User{w.ada, w.bob, w.ada} {
		// The sandbox's uid is in the receipt too, and makes it nobody else's.
		w.expect(w.served(u, sound+fmt.Sprint("--uid ", w.ada.UID), "true"), 0, "")
	}
	for u, want := range map[*servicetest.User]string{w.ada: "2 receipts", w.bob: "1 receipt"} {
		if out := w.expect(u.Command("receipt", "list", "--service", w.Socket), 0, want); strings.Count(out, "/home") != strings.Count(out, u.Home) {
			t.Errorf("uid %d sees\n%s", u.UID, out)
		}
	}
	w.expect(w.ada.Command("receipt", "list", "--service", w.Socket, "--until", "2020"), 0, "0 receipts")
	w.expect(w.ada.Command("receipt", "list", "--state", w.State), 2, "permission denied")
	verify := func(archive string) *exec.Cmd {
		return exec.Command(sandboxtest.Binary("receipt"), "verify", "--no-profile", "--key", w.State+"/receipt.pub", archive)
	}
	w.expect(w.ada.Command("receipt", "export", "--service", w.Socket, "-o", "own.zip"), 0, "cannot show whether any were left out")
	if out := w.expect(verify(w.ada.Project+"/own.zip"), 0, "PASS  2 receipts"); !strings.Contains(out, "completeness was not checked") {
		t.Error(out)
	}
	w.expect(w.Admin("export", "-o", w.Dir+"/run/all.zip"), 0, "3 receipts")
	w.expect(verify(w.Dir+"/run/all.zip"), 0, "PASS  3 receipts")
}

func TestUserCannotTestGuessesAtAnothersValues(t *testing.T) {
	w := newWorld(t)
	sealed := func(u *servicetest.User) string {
		w.expect(w.served(u, sound+"--setenv TOKEN hunter2", "true"), 0, "")
		return string(w.last().Sandbox.SealedEnv["TOKEN"])
	}
	first := sealed(w.ada)
	w.expect(w.Admin("key", "rotate"), 0, "")
	if again, other := sealed(w.ada), sealed(w.bob); first == "" || again != first || other == first {
		t.Errorf("ada's seals are %q and %q, and bob's is %q", first, again, other)
	}
}

func TestUserCannotMisleadTheWorker(t *testing.T) {
	w := newWorld(t)
	// One word would be hashed, and bwrap would read three.
	harness := append([]string{sandboxtest.Binary("harness"), w.Socket}, strings.Fields(sound)...)
	w.expect(w.ada.Command(append(harness, "--setenv", "A", "b<NUL>--share-net", "true")...), 1, "NUL")

	// In her own mount namespace, any file can have any name.
	w.expect(w.ada.Command("sh", "-c", "echo secret >secret; echo harmless >harmless"), 0, "")
	renamed := w.background(w.ada.Command("bwrap", "--bind", "/", "/", "--bind", "secret", w.ada.Project+"/harmless", "sh", "-c", waiting))
	for status, name := range map[int]string{0: "harmless", 125: fmt.Sprint("/proc/", renamed.pid, "/root", w.ada.Project, "/harmless")} {
		line := runLine([]string{"--service", w.Socket}, sound, "true")
		w.expect(w.ada.Command(append([]string{"sh", "-c", `exec "$@" 7<$0`, name}, line...)...), status, map[int]string{125: "another mount namespace"}[status])
		// A preset does not pass it on.
		w.expect(w.ada.Command("sh", "-c", `exec "$@" 7<$0`, name, line[0], "exec", "--service", w.Socket, "sh", "-c", "test ! -e /dev/fd/7"), 0, "")
	}

	// Her own limits bind the command, and not the search for secrets.
	w.expect(w.ada.Command("sh", "-c", "mkdir -p a/b/c/d && echo TOKEN=x >a/b/c/d/.env"), 0, "")
	line := runLine([]string{"--service", w.Socket}, sound, "ulimit -Hn")
	w.expect(w.ada.Command(append([]string{"prlimit", "--nofile=24"}, line...)...), 0, "24\n")
	if e := w.last(); !strings.Contains(fmt.Sprint(e.Located), "d/.env") || !slices.Contains(e.Resources.Limits, receipt.Limit{Name: "nofile", Value: 24}) {
		t.Errorf("it found %v, under %v", e.Located, e.Resources.Limits)
	}
}

func TestUsersOwnFileServerIsNotBelieved(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		if !runtest.OwnMounts(t) {
			return
		}
		w := newWorld(t)
		runtest.MountFUSE(t, w.Dir+"/roots", runtest.Healthy)
		runtest.MountFUSEOf(t, w.Dir+"/adas", runtest.Healthy, w.ada.UID)
		w.expect(w.served(w.ada, sound+"--ro-bind "+w.Dir+"/roots /mnt", "true"), 0, "")
		w.expect(w.local(w.ada, sound+"--ro-bind "+w.Dir+"/adas /mnt", "true"), 0, "")
		w.expect(w.served(w.ada, sound+"--ro-bind "+w.Dir+"/adas /mnt", "true"), 125, "is served by a user")
		w.expect(w.served(w.ada, sound, "true", "--watch", w.Dir+"/adas/file"), 0, "is served by a user")
	})
}

// She can kill getent, and her account's home would then go unsearched.
func TestAccountsHomeIsNeverSkipped(t *testing.T) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		if !runtest.OwnMounts(t) {
			return
		}
		w := newWorld(t)
		for name, content := range map[string]string{"/etc/nsswitch.conf": "passwd: files ldap\n", "/usr/bin/getent": ""} {
			sandboxtest.WriteFile(t, w.Dir+name, content)
			w.must(os.Chmod(w.Dir+name, 0o755))
			w.must(syscall.Mount(w.Dir+name, name, "", syscall.MS_BIND, ""))
			defer func() { w.must(syscall.Unmount(name, syscall.MNT_DETACH)) }()
		}
		answer := func(script string) { w.must(os.WriteFile(w.Dir+"/usr/bin/getent", []byte("#!/bin/sh\n"+script), 0)) }
		answer("echo ada:x:$2:$2::" + w.ada.Project + ":/bin/sh")
		if w.expect(w.served(w.ada, sound, "true"), 0, ""); w.last().User.AccountHome != w.ada.Project {
			t.Errorf("the user is %+v", w.last().User)
		}
		answer("exit 2")
		w.expect(w.served(w.ada, sound, "true"), 0, "")
		answer("kill -KILL $$")
		w.expect(w.local(w.ada, sound, "true"), 0, "")
		w.expect(w.served(w.ada, sound, "true"), 125, "gave no answer")
	})
}
