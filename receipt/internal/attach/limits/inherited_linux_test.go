package limits

import (
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestCgroupLimits(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"v2/a/memory.max": "1000", "v2/a/b/memory.max": "max", "v2/a/b/pids.max": "7", "v2/a/b/cpu.max": "50000 100000", "v2/a/cpu.max": "max 100000",
		"cpu,cpuacct/a/cpu.cfs_quota_us": "200000", "cpu,cpuacct/a/cpu.cfs_period_us": "100000", "cpu,cpuacct/cpu.cfs_quota_us": "-1",
		"memory/a/memory.limit_in_bytes": "9223372036854771712",
	} {
		sandboxtest.WriteFile(t, dir+"/"+name, content+"\n")
	}
	mounts := []canon.Mount{
		{Point: dir + "/v2", Type: "cgroup2", Root: "/"}, {Point: dir + "/cpu,cpuacct", Type: "cgroup", Root: "/"}, {Point: dir + "/memory", Type: "cgroup", Root: "/"},
	}
	for controllers, want := range map[string][]receipt.Limit{
		"":            {{Name: "memory.max", Value: 1000}, {Name: "pids.max", Value: 7}, {Name: "cpu.max", Value: 500000}},
		"cpu,cpuacct": {{Name: "cpu.max", Value: 2000000}},
		"memory":      nil,
	} {
		if got := cgroupLimits(mounts, strings.Split(controllers, ","), "/a/b"); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", controllers, got, want)
		}
	}
}
