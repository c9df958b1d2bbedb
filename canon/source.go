package canon

import (
	"errors"
	"path"
	"strconv"
	"strings"
)

const procSelf = "/proc/self"

type sourceState int

const (
	present sourceState = iota
	absent              // and optional
	missing             // so that bwrap fails
)

var errNoCwd = errors.New("the working directory no longer exists: change to one that does")

// resolveSource finds what bwrap's realpath would make of a raw source.
func (in *interpreter) resolveSource(spelled string, try bool) (string, sourceState, error) {
	host, p := bwrapView{in.ctx}, Escape(spelled)
	switch {
	case spelled == "":
		return "", missing, errors.New("the source is empty: is a variable unset?")
	case path.IsAbs(p):
	case in.ctx.Dir == "":
		return "", missing, errNoCwd
	default:
		p = Escape(in.ctx.Dir) + "/" + p
	}
	source, state := lookUp(host, p)
	if state == absent && try && !path.IsAbs(spelled) {
		// bwrap keeps the spelling, and later opens it from the root.
		if again, state := lookUp(host, "/"+Escape(spelled)); state != absent {
			return again, state, nil
		}
	}
	if state == absent && !try {
		state = missing
	}
	return source, state, nil
}

// lookUp tells ENOENT, which a -try option forgives, from other errors.
func lookUp(host Host, p string) (string, sourceState) {
	file := Resolve(host, p)
	switch file.Type {
	case Directory:
		return file.Path, present
	case Denied, Unknown:
		return file.Path, missing
	case Absent:
		dir := path.Dir(file.Path)
		for dir != "/" && host.Lstat(dir).Type == Absent {
			dir = path.Dir(dir)
		}
		if host.Lstat(dir).Type == Directory {
			return file.Path, absent
		}
		return file.Path, missing
	}
	if strings.HasSuffix(p, "/") {
		return file.Path, missing
	}
	return file.Path, present
}

// bwrapView is the host as bwrap will see it, where /proc/self is bwrap and not
// whoever is asking. No pid ever reaches the hash.
type bwrapView struct{ ctx Context }

func (v bwrapView) MountTable() []Mount { return v.ctx.Host.MountTable() }

func (v bwrapView) Lstat(p string) File {
	link := func(target string) File {
		if target == "" {
			return File{Path: p, Type: Absent}
		}
		return File{Path: p, Type: Link, Target: target}
	}
	switch {
	case p == "/proc/thread-self":
		return link(procSelf)
	case p == procSelf+"/root":
		return link("/")
	case p == procSelf+"/cwd":
		return link(Escape(v.ctx.Dir))
	case path.Dir(p) == procSelf+"/fd":
		fd, err := strconv.Atoi(path.Base(p))
		if err != nil {
			return link("")
		}
		return link(v.ctx.Files[fd].Path)
	case Within(p, procSelf):
		return File{Path: p, Type: Directory}
	}
	return v.ctx.Host.Lstat(p)
}

// finishCwd finds the directory that bwrap starts from, unless --chdir gave one.
func (in *interpreter) finishCwd() error {
	if in.s.Chdir {
		return nil
	}
	if in.ctx.Dir == "" {
		return errNoCwd
	}
	in.s.Cwd = Escape(in.ctx.Dir)
	for i, entry := range in.env {
		name, pwd := splitEnv(entry)
		if name != "PWD" {
			continue
		}
		// bwrap prefers $PWD if that leads to the same place.
		if pwd = Escape(pwd); pwd != in.s.Cwd && isCleanPath(pwd) {
			if dir := Resolve(coveredTmp{bwrapView{in.ctx}}, pwd); dir.Type == Directory && dir.Path == in.s.Cwd {
				in.s.Cwd = pwd
			}
		}
		// Leave bwrap no choice, so that it cannot differ from the hash.
		in.env[i] = "PWD=" + Unescape(in.s.Cwd)
	}
	return nil
}

// coveredTmp is the host once bwrap has mounted its own tmpfs on /tmp, which it
// does before it looks at $PWD.
type coveredTmp struct{ Host }

func (h coveredTmp) Lstat(p string) File {
	if Within(p, "/tmp") {
		return File{Path: p, Type: Absent}
	}
	return h.Host.Lstat(p)
}
