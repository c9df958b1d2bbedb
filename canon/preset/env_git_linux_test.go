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
