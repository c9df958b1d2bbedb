package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/oci"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/account"
	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/internal/bwrap"
	"github.com/sandbox-receipt/receipt/receipt/internal/dirlist"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/runc"
)

// A containerPlan is a [Plan] whose sandbox an OCI runtime builds.
type containerPlan struct {
	Plan
	runtime   runc.Runtime
	call      *runc.Call
	container *runc.Container
	// interfaces and routes are as in [oci.Context].
	interfaces []string
	routes     string
	// guarded holds the paths that would let the container forge receipts.
	guarded []string
	began   time.Time
}

// open works out the container that the call is about. A new one gets its masks, and its private bundle.
// One that is to `start` has had both, and is worked out with its receipt.
func (p *containerPlan) open(configure func() (*Config, error)) error {
	isNew := slices.Contains([]string{"create", "run", "restore"}, p.call.Verb)
	found := make(chan error, 1)
	go func() {
		err := p.find(isNew)
		if err == nil && !p.signs() {
			err = p.canonicalize() // It need not wait for a key.
		}
		found <- err
	}()
	if err := cmp.Or(p.configure(configure), <-found); err != nil || p.call.Verb == "start" {
		return err
	}
	if err := p.model(isNew); err != nil || !isNew {
		return err
	}
	return p.runtime.Keep(p.container, p.call)
}

func (p *containerPlan) model(isNew bool) error {
	if p.signs() {
		if err := p.canonicalize(); err != nil {
			return err
		}
	}
	if err := p.describeCaller(); err != nil {
		return err
	}
	return p.protect(isNew)
}

// signs is false for `create`, whose receipt waits for `start`.
func (p *containerPlan) signs() bool { return p.call.Verb != "create" }

func (p *containerPlan) find(isNew bool) (err error) {
	find := p.runtime.Find
	if isNew {
		find = runc.Read
	}
	if p.container, err = find(p.call); err != nil {
		return err
	}
	if c := p.container; c.Init != 0 {
		if p.interfaces, p.routes, err = networkOf(c.Init); err != nil {
			return fmt.Errorf("cannot read the container's network: %w", err)
		}
	} else if c.Offline() {
		p.interfaces = []string{"lo"} // The observation checks it.
	}
	if p.host, err = hostfs.New(); err != nil {
		return fmt.Errorf("cannot read the mount table; is /proc mounted? %w", err)
	}
	return nil
}

func (p *containerPlan) configure(configure func() (*Config, error)) error {
	c, err := configure()
	if err != nil {
		return err
	}
	if c.Store == nil || c.Key == nil && c.Signer == nil {
		return errors.New("run: a container's Config needs Store and Key")
	}
	if err := c.validateLists(); err != nil {
		return err
	}
	p.config, p.lister, p.began = *c, new(dirlist.Lister), time.Now()
	p.seal, err = p.sealKey()
	return err
}

func (p *containerPlan) canonicalize() (err error) {
	c := p.container
	uid, _ := runc.Caller()
	ctx := oci.Context{
		ID: p.call.ID, Bundle: c.Bundle, Root: uid == 0, Host: p.host,
		Flags: c.Flags, Stdio: c.Files[:3], Descriptors: c.Files[3:], Exec: c.Process, JoinsHostNetwork: c.JoinsHostNetwork(),
		Interfaces: p.interfaces, Routes: p.routes, ModelOnly: !p.signs(),
	}
	if p.signs() {
		ctx.Seal, ctx.Reveal = p.seal, p.config.RevealEnv
	}
	r, err := oci.Canonicalize(c.Config, ctx)
	if err != nil {
		return err
	}
	if len(r.Args) == 0 {
		return errors.New("the container has no command")
	}
	p.inv, p.request = &canon.Invocation{Command: r.Args}, &canon.Request{Env: r.Env}
	l := &p.launch
	l.Workspace, l.Edition, p.dir = r.Workspace, reach.LatestEdition, hostpath.Escaped(r.Workspace)
	if ctx.ModelOnly {
		l.Sandbox, l.Instance = receipt.Sandbox{Sandbox: r.Config.Sandbox(), Container: r.Config}, &r.Instance
		return nil
	}
	return l.SetContainer(r, receipt.Bwrap{Path: canon.Escape(p.runtime.Path)})
}

func networkOf(pid int) (interfaces []string, routes string, err error) {
	dir := "/proc/" + strconv.Itoa(pid)
	for _, name := range []string{"/net/route", "/net/ipv6_route"} {
		table, err := procfs.Read(dir + name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, "", err
		}
		routes += table + "\n"
	}
	// Last, since it tells a process that has gone from a kernel without IPv6.
	interfaces, err = bwrap.Interfaces(dir)
	return interfaces, routes, err
}

// describeCaller takes nothing from the environment, which is the engine's.
func (p *containerPlan) describeCaller() error {
	p.config.Env = nil
	if err := p.Plan.describeCaller(); err != nil {
		return err
	}
	uid, gid := runc.Caller()
	homes := []hostpath.Raw{hostpath.Raw(account.HomeOf(uid))}
	if uid == 0 {
		homes = slices.Insert(homes, 0, p.homeAtStake())
	}
	homes = slices.Compact(slices.DeleteFunc(homes, func(home hostpath.Raw) bool { return home == "" }))
	u := &p.launch.User
	*u = receipt.User{UID: uint32(uid), GID: uint32(gid)}
	for i, field := range []*string{&u.Home, &u.AccountHome}[:len(homes)] {
		*field = string(homes[i].Resolved(p.host))
	}
	if len(homes) > 0 {
		p.config.Env = []string{"HOME=" + string(homes[0])}
	}
	return nil
}

// homeAtStake tells for whom root runs a container: the first user who has a part of their
// own home in it, or else the workspace's owner. It returns that user's home, or "".
func (p *containerPlan) homeAtStake() hostpath.Raw {
	ownersHome := func(source hostpath.Escaped) hostpath.Raw {
		if st, err := source.Raw().Stat(); err == nil && st.Uid != 0 {
			return hostpath.Raw(account.HomeOf(int(st.Uid)))
		}
		return ""
	}
	sources := []hostpath.Escaped{p.dir}
	for _, m := range p.launch.Sandbox.Container.Mounts {
		sources = append(sources, hostpath.Escaped(m.Source))
	}
	for _, source := range sources {
		if home := ownersHome(source); home != "" && source.Raw().Within(home.Resolved(p.host).Raw()) {
			return home
		}
	}
	return ownersHome(p.dir)
}

// survey records the facts about the host.
func (p *containerPlan) survey() (err error) {
	p.signer = p.config.signer() // It starts work at once.
	if p.call.Verb == "start" {
		if err := p.model(false); err != nil {
			return err
		}
	}
	if err := p.watch(); err != nil {
		return err
	}
	if err := p.recordFacts(p.began); err != nil {
		return err
	}
	p.launch.Bwrap.Digest, err = p.runtime.Digest()
	return err
}
