package wrap_test

import (
	"slices"
	"strings"
	"testing"
)

func TestWildcardRevealsNoSecret(t *testing.T) {
	t.Parallel()
	const marker = "hunter2x"
	secrets := []string{"NODE_AUTH_TOKEN=" + marker, "NODE_COPY=x" + marker, "NODE_OPTIONS=--token=pw-one", "NODE_MIRROR=https://ada:pw-two@mirror.example",
		"NODE_CACHE=redis-cli -a pw-three"}
	inEachWorld(t, func(w *world) {
		run := func(flags ...string) {
			cmd := w.sh(w.run(flags...), sound, "true")
			cmd.Env = slices.Concat(cmd.Env, secrets, []string{"NODE_ENV=production"})
			w.ok(cmd)
		}
		run("--reveal-env", "NODE_*", "--reveal-env", "NODE_AUTH_TOKE?", "--reveal-env", "[N]ODE_OPTIONS")
		for _, value := range []string{marker, "pw-one", "pw-two", "pw-three"} {
			if strings.Contains(w.everythingStored(), value) {
				w.Errorf("the state directory holds %s", value)
			}
		}
		e := w.last()
		if e.Sandbox.Env["NODE_ENV"] != "production" || !slices.Equal(e.SecretValues, []string{"NODE_MIRROR", "NODE_OPTIONS"}) {
			w.Errorf("revealed %v, and signed %q as secret", e.Sandbox.Env, e.SecretValues)
		}
		run("--reveal-env", "NODE_*", "--reveal-env", "NODE_AUTH_TOKEN")
		if got := w.last().Sandbox.Env["NODE_AUTH_TOKEN"]; got != marker {
			w.Errorf("asked for by name: got %q", got)
		}
	})
}
