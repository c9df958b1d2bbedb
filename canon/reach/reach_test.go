package reach_test

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

// fakeHost has the given files and the directories above them, and nothing else.
// The model meets the real kernel in verify/internal/modeltest.
type fakeHost struct {
	files  map[string]canon.File
	mounts []canon.Mount
}

func newHost(files ...canon.File) *fakeHost {
	h := &fakeHost{files: map[string]canon.File{}, mounts: []canon.Mount{
		{Point: "/", Type: "ext4", Device: "8:1", Root: "/"},
		{Point: "/dev", Type: "devtmpfs", Device: "0:5", Root: "/"},
		{Point: "/proc", Type: "proc", Device: "0:4", Root: "/"},
		{Point: "/w/vol", Type: "xfs", Device: "8:2", Root: "/"},
	}}
	files = append(files, canon.File{Path: "/dev/null", Type: canon.CharDevice}, canon.File{Path: "/dev/sda", Type: canon.BlockDevice},
		canon.File{Path: "/run/d.sock", Type: canon.Socket}, canon.File{Path: "/run/fifo", Type: canon.FIFO},
		canon.File{Path: "/w/linked", Links: 2}, canon.File{Path: "/private", Type: canon.Directory},
		canon.File{Path: "/private/x", Type: canon.Denied}, canon.File{Path: "/unseen", Type: canon.Unknown},
		canon.File{Path: "/usr/sh"}, canon.File{Path: "/proc/version"}, canon.File{Path: "/w/f"}, canon.File{Path: "/w/vol/f"},
		canon.File{Path: key})
	for _, f := range files {
		f.Type = cmp.Or(f.Type, canon.Regular)
		for h.files[f.Path] = f; f.Path != "/"; h.files[f.Path] = f {
			f = canon.File{Path: path.Dir(f.Path), Type: canon.Directory}
		}
	}
	return h
}

const (
	state = "/home/u/.local/state"
	key   = state + "/key"
)

func (h *fakeHost) MountTable() []canon.Mount { return h.mounts }

func (h *fakeHost) Lstat(p string) canon.File {
	if f, ok := h.files[p]; ok {
		return f
	}
	return canon.File{Path: p, Type: canon.Absent}
}

// input canonicalizes options. The word "root" before them makes root the caller.
func input(t testing.TB, host canon.Host, options string) reach.Input {
	t.Helper()
	options, root := strings.CutPrefix(options, "root ")
	inv, err := canon.Parse(strings.Fields(options), nil)
	if err != nil {
		t.Fatal(err)
	}
	seal, _ := canon.NewSealKey(nil)
	r, err := inv.Canonicalize(canon.Context{Root: root, Capabilities: 1<<41 - 1, Dir: "/w", Env: []string{"HOME=/home/u"}, Host: host, Seal: seal})
	if err != nil {
		t.Fatal(err)
	}
	return reach.Input{Sandbox: r.Sandbox, Host: host}
}

