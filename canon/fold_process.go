package canon

import (
	"fmt"
	"slices"
	"strings"
)

// foldProcess takes an option that is about neither files nor the environment.
func (f *folder) foldProcess(o option) error {
	s := f.s
	if slices.Contains(knownFlags, Flag(o.name)) {
		s.Flags = insertSorted(s.Flags, Flag(o.name))
		return nil
	}
	if strings.Contains(o.name, "share-") {
		s.Namespaces.fold(o.name)
		return nil
	}
	var value string
	if len(o.values) > 0 {
		value = Escape(o.values[0])
	}
	switch o.name {
	case "uid":
		return foldID(&s.UID, value)
	case "gid":
		return foldID(&s.GID, value)
	case "cap-add", "cap-drop":
		return f.foldCapability(o)
	case "hostname":
		s.Hostname = &value
	case "exec-label":
		s.ExecLabel = &value
	case "file-label":
		s.FileLabel = &value
	case "chdir":
		s.Chdir, s.Cwd = true, value
	case "lock-file":
		s.LockFiles = append(s.LockFiles, value)
	case "seccomp":
		s.Seccomp = []Digest{DigestOf(f.inv.Content[o.fd])}
	case "add-seccomp-fd":
		s.Seccomp = append(s.Seccomp, DigestOf(f.inv.Content[o.fd]))
	case "userns":
		return f.join(&s.UserNS, "user", o.fd)
	case "userns2":
		return f.join(&s.UserNS2, "user", o.fd)
	case "pidns":
		return f.join(&s.PIDNS, "pid", o.fd)
	default:
		f.req.Spelling.Plumbing = insertSorted(f.req.Spelling.Plumbing, o.name)
	}
	return nil
}

func (n *Namespaces) fold(option string) {
	try := func(s *Sharing) {
		if *s != Private {
			*s = Try
		}
	}
	switch option {
	case "unshare-all":
		try(&n.User)
		try(&n.Cgroup)
		n.IPC, n.Net, n.PID, n.UTS = Private, Private, Private, Private
	case "share-net":
		n.Net = Shared
	case "unshare-user-try":
		try(&n.User)
	case "unshare-cgroup-try":
		try(&n.Cgroup)
	case "unshare-user":
		n.User = Private
	case "unshare-cgroup":
		n.Cgroup = Private
	case "unshare-ipc":
		n.IPC = Private
	case "unshare-net":
		n.Net = Private
	case "unshare-pid":
		n.PID = Private
	case "unshare-uts":
		n.UTS = Private
	}
}

func foldID(field **uint32, value string) error {
	id, err := parseID(value)
	*field = &id
	return err
}

func (f *folder) foldCapability(o option) error {
	set, err := ParseCapabilities(o.values[0])
	if o.name == "cap-add" {
		f.caps |= set
	} else {
		f.caps &^= set
	}
	return err
}

func (f *folder) join(field *string, kind string, fd int) error {
	*field = f.ctx.Files[fd].Name
	if !strings.HasPrefix(*field, kind+":[") {
		return fmt.Errorf("descriptor %d is not a %s namespace", fd, kind)
	}
	return nil
}

func (f *folder) finishProcess() {
	f.s.Capabilities = f.caps.Names()
	if f.ctx.Root && !f.inv.has("cap-add", "cap-drop") {
		f.s.Capabilities = []string{AllCapabilities}
	}
	if !f.ctx.Root && f.s.UserNS == "" {
		f.s.Namespaces.User = Private
	}
}

// finishDescriptors lists what bwrap leaves open for the command.
func (f *folder) finishDescriptors() error {
	closed, err := f.closedDescriptors()
	if err != nil {
		return err
	}
	for fd, file := range f.ctx.Files {
		if !closed[fd] && (fd > 2 || file.Kind == Directory) {
			f.s.Descriptors = append(f.s.Descriptors, file.Descriptor)
		}
	}
	slices.SortFunc(f.s.Descriptors, Descriptor.Compare)
	for fd := range 3 {
		file, open := f.ctx.Files[fd]
		if !open || closed[fd] {
			file.Descriptor = Descriptor{Kind: Absent}
		}
		f.req.Spelling.Stdio = append(f.req.Spelling.Stdio, file.Descriptor)
	}
	return nil
}

func (f *folder) closedDescriptors() (map[int]bool, error) {
	closed := map[int]bool{}
	for fd := range f.inv.Content {
		closed[fd] = true
	}
	for i, o := range f.inv.options {
		_, used := f.inv.Content[o.fd]
		kind, _ := o.kind()
		shape, _ := kind.shape()
		reads := shape.data || strings.Contains(o.name, "seccomp")
		if o.takesDescriptor() && used && !reads {
			return nil, fmt.Errorf("--%s: another option reads descriptor %d and closes it: give each its own", o.name, o.fd)
		}
		switch o.name {
		case "bind-fd", "ro-bind-fd":
			closed[o.fd] = true
		case "info-fd", "json-status-fd", "block-fd", "sync-fd":
			if f.inv.last(o.name) == i && (o.name != "sync-fd" || f.onlySyncs(o.fd)) {
				closed[o.fd] = true
			}
		}
	}
	return closed, nil
}

// onlySyncs reports whether a --sync-fd leads the command to nothing of the host.
// The reaper holds it inside the sandbox, where /proc/1/fd opens it anew. With no
// reaper, the command itself gets it.
func (f *folder) onlySyncs(fd int) bool {
	file := f.ctx.Files[fd]
	return file.Kind == FIFO && file.Path == "" && !f.inv.has("as-pid-1")
}

func insertSorted[T ~string](list []T, item T) []T {
	i, found := slices.BinarySearch(list, item)
	if found {
		return list
	}
	return slices.Insert(list, i, item)
}
