package reach

import (
	"slices"
	"strconv"
)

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

// Sensitive is [Edition.Sensitive] of [Edition1].
func Sensitive(homes []string, workspace string, uid uint32) []SensitivePath {
	return Edition1.Sensitive(homes, workspace, uid)
}

// Sensitive returns the built-in watched paths for a user. The workspace may be empty.
func (e Edition) Sensitive(homes []string, workspace string, uid uint32) []SensitivePath {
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
