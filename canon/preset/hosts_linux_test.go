package preset_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func causes(w *runtest.World, name string, e *receipt.Execution) []profile.Cause {
	text, err := profile.Builtin(name)
	w.Must(err)
	p, err := profile.Load(text, nil)
	w.Must(err)
	return p.Assess(&e.Launch).Match(e).Causes
}

// sound requires that a preset starts, runs script to its end and passes its own profile.
func sound(t *testing.T, w *runtest.World, name, script string) {
	t.Helper()
	e, output := shell(w, name, preset.Config{}, "set -ex; "+script)
	if found := causes(w, name, e); *e.Outcome.ExitCode != 0 || found != nil {
		t.Errorf("%s: %s, and the profile says %+v\n%s", name, e.Outcome, found, output)
	}
}

// hides requires that each test succeeds under bare bwrap, and fails in a sound run.
func hides(t *testing.T, w *runtest.World, name string, tests ...string) {
	t.Helper()
	script := "true"
	for _, test := range tests {
		if out, err := exec.Command("bwrap", "--ro-bind", "/", "/", "sh", "-c", w.Expand(test)).CombinedOutput(); err != nil {
			t.Errorf("under bare bwrap, %s: %v\n%s", test, err, out)
		}
		script += "; if " + test + "; then exit 1; fi"
	}
	sound(t, w, name, script)
}

func mount(t *testing.T, source, dest, fstype string) {
	t.Helper()
	var flags uintptr
	if fstype == "" {
		flags = unix.MS_BIND | unix.MS_REC
	}
	if err := os.MkdirAll(dest, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mount(source, dest, fstype, flags, ""); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Unmount(dest, unix.MNT_DETACH) })
}

func symlink(w *runtest.World, target, name string) {
	w.Must(os.MkdirAll(filepath.Dir(w.Expand(name)), 0o755))
	w.Must(os.Symlink(w.Expand(target), w.Expand(name)))
}

func listen(t *testing.T, w *runtest.World, name string) {
	w.Must(os.MkdirAll(filepath.Dir(name), 0o755))
	l, err := net.Listen("unix", name)
	w.Must(err)
	t.Cleanup(func() { _ = l.Close() })
}

// onOwnRoot runs test where / is a tmpfs with this host's programs, a few files of
// /etc, and empty directories.
func onOwnRoot(t *testing.T, test func(*testing.T)) {
	sandboxtest.AsRoot(t, func(t *testing.T) {
		if !runtest.OwnMounts(t) {
			return
		}
		// All of it ends with the namespace.
		const enter = `mount -t tmpfs -o mode=755 root /run; cd /run
			mkdir -p etc run opt mnt old; mkdir -m 1777 -p tmp var/tmp; cp /etc/passwd etc
			for dir in bin sbin lib lib64 usr dev proc sys; do
				if [ -L /$dir ]; then cp -P /$dir .; elif [ -d /$dir ]; then mkdir $dir; mount --rbind /$dir $dir; fi
			done
			pivot_root . old; umount --lazy /old`
		t.Chdir("/")
		if out, err := exec.Command("sh", "-ec", enter).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		test(t)
	})
}

func TestChroot(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		for _, in := range []string{"/srv/jail", "/opt/jail", "$W/jail"} {
			t.Run(in, func(t *testing.T) {
				w := newWorld(t)
				w.Work = w.Root + "/project"
				w.Config.Dir = w.Work
				w.Write("$W/file", "")
				jail := w.Expand(in)
				mount(t, "tmpfs", "/run/user/7", "tmpfs")
				for _, name := range []string{"/run/note", "/run/user/7/note", "/tmp/note"} {
					w.Write(name, secret)
				}
				mount(t, "proc", jail+"/proc", "proc")
				for source, dest := range map[string]string{"/dev": "/dev", "/run": "/run", "/tmp": "/tmp", "/run/user/7": "/session", w.Home: "/home"} {
					mount(t, source, jail+dest, "")
				}
				for _, name := range preset.Names() {
					hides(t, w, name, "test -e "+jail+"/proc/1", "test -e "+jail+"/dev/null", "cat "+jail+"/run/note",
						"cat "+jail+"/tmp/note", "cat "+jail+"/session/note", "cat "+jail+"/home/.ssh/key")
					check(t, w, name, preset.Config{}, nil, []string{"test -s " + jail + "/home/.bashrc && echo >> " + jail + "/home/.bashrc"})
				}
			})
		}
	})
}

