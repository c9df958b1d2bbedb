package reach

import (
	"path"
	"slices"
	"strconv"
	"strings"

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

// ShouldHide reports whether f, which s resolved to, holds credentials or is a
// daemon's socket.
func (s SensitivePath) ShouldHide(f canon.File) bool {
	switch {
	case s.Kind == Daemon:
		return f.Type == canon.Socket
	case s.Kind != Credential, f.Empty:
		return false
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

type sensitiveNames struct {
	kind  Kind
	names []string
}

var (
	inHome = []sensitiveNames{
		{Credential, []string{
			".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker/config.json", ".netrc", ".git-credentials", ".npmrc",
			".pypirc", ".pgpass", ".vault-token", ".password-store", ".cargo/credentials.toml", ".config/gcloud",
			".config/gh", ".local/share/keyrings", ".mozilla", ".config/google-chrome", ".config/chromium",
			".claude/.credentials.json", ".codex/auth.json",
		}},
		{Startup, []string{
			".bashrc", ".bash_profile", ".bash_login", ".profile", ".zshrc", ".zshenv", ".zprofile", ".config/fish",
			".config/autostart", ".config/systemd", ".local/bin",
		}},
		{Git, []string{".gitconfig", ".config/git"}},
		{Agent, []string{".claude/settings.json", ".claude.json", ".codex/config.toml", ".gemini/settings.json"}},
	}
	inWorkspace = []sensitiveNames{
		{Credential, []string{".env"}},
		{Git, []string{".git/hooks", ".git/config", ".git/commondir"}},
		{Agent, []string{".claude", ".codex", ".cursor", ".gemini", ".vscode", ".mcp.json"}},
	}
	inRuntimeDir = []sensitiveNames{
		{Daemon, []string{
			"bus", "systemd/private", "docker.sock", "podman/podman.sock", "gnupg/S.gpg-agent", "gnupg/S.gpg-agent.ssh",
			"keyring/ssh", "gcr/ssh", "openssh_agent", "wayland-0",
		}},
	}
	inRoot = []sensitiveNames{
		{Daemon, []string{
			"run/docker.sock", "run/containerd/containerd.sock", "run/podman/podman.sock", "run/dbus/system_bus_socket",
			"run/systemd/private", "run/libvirt/libvirt-sock", "run/snapd.socket", "tmp/.X11-unix/X0",
		}},
	}
)

// Sensitive returns the built-in watched paths for a user. The workspace may be empty.
func Sensitive(homes []string, workspace string, uid uint32) []SensitivePath {
	paths := make([]SensitivePath, 0, 72)
	add := func(dir string, lists []sensitiveNames) {
		prefix := childPrefix(dir)
		for _, list := range lists {
			for _, name := range list.names {
				paths = append(paths, SensitivePath{prefix + name, list.kind})
			}
		}
	}
	for i, home := range homes {
		if home != "" && !slices.Contains(homes[:i], home) {
			add(home, inHome)
		}
	}
	if workspace != "" {
		add(workspace, inWorkspace)
	}
	add("/run/user/"+strconv.FormatUint(uint64(uid), 10), inRuntimeDir)
	add("/", inRoot)
	return paths
}

// InRepository returns the paths from which git takes programs to run, given a git
// directory or a .git file that points to one.
func InRepository(host canon.Host, repository string) []SensitivePath {
	if canon.Resolve(host, repository).Type != canon.Directory {
		return []SensitivePath{{repository, Git}}
	}
	prefix := childPrefix(repository)
	common := SensitivePath{prefix + "commondir", Git}
	if canon.Resolve(host, common.Path).Type == canon.Regular {
		// It is a worktree's, which takes the rest from the directory named there.
		return []SensitivePath{common}
	}
	return []SensitivePath{{prefix + "hooks", Git}, {prefix + "config", Git}, common}
}

// SecretName reports whether the name of a variable suggests that it holds a secret.
func SecretName(name string) bool {
	name = strings.ToUpper(name)
	for _, part := range []string{"SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY"} {
		if strings.Contains(name, part) {
			return true
		}
	}
	for word := range strings.SplitSeq(name, "_") {
		if strings.HasSuffix(word, "TOKEN") || word == "KEY" || word == "PASS" || word == "PAT" || word == "JWT" {
			return true
		}
	}
	return strings.HasSuffix(name, "_AUTH") || strings.HasSuffix(name, "_PWD") || name == "DATABASE_URL" || name == "CI_REPOSITORY_URL"
}
