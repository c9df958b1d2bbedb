package runc

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

// What the runtime is given must mean what the caller's words were taken for.
func FuzzCall(f *testing.F) {
	f.Add("--root /r --systemd-cgroup run c -d -b=/b -no-pivot")
	f.Add("exec --cgroup sub -p /p --tty=false -- c ls")
	f.Add("kill --all c 9")
	f.Fuzz(func(t *testing.T, line string) {
		call, err := Parse(strings.Split(line, " "))
		if err != nil || !call.Recorded() {
			return
		}
		again, err := Parse(call.Args())
		if err != nil || again.Verb != call.Verb || again.ID != call.ID || !slices.Equal(again.global, call.global) || !slices.Equal(again.options, call.options) {
			t.Errorf("%q is passed on as %q, which is %+v: %v", line, call.Args(), again, err)
		}
	})
}

// A configuration that has been masked still reads, and has the mask.
func FuzzConfig(f *testing.F) {
	f.Add([]byte(`{"root":{"path":"r","x":1},"process":{"args":["a"],"user":{"uid":1}},"mounts":[{"source":"a","options":["rbind"]}],"linux":{"maskedPaths":["/m"]}}`))
	receipttest.InMemory(f)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (*Container, error) {
			if err := os.WriteFile(dir+"/config.json", data, 0o600); err != nil {
				t.Fatal(err)
			}
			call, _ := Parse([]string{"create", "-b", dir, "c"})
			return Read(call)
		}
		c, err := read(data)
		if err != nil || c.Mask([]string{"/key"}) != nil {
			return
		}
		if again, err := read(c.Config); err != nil || !slices.Contains(again.config.Linux.MaskedPaths, "/key") {
			t.Errorf("%s became %s: %v", data, c.Config, err)
		}
		exec, _ := Parse(strings.Fields("exec -e B=2 -u 7 -c CAP_KILL c ls"))
		if process, err := c.config.processOf(exec); err == nil && !strings.Contains(string(process), `"args":["ls"]`) {
			t.Errorf("the process is %s", process)
		}
	})
}
