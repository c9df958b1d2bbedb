package profile_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// An untidy host has stores that are full and stores that are empty, and a project
// with secrets at several depths.
type untidy struct {
	*runtest.World
	t *testing.T
}

// newUntidy makes the home and the project in the given directories, or where they
// usually are.
func newUntidy(t *testing.T, homeIn, projectIn string) untidy {
	w := untidy{runtest.New(t), t}
	if homeIn != "" {
		w.Home = w.tempDir(homeIn)
		w.Work, w.Config.Env[0] = w.Home+"/project", "HOME="+w.Home
	}
	if projectIn != "" {
		w.Work = w.tempDir(projectIn) + "/project"
	}
	w.Config.Dir = w.Work
	for _, name := range w.Words(`$H/.ssh/id_ed25519 $H/.ssh/known_hosts $H/.npmrc $H/.config/gh/hosts.yml $H/.bashrc $H/notes/diary
		$H/notes/shared/list $H/.cache/go/entry $W/.env $W/api/.env $W/api/main.go $W/deploy/keys/prod $W/deploy/keys/public/ca
		$W/vendor/lib/code $W/vendor/cache/entry $W/.vscode/settings.json $T/data/table $T/standin/file $T/blank`) {
		w.Write(name, "original\n")
	}
	for _, dir := range w.Words("$H/.aws $H/vault $W/private $T/empty") {
		w.Must(os.MkdirAll(dir, 0o755))
	}
	w.Write("$H/.netrc", "")
	return w
}

func (w untidy) tempDir(parent string) string {
	dir, err := os.MkdirTemp(parent, "untidy")
	w.Must(err)
	w.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// fill puts content in all that was empty.
func (w untidy) fill() {
	for _, name := range w.Words("$H/.aws/credentials $H/vault/key $W/private/key $H/.netrc $H/later/key $W/later/key") {
		w.Write(name, "original\n")
	}
}

func (w untidy) listen(name string) string {
	name = w.Expand(name)
	w.Must(os.MkdirAll(filepath.Dir(name), 0o755))
	l, err := net.Listen("unix", name)
	w.Must(err)
	w.t.Cleanup(func() { _ = l.Close() })
	return name
}

// paths returns every scratch path, a name that is absent in each directory, and
// what sandboxes cover of the system.
func (w untidy) paths() []string {
	paths := []string{"/", "/dev", "/dev/shm", "/proc", "/run", "/tmp", "/var/tmp", "/etc/shadow", "/etc/ssl/private", w.Work + "/.idea", w.Work + "/api/.claude"}
	for _, root := range []string{w.Root, w.Home, filepath.Dir(w.Work)} {
		w.Must(filepath.WalkDir(root, func(p string, d fs.DirEntry, err error) error {
			if paths = append(paths, p); err == nil && d.IsDir() {
				if paths = append(paths, p+"/absent"); d.Name() == "objects" || d.Name() == "hooks" {
					return fs.SkipDir
				}
			}
			return err
		}))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// run returns the receipt that options would get, without starting them.
func (w untidy) run(options []string) *receipt.Execution {
	e := &receipt.Execution{Launch: *w.Launch(options), Outcome: receipt.Outcome{Kind: receipt.Exited}}
	if e.Comparison != nil {
		e.Changes = &receipt.Changes{Complete: true, GitSearched: true}
	}
	e.Limits = map[receipt.LimitName]receipt.AppliedLimit{}
	for name, value := range w.Config.Limits {
		e.Limits[name] = receipt.AppliedLimit{Value: value, By: receipt.ByCgroup}
	}
	return e
}

// causes judges options as `run --profile` would record them, so that no rule
// fails merely for want of a fact.
func (w untidy) causes(p *profile.Profile, options []string) []profile.Cause {
	w.Config.WatchFor = p.Watch
	defer func() { w.Config.WatchFor = nil }()
	return judge(p, w.run(options))
}

func judge(p *profile.Profile, e *receipt.Execution) []profile.Cause {
	return p.Assess(&e.Launch).Match(e).Causes
}

func (w untidy) load(text []byte, err error) *profile.Profile {
	w.t.Helper()
	w.Must(err)
	p, err := profile.Load(text, nil)
	w.Must(err)
	return p
}

func (w untidy) learn(runs ...*receipt.Execution) (*profile.Profile, string) {
	w.t.Helper()
	text := learnText(w.t, profile.LearnOptions{Rules: true}, runs...)
	return w.load([]byte(text), nil), text
}

// powers returns all that options let a command do, knowing nothing of rules.
// To move a file that it can write is no further power.
func (w untidy) powers(options, paths []string) map[string]bool {
	w.Config.Watch = paths
	defer func() { w.Config.Watch = nil }()
	l := w.Launch(options)
	m, s, powers := l.Reach(), l.Sandbox, map[string]bool{}
	for _, p := range paths {
		a := m.Path(p)
		powers["read "+p] = a.Read.Verdict == reach.Yes
		powers["write "+p] = a.Write.Verdict == reach.Yes || a.Create.Verdict == reach.Yes
		powers["change or move "+p] = a.File.Type == canon.Regular && a.Change().Verdict == reach.Yes
	}
	for name, sharing := range s.Namespaces.All {
		powers["share "+name] = sharing == canon.Shared && (name != "user" || s.Caller == canon.Root)
	}
	for _, flag := range []canon.Flag{canon.NewSession, canon.DieWithParent, canon.DisableUserns} {
		powers["lack "+string(flag)] = !slices.Contains(s.Flags, flag)
	}
	for _, name := range s.EnvNames() {
		powers["get "+name] = true
	}
	powers["keep capabilities"] = len(s.Capabilities) > 0
	powers["write sysctls"] = s.Caller == canon.Root && m.Sysctls().Verdict == reach.Yes
	return powers
}

// takeEachAway requires that p passes options less any one only if that gives no
// new power. It returns how many gave one.
func (w untidy) takeEachAway(p *profile.Profile, options []string) (wider int) {
	w.t.Helper()
	if causes := w.causes(p, options); len(causes) > 0 {
		w.t.Errorf("%s: %s", strings.Join(options, " "), causes[0].Text)
		return 0
	}
	paths := w.paths()
	before := w.powers(options, paths)
	for from, to := 0, 1; from < len(options); from, to = to, to+1 {
		for to < len(options) && !strings.HasPrefix(options[to], "--") {
			to++
		}
		less := slices.Concat(options[:from], options[to:])
		if from >= 2 && options[from-2] == "--perms" {
			less = slices.Concat(options[:from-2], options[to:])
		}
		if _, err := canon.Parse(less, nil); err != nil {
			continue // bwrap would refuse it
		}
		if options[from] == "--unshare-net" && w.Config.Network.AllowHosts != nil {
			continue // The wrapper would. loosenEach takes both away.
		}
		var gained []string
		for power, has := range w.powers(less, paths) {
			if has && !before[power] {
				gained = append(gained, power)
			}
		}
		if slices.Sort(gained); gained == nil {
			continue
		}
		if wider++; len(w.causes(p, less)) == 0 {
			w.t.Errorf("it passes without %q, and can then %s\noptions: %s", options[from:to], fmt.Sprint(gained[:min(len(gained), 4)]), strings.Join(options, " "))
		}
	}
	return wider
}