func TestVerdicts(t *testing.T) {
	const hidden = "--ro-bind / / --tmpfs /w "
	for _, c := range []struct{ options, path, readWrite string }{
		{"--bind /w /w --remount-ro /w", "/w/f", "yes no"},
		{"--bind /w /w --remount-ro /w", "/w/vol/f", "yes yes"},
		{"--ro-bind /w /w", "/w/vol/f", "yes no"},
		{"--ro-bind /w /w --not-a-security-boundary", "/w/vol/f", "yes unknown"},
		{"--overlay-src /w --tmp-overlay /w", "/w/f", "yes no"},
		{"--overlay-src /w --tmp-overlay /w", "/w/vol/f", "no no"},
		{"--bind /w /w --chmod 0777 /w/f --tmpfs /w", "/w/f", "no yes"},
		{"--ro-bind /run /run", "/run/fifo", "yes yes"},
		{"--bind /run /run", "/run/d.sock", "yes no"},
		{"--bind /dev /dev", "/dev/sda", "no no"},
		{"--dev-bind /dev /dev", "/dev/sda", "yes yes"},
		{hidden, "/w/linked", "unknown no"},
		{"--ro-bind /w/vol /v", "/w/linked", "no no"},
		{hidden, "/private/x", "unknown unknown"},
		{hidden, "/unseen/x", "unknown unknown"},
		{hidden + "--tmpfs /unseen/x", "/w/f", "unknown unknown"},
		{hidden, "/w/f", "no no"},
		{hidden + "--cap-add CAP_NET_RAW", "/w/f", "no no"},
		{hidden + "--cap-add CAP_SYS_ADMIN", "/w/f", "unknown unknown"},
		{"root " + hidden + "--unshare-all --proc /proc", "/w/f", "yes yes"},
		{"root --ro-bind /usr /usr --unshare-pid", "/w/f", "unknown unknown"},
		{"root --ro-bind /usr /usr --unshare-pid --unshare-user", "/w/f", "no no"},
		{"root --ro-bind /usr /usr --cap-drop ALL", "/w/f", "unknown unknown"},
		{"root " + hidden + "--cap-drop ALL --unshare-pid", "/w/f", "yes yes"},
		{"root " + hidden + "--cap-drop ALL --unshare-pid --proc /proc", "/w/f", "no no"},
		{"root " + hidden + "--cap-drop ALL --unshare-pid --proc /proc --dev-bind /dev /dev", "/w/f", "unknown unknown"},
	} {
		a := reach.New(input(t, newHost(), c.options)).Path(c.path)
		if got := fmt.Sprint(a.Read.Verdict, a.Write.Verdict); got != c.readWrite {
			t.Errorf("%s: %s is %q, want %q (%s; %s)", c.options, c.path, got, c.readWrite, a.Read.Why(), a.Write.Why())
		}
	}
}

func TestManyHostMounts(t *testing.T) {
	host := newHost(canon.File{Path: "/x/m050/f"})
	for i := range 100 {
		host.mounts = append(host.mounts, canon.Mount{Point: fmt.Sprintf("/x/m%03d", i), Device: fmt.Sprint("9:", i), Root: "/"})
	}
	host.mounts[4+50].Device, host.mounts[4+50].Root = "8:1", "/w"
	if a := reach.New(input(t, host, "--ro-bind / / --tmpfs /w")).Path("/w/f"); a.Read.Inside != "/x/m050/f" {
		t.Errorf("the second host mount is not seen: %+v", a.Read)
	}
}

func TestDescriptorsAndJoinedNamespaces(t *testing.T) {
	stdin := func(d canon.Descriptor) func(*reach.Input) {
		return func(in *reach.Input) { in.Stdio = []canon.Descriptor{d} }
	}
	file := stdin(canon.Descriptor{Kind: canon.Regular, Mode: canon.Read, Path: "/w/f"})
	for _, c := range []struct {
		options   string
		change    func(*reach.Input)
		readWrite string
	}{
		{"--unshare-pid", file, "yes no"},
		{"--unshare-pid --proc /proc", file, "yes yes"},
		{"--unshare-pid", stdin(canon.Descriptor{Kind: canon.Directory, Mode: canon.Read, Path: "/usr"}), "yes yes"},
		{"--unshare-pid", func(in *reach.Input) { in.Sandbox.PIDNS = "pid:[1]" }, "unknown unknown"},
		{"--unshare-net", func(in *reach.Input) { in.Sandbox.UserNS = "user:[1]" }, "unknown unknown"},
	} {
		in := input(t, newHost(), c.options)
		c.change(&in)
		m := reach.New(in)
		if a := m.Beneath("/w"); fmt.Sprint(a.Read.Verdict, a.Write.Verdict) != c.readWrite || m.AsMounted().Beneath("/w").Read.Verdict != reach.No {
			t.Errorf("%s with %+v: got %+v, want %s", c.options, in.Stdio, a, c.readWrite)
		}
	}
}

