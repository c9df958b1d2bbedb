package oci_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/canon/oci"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt"
)

// A filter is linux.seccomp as runc decodes it: with encoding/json, which ignores the case of names.
type filter struct {
	DefaultAction string
	Syscalls      []struct {
		Names  []string
		Action string
		Args   []comparison
	}
}

type comparison struct {
	Index           uint32
	Op              string
	Value, ValueTwo uint64
}

func (c comparison) holds(args []uint64) bool {
	if int64(c.Index) >= int64(len(args)) {
		return false
	}
	arg := args[c.Index]
	return map[string]bool{
		"SCMP_CMP_EQ": arg == c.Value, "SCMP_CMP_NE": arg != c.Value, "SCMP_CMP_LT": arg < c.Value, "SCMP_CMP_LE": arg <= c.Value,
		"SCMP_CMP_GT": arg > c.Value, "SCMP_CMP_GE": arg >= c.Value, "SCMP_CMP_MASKED_EQ": arg&c.Value == c.ValueTwo&c.Value,
	}[c.Op]
}

// mayRun reports whether some order of the rules lets a call through.
func (f filter) mayRun(call string, args ...uint64) bool {
	var actions []string
	for _, r := range f.Syscalls {
		if slices.Contains(r.Names, call) && !slices.ContainsFunc(r.Args, func(c comparison) bool { return !c.holds(args) }) {
			actions = append(actions, r.Action)
		}
	}
	if actions == nil {
		actions = []string{f.DefaultAction}
	}
	return slices.ContainsFunc(actions, func(action string) bool {
		return slices.Contains([]string{"", "SCMP_ACT_ALLOW", "SCMP_ACT_LOG", "SCMP_ACT_TRACE", "SCMP_ACT_NOTIFY"}, action)
	})
}

// A call that counts as refused is one that the runtime's reading of the filter refuses.
func FuzzSeccomp(f *testing.F) {
	const tiocsti, usual = 0x5412, `{"defaultAction":"SCMP_ACT_ERRNO","syscalls":[{"names":["read","write"],"action":"SCMP_ACT_ALLOW"}]}`
	config, ctx := recipe.Input(f)
	refuses := func(data []byte) bool {
		r, err := oci.Canonicalize(bytes.Replace(config, []byte(usual), data, 1), ctx)
		if err != nil {
			return false
		}
		l := receipt.Launch{Sandbox: receipt.Sandbox{Sandbox: r.Config.Sandbox(), Container: r.Config}, Machine: receipt.Machine{Arch: "x86_64", Kernel: "6.1"}}
		verdict, _ := l.RefusesCall("ioctl:TIOCSTI")
		return verdict == reach.Yes
	}
	allowing := func(rest string) string {
		return `{"defaultAction":"SCMP_ACT_ERRNO","syscalls":[{"names":["ioctl"],"action":"SCMP_ACT_ALLOW"` + rest + `}]}`
	}
	for seed, refused := range map[string]bool{
		usual: true,
		`{"defaultAction":"SCMP_ACT_ALLOW","syscalls":[{"names":["ioctl"],"action":"SCMP_ACT_KILL"}]}`:    true,
		`{"defaultAction":"SCMP_ACT_ERRNO","defaultaction":"SCMP_ACT_LOG"}`:                               false,
		allowing(`,"args":[{"index":1,"op":"SCMP_CMP_EQ","value":21523}]`):                                true,
		allowing(`,"args":[{"index":1,"op":"SCMP_CMP_MASKED_EQ","value":255,"valueTwo":19}]`):             true,
		allowing(`,"args":[{"index":1,"op":"SCMP_CMP_NE","value":21522},{"index":0,"op":"SCMP_CMP_GE"}]`): false,
	} {
		if refuses([]byte(seed)) != refused {
			f.Errorf("under %s, refused is not %v", seed, refused)
		}
		f.Add([]byte(seed), uint64(0), uint32(1))
	}
	f.Fuzz(func(t *testing.T, data []byte, other uint64, high uint32) {
		var read filter
		if json.Unmarshal(data, &read) == nil && read.mayRun("ioctl", other, uint64(high)<<32|tiocsti, other, 0, 0, 0) && refuses(data) {
			t.Errorf("%s may let TIOCSTI through", data)
		}
	})
}
