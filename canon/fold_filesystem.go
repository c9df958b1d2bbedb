package canon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func (f *folder) foldModifier(o option) (err error) {
	p := &f.pending
	switch {
	case o.name == "overlay-src" && p.Perms == "" && p.Size == 0:
		f.spelled = append(f.spelled, o.values[0])
	case o.name == "overlay-src" || len(f.spelled) > 0:
		err = f.checkPending()
	case o.name == "perms" && p.Perms == "":
		p.Perms, err = parseMode(o.values[0])
	case o.name == "size" && p.Size == 0:
		p.Size, err = parseSize(o.values[0])
	default:
		err = errors.New("it is given twice for one operation")
	}
	return err
}

// checkPending reports a modifier that no operation took.
func (f *folder) checkPending() error {
	switch {
	case f.pending.Perms != "":
		return errors.New("--perms must be followed by --dir, --tmpfs, --file, --bind-data or --ro-bind-data")
	case f.pending.Size != 0:
		return errors.New("--size must be followed by --tmpfs")
	case len(f.spelled) > 0:
		return errors.New("--overlay-src must be followed by --overlay, --tmp-overlay or --ro-overlay")
	}
	return nil
}

func (f *folder) foldOp(kind OpKind, o option) (err error) {
	shape, _ := kind.shape()
	op := Op{Kind: kind}
	if op.Dest, err = parseDest(o.values[len(o.values)-1]); err != nil {
		return err
	}
	lower, err := f.takePending(&op, shape)
	if err != nil {
		return err
	}
	switch {
	case kind == Chmod:
		op.Perms, err = parseMode(o.values[0])
	case kind == Symlink && o.values[0] == "":
		err = errors.New("the target is empty: is a variable unset?")
	case kind == Symlink:
		op.Target = Escape(o.values[0])
	case shape.data:
		op.Data = f.ctx.Seal.seal("file", "", string(f.inv.Content[o.fd]))
		if source := f.ctx.Files[o.fd].Path; source != "" && source != "/dev/null" {
			f.req.Spelling.Copied = append(f.req.Spelling.Copied, CopiedFile{len(f.s.Filesystem), source})
		}
	default:
		err = f.resolveSources(&op, o, lower)
	}
	if err != nil {
		return err
	}
	f.req.steps = append(f.req.steps, step{launchWords(op, o), len(f.s.Filesystem)})
	f.s.Filesystem = append(f.s.Filesystem, op)
	return nil
}

// takePending gives op the modifiers before it, and returns its lower layers.
func (f *folder) takePending(op *Op, shape opShape) (lower []string, err error) {
	if shape.perms != "" && op.Kind != Chmod {
		op.Perms, f.pending.Perms = cmp.Or(f.pending.Perms, shape.perms), ""
	}
	if op.Kind == Tmpfs {
		op.Size, f.pending.Size = f.pending.Size, 0
	}
	if shape.minLower > 0 {
		lower, f.spelled = f.spelled, nil
	}
	if len(lower) < shape.minLower {
		return nil, fmt.Errorf("it needs at least %d --overlay-src before it", shape.minLower)
	}
	return lower, f.checkPending()
}

func (f *folder) resolveSources(op *Op, o option, lower []string) (err error) {
	resolve := func(spelled string) string {
		source, state, resolveErr := f.resolveSource(spelled, strings.HasSuffix(o.name, "-try"))
		err = cmp.Or(err, resolveErr)
		op.Absent, op.Missing = state == absent, op.Missing || state == missing
		if spelled = Escape(spelled); spelled != source {
			f.req.Spelling.Sources = append(f.req.Spelling.Sources, SpelledSource{len(f.s.Filesystem), spelled})
		}
		return source
	}
	for _, spelled := range lower {
		op.Lower = append(op.Lower, resolve(spelled))
	}
	switch {
	case o.takesDescriptor():
		op.Source = resolve(fmt.Sprintf("%s/fd/%d", procSelf, o.fd))
	case op.Kind.IsBind():
		op.Source = resolve(o.values[0])
	case op.Kind == Overlay:
		op.Source, op.Work = resolve(o.values[0]), resolve(o.values[1])
	}
	return err
}

// launchWords spells op for bwrap. A -try bind is strict or left out, so that a
// source which comes or goes just before launch cannot change the sandbox.
func launchWords(op Op, o option) []string {
	words := rawWords(op)
	switch {
	case op.Absent:
		return nil
	case op.Missing:
		// bwrap reports the source in its own words. Should that have appeared
		// meanwhile, it fails on the second one instead, which can never exist.
		return append(words, "--ro-bind", "/dev/null/missing", "/")
	case o.takesDescriptor():
		return slices.Replace(words, len(words)-3, len(words)-1, "--"+o.name, o.values[0])
	case op.Kind.IsBind() && Within(op.Source, procSelf):
		// bwrap opens a magic link, such as ns/user, only for the -try form.
		words[0] = "--" + o.name
	}
	return words
}