func TestGrants(t *testing.T) {
	for options, want := range map[string]string{
		"--ro-bind / / --dev /dev --proc /proc --bind /w /w --ro-bind /dev/null /w/f": "r[/ /w] w[/w] s[/run/d.sock] d[]",
		"--bind /w /w --remount-ro /w --bind /run/d.sock /s":                          "r[/w] w[/w/vol] s[/run/d.sock] d[]",
		"--bind /usr /x --tmpfs /x --dev-bind /dev/sda /disk":                         "r[] w[] s[] d[/dev/sda]",
		"--dev-bind /w /w":                         "r[/w] w[/w] s[] d[/w]",
		"--bind /home /home":                       "r[/home] w[/home] s[] d[]",
		"root --ro-bind /usr /usr":                 "r[/ /usr] w[/ /usr] s[/run/d.sock] d[]",
		"--bind /w /w --symlink x /w/l --tmpfs /w": "r[] w[/w/l] s[] d[]",
	} {
		host := newHost()
		in := input(t, host, options)
		in.Masks = reach.Protect(in, []string{state})
		g := reach.New(in).Grants([]canon.File{host.Lstat("/run/d.sock")})
		paths := func(grants []reach.Grant) (paths []string) {
			for _, grant := range grants {
				paths = append(paths, grant.Path)
			}
			return paths
		}
		if got := fmt.Sprintf("r%v w%v s%v d%v", paths(g.Readable), paths(g.Writable), paths(g.Sockets), paths(g.Devices)); got != want {
			t.Errorf("%s: got %s, want %s", options, got, want)
		}
	}
}

func TestWorkDir(t *testing.T) {
	for options, want := range map[string]string{
		"--ro-bind / /":                              "/w",
		"--bind /w /src --chdir /src/":               "/w",
		"--bind /w /src --chdir src/vol":             "/w/vol",
		"--bind /usr /home/u":                        "/usr",
		"--bind /w /src --symlink src /l --chdir /l": "/w",
		"--ro-bind / / --tmpfs /w":                   "",
		"--ro-bind /usr /usr":                        "",
	} {
		if got, ok := reach.New(input(t, newHost(), options)).WorkDir(); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, want %q", options, got, want)
		}
	}
}

func TestSetupWrites(t *testing.T) {
	for options, want := range map[string]bool{
		"--ro-bind / / --dev /dev --proc /proc":                      false,
		"--bind /w /w --ro-bind /dev/null /w/f --tmpfs /w/vol":       false,
		"--bind /w /src/w --dir /tmp --symlink usr/bin /bin":         false,
		"--bind /w /w --tmpfs /w/vol --dir /w/vol/d":                 false,
		"--bind /w /w --ro-bind /dev/null /w/new":                    true,
		"--bind /w /src --dir /src/vol/d":                            true,
		"--bind /w /w --symlink /etc /w/l":                           true,
		"--bind /w /w --chmod 0600 /w/f":                             true,
		"--overlay-src /usr --overlay /w/vol /private /o --dir /o/d": true,
	} {
		if got := reach.New(input(t, newHost(), options)).SetupWrites(); got != want {
			t.Errorf("%s: got %v", options, got)
		}
	}
}

func TestProtect(t *testing.T) {
	for options, want := range map[string]string{
		"--ro-bind /usr /usr":                       "",
		"--ro-bind / / --tmpfs /home":               "",
		"--ro-bind / / --bind /w /w":                "0 --tmpfs $S; 0 --remount-ro $S",
		"--bind /home /home --remount-ro /home":     "0 --tmpfs $S; 0 --remount-ro $S",
		"--bind /home/u /h":                         "0 --bind /home/u/.local /h/.local; 0 --tmpfs /h/.local/state; 0 --remount-ro /h/.local/state",
		"--bind /home/u /h --tmpfs /h/.local/state": "0 --bind /home/u/.local /h/.local",
		"--ro-bind $S/key /k":                       "0 --ro-bind /dev/null /k",
		"--ro-bind / / --bind /w $S/w":              "0 --tmpfs $S; 1 --remount-ro $S",
	} {
		in := input(t, newHost(), strings.ReplaceAll(options, "$S", state))
		in.Masks = reach.Protect(in, []string{state})
		var masks []string
		for _, mask := range in.Masks {
			masks = append(masks, fmt.Sprint(mask.After, " ", mask.Op))
		}
		if got := strings.ReplaceAll(strings.Join(masks, "; "), state, "$S"); got != want {
			t.Errorf("%s:\n got %s\nwant %s", options, got, want)
		}
		m := reach.New(in)
		if a := m.Beneath(state); a.Read.Verdict != reach.No || a.Change().Verdict != reach.No || m.Widening() != nil {
			t.Errorf("%s: still exposed, or widened: %+v", options, a)
		}
	}
}

