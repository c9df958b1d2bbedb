package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

// capped runs a shell script in dir, where no process may have more than 400 MB
// of data or ten seconds of CPU.
func capped(t *testing.T, dir, script string) (status int, output string) {
	t.Helper()
	cmd := exec.Command("bash", "-c", "ulimit -d 400000 -t 10; "+script)
	cmd.Dir, cmd.Env = dir+"/project", []string{"HOME=" + dir, "PATH=" + sandboxtest.Binary("") + ":" + os.Getenv("PATH"), "GOMAXPROCS=2"}
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

func cappedProject(t *testing.T) string {
	t.Helper()
	sandboxtest.Program(t, "bwrap")
	dir := sandboxtest.Dir(t)
	sandboxtest.WriteFile(t, dir+"/project/file", "")
	if status, out := capped(t, dir, "receipt run -o run.json --preset strict -- true && receipt profile learn run.json -o good.yaml"); status != 0 {
		t.Fatal(out)
	}
	return dir
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	return bomb
}

const (
	asReceipt = "receipt verify input --profile good.yaml"
	asProfile = "receipt verify run.json --profile input"
	asConfig  = "mkdir -p s; cp input s/config.yaml; receipt hash --state s -- bwrap"
)

// An oversized is a script that is given too much, perhaps in the file "input", and how it must end.
type oversized struct {
	name, input, script string
	status              int
	says                string
}

func expectCapped(t *testing.T, dir string, cases []oversized) {
	t.Helper()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			sandboxtest.WriteFile(t, dir+"/project/input", c.input)
			status, out := capped(t, dir, c.script)
			if status != c.status || !strings.Contains(out, c.says) || strings.Contains(out, "goroutine ") || len(out) > 8<<10 {
				t.Errorf("status %d, want %d and %q\n%.600s", status, c.status, c.says, out)
			}
		})
	}
}

// numbered repeats format n times, with each number in turn.
func numbered(format string, n int) string {
	var all []byte
	for i := range n {
		all = fmt.Appendf(all, format, i)
	}
	return string(all)
}

