package launch

import (
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/preset"
)

func TestCommandLine(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		Request
		args, want string
	}{
		{Request{}, "bwrap --dev /dev true", `^bwrap --dev /dev true$`},
		{Request{Preset: "strict"}, "make test", `^bwrap --.* -- make test$`},
		{Request{Preset: "strict", Adjust: preset.Config{Env: []string{"A=b"}}}, "true", ` --setenv A b `},
		{Request{Preset: "strict"}, "/usr/bin/bwrap true", `^a preset takes the place of bwrap`},
		{Request{Adjust: preset.Config{NoNetwork: true}}, "bwrap true", `add --preset`},
		{Request{Adjust: preset.Config{Hidden: []string{".env"}}}, "bwrap true", `add --preset`},
	} {
		line, err := c.CommandLine(strings.Fields(c.args))
		got := strings.Join(line, " ")
		if err != nil {
			got = err.Error()
		}
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s: got %q, want %s", c.args, got, c.want)
		}
	}
}
