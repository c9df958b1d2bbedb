package secret_test

import (
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/secret"
)

// No text before a token keeps it from being found.
func FuzzTextBeforeAToken(f *testing.F) {
	for _, seed := range []string{
		"<password>\n ${env.P}\n</password>", `alias a='b'; export A="$(c)" B=${C:-d}`, `{"env": {"A": "b"}, "args": ["--key", "c"]}`,
		`Credentials("a", "b", "c", d)`, "url = https://me@example.com/t/a", "eJwrSS0uAQAEXQHB",
		`A_KEY = { value = "\x24a" } B_KEY='$b' C_KEY=~/c D_KEY=*d --token -e -u a:%s &quot;`,
	} {
		f.Add(seed)
	}
	line := "\nGITHUB_TOKEN=ghp_" + strings.Repeat("a", 36) + "\n"
	f.Fuzz(func(t *testing.T, text string) {
		for name, finds := range map[string]func(string) bool{
			"InSettings": secret.InSettings, "HoldsLogin": secret.HoldsLogin, "InCommands": secret.InCommands, "Possible": secret.Possible,
			"InShell": secret.InShell,
		} {
			// By itself, the text may end anywhere.
			if finds(text); !finds(text + line) {
				t.Errorf("%s misses a token after %q", name, text)
			}
		}
		if secret.Harmless("A", text+line) {
			t.Errorf("a token after %q is harmless", text)
		}
	})
}
