package profile

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
)

func (l *loader) sandbox(n *yaml.Node) form {
	f := &sandboxForm{fixed: canon.Sandbox{Version: canon.Version}, env: envForm{other: otherNone}}
	r, s := &l.reader, &f.fixed
	var directories int
	l.mapping(n, l.envFields(&f.env).and(fields{
		"caller":       func(n *yaml.Node) { s.Caller = choice(r, n, "caller", canon.Root, canon.User) },
		"namespaces":   func(n *yaml.Node) { s.Namespaces = l.namespaces(n) },
		"flags":        func(n *yaml.Node) { s.Flags = sortedSet(listOf(r, n, l.flag)) },
		"capabilities": func(n *yaml.Node) { s.Capabilities = sortedSet(listOf(r, n, l.capability)) },
		"seccomp":      func(n *yaml.Node) { s.Seccomp = listOf(r, n, l.digest) },
		"filesystem":   func(n *yaml.Node) { f.ops = listOf(r, n, l.op) },
		"descriptors":  func(n *yaml.Node) { f.descriptors = listOf(r, n, l.descriptor) },
		"hidden":       l.pathFields(&f.unhashed)[hidden.key()],
		"cwd":          func(n *yaml.Node) { f.cwd = l.launchDirectory(n); directories++ },
		"chdir":        func(n *yaml.Node) { f.cwd, s.Chdir = l.template(n), true; directories++ },
		"uid":          func(n *yaml.Node) { f.uid = l.compile(n, l.word(n), false) },
		"gid":          func(n *yaml.Node) { f.gid = l.compile(n, l.word(n), false) },
		"lock_files":   func(n *yaml.Node) { f.lockFiles = listOf(r, n, checked(r, l.template)) },
		"hostname":     func(n *yaml.Node) { s.Hostname = new(l.text(n)) },
		"exec_label":   func(n *yaml.Node) { s.ExecLabel = new(l.text(n)) },
		"file_label":   func(n *yaml.Node) { s.FileLabel = new(l.text(n)) },
		"pidns":        func(n *yaml.Node) { s.PIDNS = l.word(n) },
		"userns":       func(n *yaml.Node) { s.UserNS = l.word(n) },
		"userns2":      func(n *yaml.Node) { s.UserNS2 = l.word(n) },
	}), "caller", "namespaces")
	if directories != 1 {
		l.fail(n, "a sandbox needs either `cwd` or `chdir`")
	}
	if l.err != nil {
		return f
	}
	// Completing f for a run with no environment shows whether any run could match.
	empty := &receipt.Launch{Sandbox: receipt.Sandbox{Sandbox: new(canon.Sandbox)}}
	if _, _, err := f.complete(&scope{Launch: empty, vars: l.sampleVars()}); err != nil {
		l.fail(n, "%.300v", err)
	}
	return f
}

func sortedSet[S ~string](list []S) []S {
	slices.Sort(list)
	return slices.Compact(list)
}

func (l *loader) namespaces(n *yaml.Node) (ns canon.Namespaces) {
	read := func(into *canon.Sharing, more ...canon.Sharing) func(*yaml.Node) {
		return func(n *yaml.Node) {
			*into = choice(&l.reader, n, "state", append(more, canon.Private, canon.Shared)...)
		}
	}
	l.mapping(n, fields{
		"cgroup": read(&ns.Cgroup, canon.Try), "ipc": read(&ns.IPC), "net": read(&ns.Net),
		"pid": read(&ns.PID), "user": read(&ns.User, canon.Try), "uts": read(&ns.UTS),
	}, "cgroup", "ipc", "net", "pid", "user", "uts")
	return ns
}

func (l *loader) flag(n *yaml.Node) canon.Flag {
	return choice(&l.reader, n, "flag", canon.AsPID1, canon.AssertUsernsDisabled, canon.DieWithParent, canon.DisableUserns,
		canon.ForceOpenatFallback, canon.NewSession, canon.NotASecurityBoundary, canon.UsernsBlock)
}

func (l *loader) capability(n *yaml.Node) string {
	name := l.text(n)
	if _, err := canon.ParseCapabilities(name); err != nil {
		l.fail(n, "%.200v", err)
	}
	return strings.ToUpper(name)
}

func (l *loader) descriptor(n *yaml.Node) (d descriptorTemplate) {
	l.mapping(n, fields{
		"kind": func(n *yaml.Node) {
			d.fixed.Kind = choice(&l.reader, n, "kind", canon.Regular, canon.Directory, canon.Link, canon.Socket, canon.FIFO,
				canon.CharDevice, canon.BlockDevice, canon.Other)
		},
		"mode": func(n *yaml.Node) {
			d.fixed.Mode = choice(&l.reader, n, "mode", canon.Read, canon.Write, canon.ReadWrite, canon.PathOnly)
		},
		"path": func(n *yaml.Node) { d.path = l.template(n) },
	}, "kind")
	return d
}

