package receipt

import (
	"errors"
	"path"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/oci"
)

// ContainerType is the predicateType of a receipt whose sandbox is a container. The
// predicate is an [Execution] all the same. It is specified in spec/container.md.
const ContainerType = "urn:sandbox-receipt:container:v1"

// SetContainer makes l the launch of a container by runtime, which is runc or the like.
// What is signed is r as it is now.
func (l *Launch) SetContainer(r *oci.Request, runtime Bwrap) error {
	doc, err := r.Config.Canonical()
	l.Hash = canon.DigestOf(doc)
	l.Sandbox = Sandbox{Sandbox: r.Config.Sandbox(), Container: r.Config, hash: l.Hash, hashed: string(doc)}
	l.Spelling, l.Instance, l.Bwrap = r.Spelling, &r.Instance, runtime
	return err
}

// OpenNetwork names the network that the command has, such as "the host's network", or
// returns "" if it has only a loopback of its own.
func (s Sandbox) OpenNetwork() string {
	switch {
	case s.Container != nil:
		return s.Container.OpenNetwork()
	case s.Namespaces.Net != canon.Private:
		return "the host's network"
	}
	return ""
}

func (l *Launch) validateContainer() error {
	c, in := l.Sandbox.Container, l.Instance
	switch {
	case (c == nil) != (in == nil):
		return errors.New("it must have an instance exactly if its sandbox is a container")
	case c == nil:
		return nil
	case len(l.Masks)+len(l.Filters)+len(l.Spelling.Copied)+len(l.Shielded) > 0 || l.Edition < 2:
		return errors.New("it is of a container, and has what only a bwrap sandbox can have")
	case c.Root.Path == "" && !isResolved(in.Root):
		return errors.New("its instance lacks the path of the root")
	}
	for _, m := range c.Mounts {
		if m.Engine != "" && !isResolved(in.Files[m.Engine]) {
			return errors.New("its instance lacks the path of an engine's file")
		}
	}
	return nil
}

func isResolved(p string) bool { return path.IsAbs(p) && path.Clean(p) == p }
