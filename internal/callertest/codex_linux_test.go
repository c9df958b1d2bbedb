//go:build interop

package callertest

import "testing"

func TestInteropCodexPassesThrough(t *testing.T) {
	WithAccount(t, func(_ *testing.T, a *Account) { a.passesThrough(a.Project("project"), a.Codex("-P", ":workspace")) })
}