func TestStoresOfTheSystem(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		w := newWorld(t)
		var tests []string
		for _, name := range []string{"/etc/rancher/k3s/k3s.yaml", "/etc/gitlab-runner/config.toml", "/etc/apt/auth.conf.d/work.conf"} {
			w.Write(name, secret)
			tests = append(tests, "cat "+name)
		}
		for _, name := range preset.Names() {
			hides(t, w, name, tests...)
		}
	})
}

func TestClosedDirectory(t *testing.T) {
	t.Run("user", func(t *testing.T) {
		sandboxtest.AsUser(t, func(t *testing.T) {
			w := newWorld(t)
			w.Write("$H/.docker/config.json", secret)
			w.Must(os.Chmod(w.Home+"/.docker", 0))
			w.Must(os.Chmod(w.Home+"/.config", 0))
			for _, name := range preset.Names() {
				sound(t, w, name, "true")
			}
			words, err := options(w, preset.Agent, preset.Config{})
			w.Must(err)
			i := slices.Index(words, w.Home+"/.docker")
			for what, other := range map[string][]string{
				"no mask":          slices.Concat(words[:i-1], words[i+1:]),
				"another way in":   slices.Concat(words, w.Words("--ro-bind $H/.docker /tmp/docker")),
				"a mask that ends": slices.Concat(words, w.Words("--ro-bind $H/.docker $H/.docker")),
			} {
				if e, _ := w.Shell(other, "true"); causes(w, preset.Agent, e) == nil {
					t.Errorf("it passes with %s", what)
				}
			}
			e, _ := w.Shell(words, "true")
			if e.Edition = reach.Edition1; causes(w, preset.Agent, e) == nil {
				t.Error("a receipt of edition 1 gets a new verdict")
			}
		})
	})
}

func TestDaemonsOutsideRun(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		w := newWorld(t)
		const incus, lxd = "/var/lib/incus/unix.socket", "/var/snap/lxd/common/lxd/unix.socket"
		listen(t, w, incus)
		listen(t, w, lxd)
		hides(t, w, preset.Agent, "test -S "+incus, "test -S "+lxd)
	})
}

func TestSystemInAStore(t *testing.T) {
	for store, daemon := range map[string]string{"nix": "/nix/var/nix", "gnu": "/var/guix"} {
		t.Run(store, func(t *testing.T) {
			onOwnRoot(t, func(t *testing.T) {
				w, store := newWorld(t), "/"+store+"/store"
				for _, name := range []string{"system", "user", "own"} {
					w.Write(store+"/"+name+"/bin/from-"+name, "#!/bin/sh\n")
					w.Must(os.Chmod(store+"/"+name+"/bin/from-"+name, 0o755))
				}
				for name, target := range map[string]string{
					"/run/current-system": store + "/top", store + "/top/sw": store + "/system",
					"/etc/static": store + "/etc", "/etc/profiles/per-user/ada": "/etc/static/ada", store + "/etc/ada": store + "/user",
					"$H/.nix-profile": daemon + "/profiles/ada", daemon + "/profiles/ada": "ada-1-link", daemon + "/profiles/ada-1-link": store + "/own",
				} {
					symlink(w, target, name)
				}
				for _, name := range []string{"/run/secrets/token", "/run/keys/key", "/run/wrappers/bin/sudo"} {
					w.Write(name, secret)
				}
				listen(t, w, daemon+"/daemon-socket/socket")
				w.Config.Env[1] = w.Expand("PATH=/run/wrappers/bin:/run/secrets:$H/.nix-profile/bin:/etc/profiles/per-user/ada/bin:/run/current-system/sw/bin:/usr/bin")
				for _, name := range preset.Names() {
					sound(t, w, name, "from-system; from-user; from-own")
					hides(t, w, name, "cat /run/secrets/token", "cat /run/keys/key", "test -S "+daemon+"/daemon-socket/socket", "cat $H/.ssh/key")
				}
			})
		})
	}
}

