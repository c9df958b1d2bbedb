// Package reach works out what a sandbox can read and write of the host, and
// which option decides it. It is specified in spec/reach.md.
//
// A [Model] learns about the host only through a [canon.Host]. The wrapper hands
// it one that records its answers, and a verifier hands it the record. So what
// the wrapper asked can be answered again offline, and all else is [Unknown].
//
// File modes are ignored: access is what the mounts allow. Paths are in the form
// that [canon.Escape] returns.
package reach

import (
	"cmp"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
)

// Input is a sandbox and the host that it is built on.
type Input struct {
	Sandbox *canon.Sandbox
	// Container is nil for bwrap.
	Container *Container
	Masks     []canon.Mask
	Host      canon.Host
	// Stdio describes descriptors 0, 1 and 2.
	Stdio []canon.Descriptor
	// Shielded lists those of them that can be used only in their direction.
	Shielded []int
	// Copied gives the host file from which an operation's content was read, by
	// its index in [canon.Sandbox.Filesystem].
	Copied map[int]string
	// Edition decides whether [Model.Grants] counts descriptors on single files.
	Edition Edition
	// Watched holds host paths that [Model.Beneath] judges one by one, since a
	// symlink or a hard link may lead out of a hidden directory.
	Watched []string
	// Silent holds the points of the host's mounts that did not answer.
	Silent []string
}

// A Step is an operation of the sandbox, or one of the wrapper's masks.
type Step struct {
	// Index is the position in [canon.Sandbox.Filesystem]. For a mask it is that
	// of the operation before it.
	Index int
	Op    canon.Op
	Mask  bool
	// detail is nil for bwrap.
	detail *Detail
}

// String returns the option as one would type it, safe to print.
func (s *Step) String() string {
	if s.detail != nil {
		return s.detail.Text
	}
	if s.Mask {
		return "the wrapper's " + s.Op.String()
	}
	return s.Op.String()
}

// MarshalText implements [encoding.TextMarshaler].
func (s *Step) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// A Model is a sandbox's file system after setup. It does not change once built,
// and is safe for concurrent use if its host is.
type Model struct {
	in    Input
	host  hostMounts
	steps []Step
	// landed holds where each step's destination led, or "" if it was skipped.
	landed []string

	root   *node
	mounts []*mount // in order of creation, covered ones included
	// detached counts the first mounts, which a later one at / has taken out of the table.
	detached int
	views    []view // sorted by location
	// pinned holds each mount point, which cannot be renamed or removed.
	pinned map[location]*mount
	// made holds what bwrap creates, and written what it fills in on the host.
	made    map[location]made
	written map[location]write
	guards  []Guard
	guarded map[location][]int // indexes into guards

	// lost is the first step whose destination could not be followed.
	lost *Step
	// unsure is why a container's mounts may show more than the model has.
	unsure bypass
	// Of such reasons, astray is why any mount may be in another place, and loose why
	// one may be writable, or its point free to be renamed.
	astray, loose string
	// readOnlyPaths holds where those of a container came to be, and maskPoints where
	// each of its masked paths would lead if it were the first.
	readOnlyPaths, maskPoints []string
	// anywhere opens the whole host. unmount opens whatever was ever mounted.
	anywhere, unmount bypass
	handouts          []handout

	memo *memo
}

// usualMounts is room enough for most sandboxes.
const usualMounts = 28

// New builds the model of a sandbox.
func New(in Input) *Model {
	m := setUp(in)
	m.memo = newMemo()
	m.findPins()
	m.indexViews()
	m.findGuards()
	m.findBypasses()
	m.findHandouts()
	return m
}

// setUp returns a model that has its mounts, and cannot yet answer about the host.
func setUp(in Input) *Model {
	m := &Model{
		in:      in,
		host:    newHostMounts(in.Host.MountTable()),
		steps:   interleave(in.Sandbox.Filesystem, in.Masks),
		mounts:  make([]*mount, 0, usualMounts),
		made:    make(map[location]made, usualMounts),
		written: map[location]write{},
		unsure:  noBypass,
	}
	m.root = &node{mount: m.newMount(nil, "/", "tmpfs")}
	m.landed = make([]string, len(m.steps))
	for i := range m.steps {
		s := &m.steps[i]
		if in.Container != nil && !s.Mask {
			s.detail = &in.Container.Steps[s.Index]
		}
		m.landed[i] = m.apply(s)
	}
	return m
}

func interleave(ops []canon.Op, masks []canon.Mask) []Step {
	steps := make([]Step, 0, len(ops)+len(masks))
	for i, op := range ops {
		steps = append(steps, Step{Index: i, Op: op})
	}
	for _, mask := range masks {
		steps = append(steps, Step{Index: mask.After, Op: mask.Op, Mask: true})
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.Index, b.Index) })
	return steps
}

// AsMounted returns the model of a command that stays within its mounts: one that
// makes no use of capabilities, descriptors or other processes. It suits advice
// about mounts, never a verdict.
func (m *Model) AsMounted() *Model {
	plain := *m
	plain.anywhere, plain.unmount, plain.handouts = noBypass, m.doubt(), nil
	// Of those three, what a memo holds depends on this one alone.
	if plain.unmount != m.unmount {
		plain.memo = newMemo()
	}
	return &plain
}

// Watch asks the host everything that later questions will need: about the
// given paths, [Input.Watched], every source and destination, the inherited
// descriptors and the working directory.
func (m *Model) Watch(paths ...string) {
	for _, p := range slices.Concat(paths, m.in.Watched) {
		if len(m.Places(p)) > 0 {
			m.Follow(m.resolve(p).file.Path)
		}
	}
	for i := range m.steps {
		op := m.steps[i].Op
		for _, source := range op.Sources() {
			m.resolve(source)
		}
		m.resolve(op.Dest)
		if shown, ok := m.Behind(cmp.Or(m.landed[i], op.Dest)); ok {
			m.resolve(shown.Path)
		}
	}
	for _, g := range m.guards {
		m.Places(g.Path)
	}
	for _, h := range m.handouts {
		if h.stream < 0 || h.kind == canon.Regular {
			m.resolve(h.path)
		}
	}
	m.WorkDir()
}
