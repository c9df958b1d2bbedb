package preset_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/lint"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

func TestAgentDropsSecretVariables(t *testing.T) {
	sandboxtest.EachUser(t, func(t *testing.T) {
		w := newWorld(t)
		secrets := map[string]string{
			"DOCKER_AUTH_CONFIG": secret, "SSHPASS": secret, "PIP_INDEX_URL": "https://ada:" + secret + "@index.example", "OPTS": "--token=" + secret,
		}
		const commit = "COMMIT=da39a3ee5e6b4b0d3255bfef95601890afd80709"
		w.Config.Env = append(w.Config.Env, commit)
		for name, value := range secrets {
			w.Config.Env = append(w.Config.Env, name+"="+value)
		}
		text, err := profile.Builtin(preset.Agent)
		w.Must(err)
		p, err := profile.Load(text, nil)
		w.Must(err)
		w.Config.WatchFor = p.Watch
		causes := func(e *receipt.Execution) []profile.Cause { return p.Assess(&e.Launch).Match(e).Causes }

		words, err := options(w, preset.Agent, preset.Config{})
		w.Must(err)
		if e, env := w.Shell(words, "env"); strings.Contains(env, secret) || !strings.Contains(env, commit) || causes(e) != nil {
			t.Errorf("the command gets\n%s\nand the profile says %+v", env, causes(e))
		}
		for name := range secrets {
			i := slices.Index(words, name)
			e, env := w.Shell(slices.Concat(words[:i-1], words[i+1:]), "env")
			if !strings.Contains(env, secret) || causes(e) == nil || !slices.Contains(warnings(e), lint.SecretInEnv) {
				t.Errorf("without --unsetenv %s: found %v, and the profile says %+v", name, warnings(e), causes(e))
			}
			if e.Edition = reach.Edition1; slices.Contains(warnings(e), lint.SecretInEnv) {
				t.Errorf("%s is a finding in edition 1", name)
			}
		}
	})
}
