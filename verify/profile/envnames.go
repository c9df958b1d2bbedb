package profile

import (
	"slices"
	"strings"
	"sync"

	"github.com/sandbox-receipt/receipt/canon/reach"
)

// bookkeepingNames are set by terminals, logins and CI systems to describe a
// session. A final * stands for any rest that does not suggest a secret. The
// list is part of the format.
const bookkeepingNames = `
	COLORFGBG COLORTERM COLUMNS LINES LS_COLORS LSCOLORS TERM TERM_* TERMINATOR_* TILIX_ID VTE_VERSION WINDOWID WINDOWPATH
	ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* ITERM_* KITTY_* KONSOLE_* LC_TERMINAL LC_TERMINAL_VERSION WEZTERM_* WT_PROFILE_ID
	WT_SESSION SHELL_SESSION_ID STY TMUX TMUX_PANE WINDOW ZELLIJ ZELLIJ_* GPG_TTY TTY STARSHIP_SESSION_KEY ATUIN_SESSION
	ATUIN_HISTORY_ID VSCODE_IPC_HOOK_CLI VSCODE_GIT_IPC_HANDLE WSL_INTEROP KITTY_PUBLIC_KEY P9K_TTY _P9K_TTY _P9K_SSH_TTY
	MCFLY_SESSION_ID POSH_PID POSH_SESSION_ID GIO_LAUNCHED_DESKTOP_FILE_PID

	LOGNAME USER USERNAME MAIL HOSTNAME MOTD_SHOWN SSH_AGENT_PID SSH_AUTH_SOCK SSH_CLIENT SSH_CONNECTION SSH_TTY SUDO_COMMAND
	SUDO_GID SUDO_UID SUDO_USER DBUS_SESSION_BUS_ADDRESS DESKTOP_SESSION DESKTOP_STARTUP_ID DISPLAY WAYLAND_DISPLAY XAUTHORITY
	SESSION_MANAGER INVOCATION_ID JOURNAL_STREAM MANAGERPID SYSTEMD_EXEC_PID XDG_ACTIVATION_TOKEN XDG_CURRENT_DESKTOP
	XDG_RUNTIME_DIR XDG_SEAT XDG_SEAT_PATH XDG_SESSION_CLASS XDG_SESSION_DESKTOP XDG_SESSION_ID XDG_SESSION_PATH
	XDG_SESSION_TYPE XDG_VTNR TERM_SESSION_ID ITERM_SESSION_ID KONSOLE_DBUS_SESSION RECEIPT_STATE

	CI CI_* GITHUB_* GITLAB_* RUNNER_* ImageOS ImageVersion BUILD_ID BUILD_NUMBER BUILD_TAG BUILD_URL JOB_NAME JOB_URL
	ACTIONS_ORCHESTRATION_ID
`

// bookkeeping holds the whole names as a set, and the prefixes as a list.
var bookkeeping = sync.OnceValues(func() (names map[string]bool, prefixes []string) {
	names = map[string]bool{}
	for name := range strings.FieldsSeq(bookkeepingNames) {
		if prefix, ok := strings.CutSuffix(name, "*"); ok {
			prefixes = append(prefixes, prefix)
		} else {
			names[name] = true
		}
	}
	return names, prefixes
})

func isBookkeeping(name string) bool {
	names, prefixes := bookkeeping()
	return names[name] || slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) }) && !reach.SecretName(name)
}

// isLoaderVariable reports whether name can make the dynamic loader or the C
// library run other code.
func isLoaderVariable(name string) bool {
	return strings.HasPrefix(name, "LD_") || name == "GCONV_PATH" || name == "GLIBC_TUNABLES"
}