func TestPinGivesRemountNoMeaning(t *testing.T) {
	in := input(t, newHost(), "--bind /home/u /h --remount-ro /h/.local")
	in.Masks = reach.Protect(in, []string{state})
	if a := reach.New(in).Path("/home/u/.local"); a.Write.Verdict != reach.Yes {
		t.Errorf("the masks %v change the sandbox", in.Masks)
	}
}

func TestReplaceableSymlinkStaysExposed(t *testing.T) {
	in := input(t, newHost(canon.File{Path: "/w/state", Type: canon.Link, Target: state}), "--ro-bind / / --bind /w /w")
	in.Masks = reach.Protect(in, []string{"/w/state"})
	if a := reach.New(in).Path("/w/state"); a.Read.Verdict != reach.No || a.Replace.Verdict != reach.Yes {
		t.Errorf("got %+v", a)
	}
}

func TestWidening(t *testing.T) {
	const options = "--ro-bind / / --bind /w /w --ro-bind /w/vol /w/vol --tmpfs /home --symlink /w /home/l --tmpfs /home/l/x"
	for name, mask := range map[string]canon.Mask{
		"makes writable": {After: 0, Op: canon.Op{Kind: canon.Bind, Source: "/usr", Dest: "/usr"}},
		"shows more":     {After: 3, Op: canon.Op{Kind: canon.ROBind, Source: "/home/u", Dest: "/home/u"}},
		"covers a mount": {After: 2, Op: canon.Op{Kind: canon.Bind, Source: "/w", Dest: "/w"}},
		"allows devices": {After: 1, Op: canon.Op{Kind: canon.DevBind, Source: "/w", Dest: "/w"}},
		"moves a mount":  {After: 4, Op: canon.Op{Kind: canon.Tmpfs, Dest: "/home", Perms: "0755"}},
		"is not a mask":  {After: 1, Op: canon.Op{Kind: canon.Chmod, Dest: "/w/f", Perms: "0777"}},
	} {
		in := input(t, newHost(), options)
		in.Masks = []canon.Mask{mask}
		if s := reach.New(in).Widening(); s == nil || !s.Mask {
			t.Errorf("a mask that %s passes", name)
		}
	}
}

func TestSecretName(t *testing.T) {
	secrets := strings.Fields("GH_TOKEN AWS_SECRET_ACCESS_KEY OPENAI_API_KEY PGPASSWORD npm_config__authToken CI_JOB_JWT MYSQL_PWD")
	for _, name := range append(strings.Fields("PATH PWD SSH_AUTH_SOCK KEYBOARD TOKENIZERS_PARALLELISM GIT_ASKPASS XAUTHORITY"), secrets...) {
		if reach.SecretName(name) != slices.Contains(secrets, name) {
			t.Errorf("%s: got %t", name, reach.SecretName(name))
		}
	}
}

// BenchmarkLaunch is the model's work in one run of the wrapper, less system calls.
func BenchmarkLaunch(b *testing.B) {
	for _, n := range []int{10, 1400} {
		b.Run(fmt.Sprint(n, "mounts"), func(b *testing.B) {
			options := "--ro-bind / / --dev /dev --proc /proc --unshare-all --bind /w /w"
			var files []canon.File
			for i := range n - 4 {
				files = append(files, canon.File{Path: fmt.Sprintf("/w/pkg%d/.vscode", i), Type: canon.Directory})
				options += fmt.Sprintf(" --ro-bind %s %[1]s", files[i].Path)
			}
			in := input(b, newHost(files...), options)
			for b.Loop() {
				in.Masks = nil
				reach.New(in).WorkDir()
				in.Masks = reach.Protect(in, []string{state})
				var paths []string
				for _, s := range reach.Sensitive([]string{"/home/u"}, "/w", 1000) {
					paths = append(paths, s.Path)
				}
				reach.New(in).Watch(paths...)
			}
		})
	}
}

func TestSpecListsSensitivePaths(t *testing.T) {
	spec, err := os.ReadFile("../../spec/watch-list.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range reach.Sensitive([]string{"/"}, "/", 0) {
		if name := strings.TrimPrefix(s.Path[1:], "run/user/0/"); !strings.Contains(string(spec), "`"+name+"`") {
			t.Errorf("the specification lacks %s", name)
		}
	}
}