// Where the system has programs of its own, strict shows more only when asked.
func TestPackagesBesideTheSystem(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		w := newWorld(t)
		tools := map[string]string{"/nix/store": "/nix/store/own/bin/from-nix", "/home/linuxbrew/.linuxbrew": "/var/home/linuxbrew/.linuxbrew/bin/from-brew"}
		for _, tool := range tools {
			w.Write(tool, "#!/bin/sh\n")
			w.Must(os.Chmod(tool, 0o755))
		}
		symlink(w, "var/home", "/home")
		symlink(w, "/nix/store/own", "$H/.nix-profile")
		plain, err := options(w, preset.Strict, preset.Config{})
		w.Must(err)
		w.Config.Env[1] += w.Expand(":$H/.nix-profile/bin:/home/linuxbrew/.linuxbrew/bin")
		if got, err := options(w, preset.Strict, preset.Config{}); err != nil || !slices.Equal(got, plain) {
			t.Errorf("got %q, %v\nwant %q", got, err, plain)
		}
		sound(t, w, preset.Agent, "from-nix; from-brew")
		for dir, tool := range tools {
			check(t, w, preset.Strict, preset.Config{ReadOnly: []string{dir}}, []string{filepath.Base(tool)}, nil)
		}
	})
}

func TestHomes(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		w := runtest.New(t)
		symlink(w, "var/home", "/home")
		w.Must(os.MkdirAll("/var/home/empty", 0o755))
		for _, name := range preset.Names() {
			for _, home := range []string{"/home/empty", "/home/missing", "/nonexistent"} {
				w.Config.Env[0], w.Config.Dir = "HOME="+home, w.Work
				sound(t, w, name, "touch x")
			}
			for _, home := range []string{"/home/ada", "/home/Ada King"} {
				w.Write(home+"/.ssh/key", secret)
				w.Write(home+"/my project/.env", secret)
				w.Config.Env[0], w.Config.Dir = "HOME="+home, home+"/my project"
				sound(t, w, name, "touch x")
				hides(t, w, name, "cat '"+home+"/.ssh/key'", "cat '/var"+home+"/.ssh/key'", "grep . '/var"+home+"/my project/.env'")
			}
		}
	})
}

func TestWSL(t *testing.T) {
	onOwnRoot(t, func(t *testing.T) {
		w := newWorld(t)
		for _, dir := range []string{"/mnt/c", "/mnt/wsl", "/mnt/wslg"} {
			mount(t, "tmpfs", dir, "tmpfs")
		}
		const windows = "/mnt/c/Users/Ada King"
		var leaks []string
		for _, name := range []string{
			windows + "/.ssh/id", windows + "/.aws/credentials", windows + "/.git-credentials", windows + "/AppData/Roaming/GitHub CLI/hosts.yml",
			"/d/Users/by-path/.ssh/id", "/e/Users/by-variable/.ssh/id", "/f/Users/by-link/.ssh/id", "/f/Users/by-link/.aws/credentials",
		} {
			w.Write(name, secret)
			leaks = append(leaks, "grep . '"+name+"'")
		}
		for _, name := range []string{"/run/WSL/1_interop", "/mnt/wslg/.X11-unix/X0", "/mnt/wsl/docker-desktop/docker.sock"} {
			listen(t, w, name)
			leaks = append(leaks, "test -S "+name)
		}
		w.Write("/mnt/wsl/resolv.conf", "nameserver 127.0.0.1\n")
		w.Write(windows+"/project/file", "")
		symlink(w, "/mnt/wsl/resolv.conf", "/etc/resolv.conf")
		symlink(w, "/f/Users/by-link/.aws", "$H/.aws")
		w.Config.Env[1] += ":/d/Users/by-path/AppData/Local/Microsoft/WindowsApps"
		w.Config.Env = append(w.Config.Env, "USERPROFILE=/e/Users/by-variable")
		for _, w.Config.Dir = range []string{w.Work, windows + "/project"} {
			for _, name := range preset.Names() {
				hides(t, w, name, leaks...)
			}
			sound(t, w, preset.Agent, "touch x; grep nameserver /etc/resolv.conf")
		}
		if _, err := options(w, preset.Agent, preset.Config{Workspace: windows}); err == nil || !strings.Contains(err.Error(), "a Windows home") {
			t.Errorf("the Windows home as a workspace: %v", err)
		}
	})
}
