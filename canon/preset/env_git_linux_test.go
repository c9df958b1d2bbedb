package preset_test

import (
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/internal/testkit/runtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

func TestGitStartsWithoutItsNumberedSettings(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := runtest.New(t)
		w.Git("init")
		w.Config.Env = append(w.Config.Env, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=X-Pin: 1234")
		check(t, w, preset.Agent, preset.Config{}, []string{"git status"}, []string{"printenv GIT_CONFIG_VALUE_0"})
	})
}

func TestGitKeepsHarmlessNumberedSettings(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := runtest.New(t)
		w.Git("init")
		w.Config.Env = append(w.Config.Env, "GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=user.name", "GIT_CONFIG_VALUE_0=Bot O'Neil",
			"GIT_CONFIG_KEY_1=user.email", "GIT_CONFIG_VALUE_1=bot@example.com")
		works := []string{`test "$(git config user.name)" = "Bot O'Neil"`, `test "$(git config user.email)" = bot@example.com`}
		check(t, w, preset.Agent, preset.Config{}, works, []string{"printenv GIT_CONFIG_KEY_0"})
	})
}
