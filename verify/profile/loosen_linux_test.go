package profile_test

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/receipt/run"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// drawBounds gives the run some hosts, limits and hidden paths, and perhaps the filter.
func (w untidy) drawBounds(r *rand.Rand, options []string) {
	some := func(from ...string) []string {
		return slices.DeleteFunc(from, func(string) bool { return r.IntN(2) == 0 })
	}
	if slices.Contains(options, "--unshare-net") && r.IntN(4) > 0 {
		w.Config.Network.AllowHosts = append(some("*.a.example.org", "b.example.com:8443", "[2001:db8::1]:443"), "example.com:443")
		w.Config.Network.AllowAddresses = some("10.1.0.0/16", "fd00::/64")
	}
	w.Config.DefaultFilter, w.Config.Limits = r.IntN(2) == 0, receipt.Quota{}
	for _, name := range some("memory", "pids", "cpu", "time") {
		w.Config.Limits[receipt.LimitName(name)] = map[string]uint64{"memory": 1 << 30, "pids": 100, "cpu": 100, "time": 1000}[name] + r.Uint64N(1000)
	}
	w.Config.Hide = some("~/.aws", "~/.config/gh", "~/vault", "~/later", "${workspace}/private", "${workspace}/api/.env")
}

// loosenEach requires that p passes the run as it is, and with no one bound loosened.
// It returns how many it tried.
func (w untidy) loosenEach(p *profile.Profile, options []string) (wider int) {
	w.t.Helper()
	if causes := w.causes(p, options); len(causes) > 0 {
		w.t.Errorf("its own run: %s", causes[0].Text)
	}
	refused := func(what string, options []string, loosen func(*run.Config)) {
		saved := w.Config
		defer func() { w.Config = saved }()
		w.Config.Limits = maps.Clone(saved.Limits)
		loosen(&w.Config)
		if wider++; len(w.causes(p, options)) == 0 {
			w.t.Errorf("it passes with %s", what)
		}
	}
	for name := range w.Config.Limits {
		refused("no limit on "+string(name), options, func(c *run.Config) { delete(c.Limits, name) })
		refused("more "+string(name), options, func(c *run.Config) { c.Limits[name]++ })
	}
	paths := w.paths()
	for _, name := range w.Config.Hide {
		saved, before := w.Config.Hide, w.powers(options, paths)
		less := slices.DeleteFunc(slices.Clone(saved), func(other string) bool { return other == name })
		w.Config.Hide = less
		after := w.powers(options, paths)
		w.Config.Hide = saved
		if slices.ContainsFunc(paths, func(p string) bool { return after["read "+p] && !before["read "+p] }) {
			refused("no mask on "+name, options, func(c *run.Config) { c.Hide = less })
		}
	}
	if w.Config.DefaultFilter {
		refused("no filter", options, func(c *run.Config) { c.DefaultFilter = false })
	}
	if !slices.Contains(options, "--unshare-net") {
		return wider
	}
	shared := slices.DeleteFunc(slices.Clone(options), func(word string) bool { return word == "--unshare-net" })
	refused("the host's network", shared, func(c *run.Config) { c.Network = run.Network{} })
	for _, host := range []string{"example.com", "*.example.org"} {
		refused(host, options, func(c *run.Config) { c.Network.AllowHosts = append(slices.Clip(c.Network.AllowHosts), host) })
	}
	if w.Config.Network.AllowHosts != nil {
		refused("a wider range", options, func(c *run.Config) { c.Network.AllowAddresses = []string{"10.0.0.0/15"} })
	}
	return wider
}
