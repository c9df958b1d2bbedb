package canon

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// EgressVersion is the version of a sandbox that has [Egress], and of no other.
const EgressVersion = 2

// MaxEgress is the most hosts, and the most ranges, that an [Egress] holds.
const MaxEgress = 1000

// ProxyAddress is where the command finds the wrapper's proxy. The port lies above
// those that Linux hands out, and clear of those that servers favour.
const ProxyAddress = "127.0.0.1:61080"

// Egress is what a sandbox with a network of its own can reach through the
// wrapper's proxy. A nil Egress allows nothing.
type Egress struct {
	// Addresses holds the ranges, in CIDR form, in which an allowed host may lie
	// although they are not public. It is sorted.
	Addresses []string `json:"addresses,omitempty"`
	// Hosts holds patterns as [HostPattern.String] writes them, sorted.
	Hosts []string `json:"hosts,omitempty"`
}

// ParseEgress returns the canonical form of hosts for [ParseHostPattern] and ranges for
// [ParseAddressRange], or nil if there are neither.
func ParseEgress(hosts, addresses []string) (*Egress, error) {
	switch {
	case len(hosts)+len(addresses) == 0:
		return nil, nil
	case max(len(hosts), len(addresses)) > MaxEgress:
		return nil, fmt.Errorf("at most %d hosts and %[1]d ranges can be allowed: use wildcards and wider ranges", MaxEgress)
	}
	patterns, hostErr := parseAll(hosts, ParseHostPattern)
	ranges, rangeErr := parseAll(addresses, ParseAddressRange)
	if err := errors.Join(hostErr, rangeErr); err != nil {
		return nil, err
	}
	if len(hosts) == 0 {
		return nil, errors.New("an allowed address only says where an allowed host may lie, and no host is allowed: add --allow-host, or allow_hosts")
	}
	return &Egress{Hosts: canonicalHosts(patterns), Addresses: canonicalRanges(ranges)}, nil
}

func parseAll[T any](list []string, parse func(string) (T, error)) (parsed []T, err error) {
	for _, s := range list {
		item, err := parse(s)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, item)
	}
	return parsed, nil
}

// canonicalHosts keeps a name that a wildcard covers, since naming it puts it in clear.
func canonicalHosts(patterns []HostPattern) (hosts []string) {
	allowed := map[HostPattern]bool{}
	for _, p := range patterns {
		for _, one := range p.EachPort() {
			allowed[one] = true
		}
	}
	for p := range allowed {
		if both := (HostPattern{Name: p.Name}); both.Covers(p) && allowed[both.EachPort()[0]] && allowed[both.EachPort()[1]] {
			p = both
		}
		hosts = insertSorted(hosts, p.String())
	}
	return hosts
}

func canonicalRanges(ranges []netip.Prefix) (addresses []string) {
	for _, r := range ranges {
		if !slices.ContainsFunc(ranges, func(outer netip.Prefix) bool { return outer != r && rangeCovers(outer, r) }) {
			addresses = insertSorted(addresses, r.String())
		}
	}
	return addresses
}

// ParseAddressRange reads a range in CIDR form, or one address.
func ParseAddressRange(s string) (netip.Prefix, error) {
	s = strings.TrimSpace(s)
	r, err := netip.ParsePrefix(s)
	if a, addrErr := netip.ParseAddr(s); addrErr == nil && a.Zone() == "" {
		r, err = netip.PrefixFrom(a, a.BitLen()), nil
	}
	const mappedBits = 96
	switch {
	case strings.Contains(s, "@"):
		return netip.Prefix{}, errors.New("a range takes no user name or password: give one such as 10.0.0.0/8")
	case strings.ContainsAny(s, ",; \t\n"):
		return netip.Prefix{}, fmt.Errorf("bad range %.80q: it is a list: give each range by itself", s)
	case err != nil:
		return netip.Prefix{}, fmt.Errorf("bad range %.80q: give one such as 10.0.0.0/8 or fd00::/8, or one address with no port", s)
	case r != r.Masked():
		return netip.Prefix{}, fmt.Errorf("bad range %q: it does not begin at that address: give %s for all of it, or %s alone", s, r.Masked(), netip.PrefixFrom(r.Addr(), r.Addr().BitLen()))
	case r.Addr().Is4In6():
		return netip.PrefixFrom(r.Addr().Unmap(), r.Bits()-mappedBits), nil
	}
	return r, nil
}

func rangeCovers(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// Patterns returns e's hosts, or none if one is malformed.
func (e *Egress) Patterns() (patterns []HostPattern) {
	if e != nil {
		patterns, _ = parseAll(e.Hosts, ParseHostPattern)
	}
	return patterns
}

// Ranges returns e's addresses, or none if one is malformed.
func (e *Egress) Ranges() (ranges []netip.Prefix) {
	if e != nil {
		ranges, _ = parseAll(e.Addresses, ParseAddressRange)
	}
	return ranges
}

// CoversHost reports whether e's hosts together allow all that p does.
func (e *Egress) CoversHost(p HostPattern) bool { return hostsCover(e.Patterns(), p) }

func hostsCover(patterns []HostPattern, p HostPattern) bool {
	return !slices.ContainsFunc(p.EachPort(), func(one HostPattern) bool {
		return !slices.ContainsFunc(patterns, func(outer HostPattern) bool { return outer.Covers(one) })
	})
}

// CoversRange reports whether one of e's ranges holds all of r.
func (e *Egress) CoversRange(r netip.Prefix) bool { return rangesCover(e.Ranges(), r) }

func rangesCover(ranges []netip.Prefix, r netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(outer netip.Prefix) bool { return rangeCovers(outer, r) })
}