// Words that end the line of an operation whose source did not exist.
const (
	markAbsent  = "(absent)"
	markMissing = "(missing)"
)

// op reads one operation in bwrap's words: a line, or a list if a word has spaces.
func (l *loader) op(n *yaml.Node) (o opTemplate) {
	var words []string
	if follow(n).Kind == yaml.SequenceNode {
		words = listOf(&l.reader, n, l.text)
	} else {
		words = strings.Fields(l.text(n))
	}
	optional := len(words) > 0 && words[len(words)-1] == markOptional
	if optional {
		words = words[:len(words)-1]
	}
	op, err := parseOp(words)
	compile := func(s string) template { return l.compile(n, s, false) }
	o = opTemplate{fixed: op, optional: optional, dest: compile(op.Dest), source: compile(op.Source), work: compile(op.Work), target: compile(op.Target)}
	for _, lower := range op.Lower {
		o.lower = append(o.lower, compile(lower))
	}
	if err == nil {
		err = o.fill(l.sampleVars()).Validate()
	}
	if err != nil {
		l.fail(n, "%.300v", err)
	}
	return o
}

var opOptions = []string{
	"--bind", "--ro-bind", "--dev-bind", "--bind-try", "--ro-bind-try", "--dev-bind-try", "--overlay", "--tmp-overlay", "--ro-overlay",
	"--tmpfs", "--proc", "--dev", "--mqueue", "--remount-ro", "--dir", "--file", "--bind-data", "--ro-bind-data", "--symlink", "--chmod",
}

// parseOp undoes opWords.
func parseOp(words []string) (op canon.Op, err error) {
	if words, err = parseModifiers(&op, words); err != nil {
		return op, err
	}
	if len(words) == 0 {
		return op, errors.New("expected an option such as --ro-bind /usr /usr")
	}
	option, values := words[0], words[1:]
	if !slices.Contains(opOptions, option) {
		return op, fmt.Errorf("unknown file-system option %q: %s", option, suggest(option, opOptions))
	}
	kind, try := strings.CutSuffix(option[2:], "-try")
	op.Kind = canon.OpKind(kind)
	if last := words[len(words)-1]; last == markAbsent || last == markMissing {
		op.Absent, op.Missing, values = last == markAbsent, last == markMissing, values[:len(values)-1]
	}
	if try != op.Absent {
		return op, fmt.Errorf("write --%s for a source that exists, and --%[1]s-try with %s at the end for one that does not", kind, markAbsent)
	}
	slots, perms := opSlots(&op)
	if len(values) != len(slots) {
		return op, fmt.Errorf("%s takes %d values, not %d: if a path has spaces, write the words as a list", option, len(slots), len(values))
	}
	for i, slot := range slots {
		*slot = values[i]
	}
	if op.Perms == "" {
		op.Perms = perms
	} else if len(op.Perms) == 3 {
		op.Perms = "0" + op.Perms
	}
	return op, nil
}

func parseModifiers(op *canon.Op, words []string) (rest []string, err error) {
	for ; len(words) > 2; words = words[2:] {
		switch words[0] {
		case "--perms":
			op.Perms = words[1]
		case "--size":
			if op.Size, err = strconv.ParseUint(words[1], 10, 64); err != nil {
				return nil, fmt.Errorf("--size %q is not a number of bytes", words[1])
			}
		case "--overlay-src":
			op.Lower = append(op.Lower, words[1])
		default:
			return words, nil
		}
	}
	return words, nil
}

// opSlots returns where the values of op's option go, and its default mode.
func opSlots(op *canon.Op) (slots []*string, perms string) {
	switch op.Kind {
	case canon.Bind, canon.ROBind, canon.DevBind:
		slots = []*string{&op.Source}
	case canon.Overlay:
		slots = []*string{&op.Source, &op.Work}
	case canon.Symlink:
		slots = []*string{&op.Target}
	case canon.Chmod:
		slots = []*string{&op.Perms}
	case canon.Tmpfs, canon.Dir:
		perms = "0755"
	case canon.MakeFile:
		slots, perms = []*string{(*string)(&op.Data)}, "0666"
	case canon.BindData, canon.ROBindData:
		slots, perms = []*string{(*string)(&op.Data)}, "0600"
	}
	return append(slots, &op.Dest), perms
}

// opWords returns op as a profile spells it.
func opWords(op canon.Op) []string {
	words := op.Words()
	switch {
	case op.Data != "":
		words[len(words)-2] = string(op.Data)
	case op.Absent:
		words = append(words, markAbsent)
	case op.Missing:
		words = append(words, markMissing)
	}
	return words
}

func (l *loader) launchDirectory(n *yaml.Node) template {
	v := l.variant
	others := v.uses
	v.uses = map[string]bool{}
	t := l.template(n)
	v.uses, v.cwdUses = others, v.uses
	return t
}