func TestBeyondTheLimits(t *testing.T) {
	t.Parallel()
	dir := cappedProject(t)
	expectCapped(t, dir, []oversized{
		{"endless receipt", "", "receipt verify - --profile good.yaml </dev/zero", 3, "larger than the 16 MiB"},
		{"endless receipt shown", "", "receipt show - </dev/zero", 3, "larger than"},
		{"endless profile", "", "receipt verify run.json --profile /dev/zero", 2, "larger than"},
		{"endless key", "", "receipt verify run.json --no-profile --key /dev/zero", 2, "larger than"},
		{"endless private key", "", "receipt hash --key /dev/zero -- bwrap", 125, "larger than"},
		{"endless checkpoint", "", "receipt log check --since /dev/zero", 2, "larger than"},
		{"endless arguments", "", "receipt hash -- bwrap --args 3 3</dev/zero", 125, "more than the 4 MiB"},
		{"endless content", "", "receipt hash -- bwrap --file 3 /f 3</dev/zero", 125, "MiB allowed"},
		{"deep JSON", `{"verificationMaterial":{"tlogEntries":` + strings.Repeat("[", 8<<20), asReceipt, 3, "not a valid receipt"},
		{"many proofs", `{"verificationMaterial":{"tlogEntries":[` + strings.Repeat("{},", 5<<20) + "{}]}}", asReceipt, 3, "not a valid receipt"},
		{"many signatures", `{"dsseEnvelope":{"signatures":[` + strings.Repeat("{},", 5<<20) + "{}]}}", asReceipt, 3, "not a valid receipt"},
		{"many hashes", `{"verificationMaterial":{"tlogEntries":[{"inclusionProof":{"hashes":[` + strings.Repeat(`"",`, 5<<20) + `""]}}]}}`, asReceipt, 3, "not a valid receipt"},
		{"many subjects", unsigned(`{"subject":[` + strings.Repeat("{},", 3<<20) + "{}]}"), "receipt show input", 3, "not a valid receipt"},
		{"many mounts", unsigned(execution(`"sandbox":{"filesystem":[` + strings.Repeat("{},", 3<<20) + "{}]}")), "receipt show input", 3, "not a valid receipt"},
		{"many files", unsigned(execution(`"watched":{"files":[` + strings.Repeat("{},", 3<<20) + "{}]}")), "receipt show input", 3, "not a valid receipt"},
		{"most values as mounts", unsigned(execution(`"sandbox":{"filesystem":` + nulls(499_000) + "}")), "receipt show input", 3, "an array of more than"},
		{"most values as masks", unsigned(execution(`"masks":` + nulls(499_000))), "receipt show input", 3, "an array of more than"},
		{"longest arrays", unsigned(execution(fmt.Sprintf(`"masks":%s,"watched":{"files":%[1]s},"observation":{"mounts":%[1]s},"sandbox":{"filesystem":%[1]s}`,
			nulls(100_000)))), "receipt show input", 3, "sandbox"},
		{"many names", unsigned(execution(`"watched":{"files":["/ lacks` + strings.Repeat(" a", 5<<20) + `"]}`)), "receipt show input", 3, "not a valid receipt"},
		{"deep unknown field", unsigned(execution(`"new":` + strings.Repeat("[", 8<<20))), "receipt show input", 3, "not a valid receipt"},
		{"aliases in a profile", aliasBomb(), asProfile, 2, "input"},
		{"deep profile", "rules: " + strings.Repeat("[", 1<<20), asProfile, 2, "input"},
		{"long pattern", "version: 1\nrules:\n  readable: ['/" + strings.Repeat("*a", 1<<19) + "']\n", asProfile, 2, "line 3"},
		{"costly pattern", "version: 1\nrules:\n  readable: ['/" + strings.Repeat("*a", 2000) + "b']\n",
			`d=/tmp/$(printf 'a%.0s' {1..250}); receipt hash -- bwrap >/dev/null; receipt run --profile input -- bwrap --ro-bind / $d true`, 125, "readable"},
		{"aliases in the configuration", "watch: [\n" + strings.NewReplacer("\n", ",\n").Replace(aliasBomb()) + "]\n", asConfig, 125, "line 1"},
		{"deep configuration", "watch: " + strings.Repeat("[", 200<<10), asConfig, 125, "config.yaml"},
		{"large configuration", strings.Repeat("#", 300<<10), asConfig, 125, "larger than"},
	})
}

func nulls(n int) string { return "[" + strings.Repeat("null,", n-1) + "null]" }

func execution(members string) string {
	return `{"_type":"https://in-toto.io/Statement/v1","subject":[{"name":"x","digest":{"sha256":"` + strings.Repeat("0", 64) +
		`"}}],"predicateType":"urn:sandbox-receipt:execution:v1","predicate":{` + members + "}}"
}

func unsigned(payload string) string {
	return string(receipttest.Envelope(receipttest.InToto, []byte(payload), "nobody"))
}

// Real callers come close to bwrap's 9,000 words, with 600 KB of options.
func TestWithinTheLimits(t *testing.T) {
	t.Parallel()
	dir := cappedProject(t)
	options := strings.Fields("--ro-bind / / --unshare-all --cap-drop ALL --clearenv --tmpfs /mnt")
	for i := 0; len(options) < 8980; i++ {
		options = append(options, "--symlink", strings.Repeat("t", 100), fmt.Sprintf("/mnt/%0100d", i))
	}
	sandboxtest.WriteFile(t, dir+"/project/options", strings.Join(options, "\x00"))
	status, out := capped(t, dir, `set -e; test $(wc -c <options) -gt 600000
		receipt run -o big.json -- bwrap --args 3 /bin/true 3<options
		receipt profile learn big.json -o big.yaml
		receipt verify big.json --profile big.yaml
		receipt export -o big.zip big.json
		receipt verify big.zip --profile big.yaml`)
	if status != 0 {
		t.Errorf("status %d\n%.2000s", status, out)
	}
}
