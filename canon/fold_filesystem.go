package canon

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func (in *interpreter) foldModifier(o option) (err error) {
	p := &in.pending
	switch {
	case o.name == "overlay-src" && p.Perms == "" && p.Size == 0:
		in.spelled = append(in.spelled, o.values[0])
	case o.name == "overlay-src" || len(in.spelled) > 0:
		err = in.checkPending()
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
func (in *interpreter) checkPending() error {
	switch {
	case in.pending.Perms != "":
		return errors.New("--perms must be followed by --dir, --tmpfs, --file, --bind-data or --ro-bind-data")
	case in.pending.Size != 0:
		return errors.New("--size must be followed by --tmpfs")
	case len(in.spelled) > 0:
		return errors.New("--overlay-src must be followed by --overlay, --tmp-overlay or --ro-overlay")
	}
	return nil
}

func (in *interpreter) foldOp(kind OpKind, o option) (err error) {
	shape, _ := kind.shape()
	op := Op{Kind: kind}
	if op.Dest, err = parseDest(o.values[len(o.values)-1]); err != nil {
		return err
	}
	lower, err := in.takePending(&op, shape)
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
		op.Data = in.ctx.Seal.seal("file", "", string(in.inv.Content[o.fd]))
		if source := in.ctx.Files[o.fd].Path; source != "" && source != "/dev/null" {
			in.req.Spelling.Copied = append(in.req.Spelling.Copied, CopiedFile{len(in.s.Filesystem), source})
		}
	default:
		err = in.resolveSources(&op, o, lower)
	}
	if err != nil {
		return err
	}
	in.req.steps = append(in.req.steps, step{launchWords(op, o), len(in.s.Filesystem)})
	in.s.Filesystem = append(in.s.Filesystem, op)
	return nil
}

// takePending gives op the modifiers before it, and returns its lower layers.
func (in *interpreter) takePending(op *Op, shape opShape) (lower []string, err error) {
	if shape.perms != "" && op.Kind != Chmod {
		op.Perms, in.pending.Perms = cmp.Or(in.pending.Perms, shape.perms), ""
	}
	if op.Kind == Tmpfs {
		op.Size, in.pending.Size = in.pending.Size, 0
	}
	if shape.minLower > 0 {
		lower, in.spelled = in.spelled, nil
	}
	if len(lower) < shape.minLower {
		return nil, fmt.Errorf("it needs at least %d --overlay-src before it", shape.minLower)
	}
	return lower, in.checkPending()
}

func (in *interpreter) resolveSources(op *Op, o option, lower []string) (err error) {
	resolve := func(spelled string) string {
		source, state, resolveErr := in.resolveSource(spelled, strings.HasSuffix(o.name, "-try"))
		err = cmp.Or(err, resolveErr)
		op.Absent, op.Missing = state == absent, op.Missing || state == missing
		if spelled = Escape(spelled); spelled != source {
			in.req.Spelling.Sources = append(in.req.Spelling.Sources, SpelledSource{len(in.s.Filesystem), spelled})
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
