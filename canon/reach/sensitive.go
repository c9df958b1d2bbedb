package reach

import (
	"path"

	"github.com/sandbox-receipt/receipt/canon"
)

// A Kind says why a path is sensitive.
type Kind string

// The kinds of sensitive path.
const (
	// Credential is a file or directory of secrets.
	Credential Kind = "credential"
	// Startup is run by the user's next shell or session.
	Startup Kind = "startup"
	// Git names programs that the next git command runs.
	Git Kind = "git"
	// Agent names programs that a coding agent or an editor runs.
	Agent Kind = "agent"
	// Daemon is a socket that acts for whoever connects.
	Daemon Kind = "socket"
)

// A SensitivePath is a host path that every receipt watches.
type SensitivePath struct {
	Path string
	Kind Kind
}

// ShouldHide is [Edition.ShouldHide] of [Edition1].
func (s SensitivePath) ShouldHide(f canon.File) bool { return Edition1.ShouldHide(s, f) }

// ShouldHide reports whether f, which s resolved to, holds credentials or is a
// daemon's socket.
func (e Edition) ShouldHide(s SensitivePath, f canon.File) bool {
	switch {
	case s.Kind == Daemon:
		return f.Type == canon.Socket
	case s.Kind != Credential, f.Empty:
		return false
	case f.Type == canon.FIFO, f.Type == canon.Socket:
		// A password manager serves a store this way, to keep it off the disk.
		return e >= Edition2
	}
	// A directory named .env is a Python environment.
	return f.Type == canon.Regular || f.Type == canon.Directory && path.Base(s.Path) != ".env"
}

// IsPublic reports whether the host file f, which lies in the store s, is known to
// hold no secret. A sandbox is often given known_hosts, and nothing else of .ssh.
func (s SensitivePath) IsPublic(f canon.File) bool {
	name := path.Base(f.Path)
	return path.Base(s.Path) == ".ssh" && f.Type == canon.Regular &&
		(name == "known_hosts" || name == "config" || path.Ext(name) == ".pub")
}
