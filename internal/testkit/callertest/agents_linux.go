package callertest

import (
	"os"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// A Caller returns the command line that runs a shell script in its sandbox.
type Caller func(script string) []string

// SrtSettings allow no network, hide ~/.ssh and .env, and let the working
// directory be written.
const SrtSettings = `{
	"network": {"allowedDomains": [], "deniedDomains": []},
	"filesystem": {"denyRead": ["~/.ssh", ".env"], "allowWrite": ["."], "denyWrite": []}
}`

// Srt returns Anthropic's sandbox runtime with those settings, such as [SrtSettings].
func (a *Account) Srt(settings string) Caller {
	a.t.Helper()
	for _, helper := range []string{"node", "socat", "rg"} {
		sandboxtest.Program(a.t, helper)
	}
	srt, file := sandboxtest.Program(a.t, "srt"), sandboxtest.Dir(a.t)+"/settings.json"
	sandboxtest.WriteFile(a.t, file, settings)
	return func(script string) []string { return []string{srt, "-s", file, "-c", script} }
}

// Codex returns `codex sandbox` with those options, such as "-P", ":workspace".
// Its configuration is .codex/config.toml in the home.
func (a *Account) Codex(options ...string) Caller {
	a.t.Helper()
	codex := sandboxtest.Program(a.t, "codex")
	a.check(os.MkdirAll(a.Home+"/.codex", 0o700))
	return func(script string) []string {
		return append(append([]string{codex, "sandbox"}, options...), "--", "sh", "-c", script)
	}
}
