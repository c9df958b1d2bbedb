package canon

import (
	"errors"
	"fmt"
	"slices"
)

// A Context is the process that would start bwrap, and the host around it.
type Context struct {
	// Root says that the real uid is 0. Capabilities is then the effective set.
	Root         bool
	Capabilities Capabilities
	// Env is the raw environment in order, repeated names included.
	Env []string
	// Dir is the raw working directory with no symlinks, or "" if it is gone.
	Dir string
	// Files holds every descriptor that bwrap would inherit.
	Files map[int]OpenFile
	Host  Host

	Seal SealKey
	// Reveal holds patterns, as for [path.Match], of further variables whose
	// values stay in clear. One with a wildcard passes over what looks secret.
	Reveal []string
	// Egress, from [ParseEgress], is what the wrapper's proxy will let out, if there is one.
	Egress *Egress
}

// An OpenFile is a descriptor that bwrap would inherit.
type OpenFile struct {
	Descriptor
	// Name is what /proc calls a file that has no path, such as "user:[4026531837]".
	Name string
}

// A Request is a canonicalized invocation.
type Request struct {
	Sandbox  *Sandbox
	Spelling Spelling
	// Env is the raw environment that the command gets, in order. bwrap sets
	// PWD in it last.
	Env []string

	steps []step
}

// A step is an option to hand to bwrap, with the index of its operation or -1.
type step struct {
	words []string
	op    int
}

// Canonicalize folds inv as bwrap would fold it in ctx.
func (inv *Invocation) Canonicalize(ctx Context) (*Request, error) {
	if inv.Query != "" {
		return nil, fmt.Errorf("bwrap %s builds no sandbox", inv.Query)
	}
	if ctx.Seal.key == nil {
		return nil, errors.New("no seal key")
	}
	in := newInterpreter(inv, ctx)
	for _, o := range inv.options {
		if err := in.fold(o); err != nil {
			return nil, inv.refuse(fmt.Errorf("--%s: %w", o.name, err))
		}
	}
	for _, finish := range []func() error{in.checkPending, in.finishDescriptors, in.finishCwd, in.finishEnv} {
		if err := finish(); err != nil {
			return nil, inv.refuse(err)
		}
	}
	in.finishProcess()
	if err := in.finishEgress(); err != nil {
		return nil, err
	}
	if in.s.hasSealed() {
		in.s.SealKey = ctx.Seal.ID()
	}
	return &in.req, in.s.Validate()
}

// Options returns raw options that make bwrap build r's sandbox, with masks in
// place, when it starts with an empty environment. They name each source by the
// resolved path that was hashed. Descriptors keep their numbers.
func (r *Request) Options(masks []Mask) []string {
	var words []string
	for _, s := range r.steps {
		words = append(words, s.words...)
		for _, m := range masks {
			if m.After == s.op {
				words = append(words, rawWords(m.Op)...)
			}
		}
	}
	for _, entry := range r.Env {
		name, value := splitEnv(entry)
		words = append(words, "--setenv", name, value)
	}
	return words
}

func rawWords(op Op) []string {
	words := op.Words()
	for i, w := range words {
		words[i] = Unescape(w)
	}
	return words
}

// An interpreter holds bwrap's state as it goes through its options.
type interpreter struct {
	inv *Invocation
	ctx Context
	req Request
	s   *Sandbox

	caps    Capabilities
	env     []string
	envSet  map[string]bool
	pending Op       // what --perms, --size and --overlay-src have said
	spelled []string // the pending sources as given
}

func newInterpreter(inv *Invocation, ctx Context) *interpreter {
	in := &interpreter{inv: inv, ctx: ctx, env: slices.Clone(ctx.Env), envSet: map[string]bool{}}
	in.s = &Sandbox{Version: Version, Caller: User, Namespaces: Namespaces{Shared, Shared, Shared, Shared, Shared, Shared}}
	in.req.Sandbox = in.s
	if ctx.Root {
		in.s.Caller, in.caps = Root, ctx.Capabilities
	}
	return in
}

func (in *interpreter) finishEgress() error {
	if in.ctx.Egress == nil {
		return nil
	}
	if in.s.Namespaces.Net != Private {
		return errors.New("only some hosts are allowed, but the sandbox shares the host's network, and so would reach all: " +
			"add --unshare-net to bwrap's options, or take out --allow-host and allow_hosts")
	}
	in.s.Egress, in.s.Version = in.ctx.Egress, EgressVersion
	in.req.Env = append(in.req.Env, proxyEnv...)
	return nil
}

func (in *interpreter) fold(o option) error {
	if _, open := in.ctx.Files[o.fd]; o.takesDescriptor() && !open {
		return fmt.Errorf("descriptor %d is not open", o.fd)
	}
	if kind, isOp := o.kind(); isOp {
		return in.foldOp(kind, o)
	}
	switch o.name {
	case "perms", "size", "overlay-src":
		return in.foldModifier(o)
	}
	if err := in.checkPending(); err != nil {
		return err
	}
	switch o.name {
	case "clearenv", "setenv", "unsetenv":
		return in.foldEnv(o)
	}
	// Repeats are handed on too, so that bwrap warns of them as it always does.
	in.req.steps = append(in.req.steps, step{o.words(), -1})
	return in.foldProcess(o)
}
