package canon_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
)

var goodHosts = map[string]string{
	" API.Example.com. ":         "api.example.com",
	"*.example.com:08443":        "*.example.com:8443",
	"*.example.co.uk":            "*.example.co.uk",
	"HTTPS://example.com/":       "example.com:443",
	"http://example.com":         "example.com:80",
	"ssh://example.com:22":       "example.com:22",
	"example.com/":               "example.com",
	"my_host":                    "my_host",
	"xn--bcher-kva.example":      "xn--bcher-kva.example",
	"1password.example":          "1password.example",
	"10.0.0.1:5000":              "10.0.0.1:5000",
	"::1":                        "[::1]",
	"http://[2001:DB8:0::1]:81/": "[2001:db8::1]:81",
	"[::ffff:10.0.0.1]":          "10.0.0.1",
}

var badHosts = map[string]string{
	"": "no name", ":80": "no name", "*": "every host", "*:443": "every host", "*.com": "anyone can register", "*.co.uk": "anyone can register",
	"*example.com": "whole first label", "a.*.example.com": "whole first label", ".example.com": "*.example.com",
	"a.example,b.example": "a list", "a.example b.example": "a list", "a.example:80,443": "a list",
	"https://example.com/hunter2": "give example.com:443", "https://example.com?hunter2": "give example.com:443",
	"https://me:hunter2@example.com": "no user name", "git@example.com:hunter2": "no user name", "ftp://example.com": "give HOST:PORT",
	"10.0.0.0/8": "a range", "example.com:0": "port", "example.com:65536": "port", "example.com:": "port", "example.com:*": "port",
	"a..example": "labels", "-a.example": "labels", "a\x00.example": "labels", strings.Repeat("a", 64) + ".example": "labels", "fe80::1%eth0": "labels",
	"b\u00fccher.example": "xn--", "\u212aey.example": "not ASCII", "[example.com]": "brackets", "[::1": "brackets",
	"0x7f.1": "four decimal", "2130706433": "four decimal", "127.1": "four decimal", "0177.0.0.1": "four decimal", "0x7f000001": "four decimal",
	"*.0.0.1": "four decimal",
}

func TestParseHostPattern(t *testing.T) {
	for s, want := range goodHosts {
		if p, err := canon.ParseHostPattern(s); err != nil || p.String() != want {
			t.Errorf("%q: got %v, %v, want %s", s, p, err, want)
		}
	}
	for s, cause := range badHosts {
		if p, err := canon.ParseHostPattern(s); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, %v, want an error with %q", s, p, err, cause)
		}
	}
}

func TestParseAddressRange(t *testing.T) {
	for s, want := range map[string]string{
		" 10.0.0.0/8": "10.0.0.0/8", "127.0.0.1": "127.0.0.1/32", "FD00::/8": "fd00::/8", "::ffff:10.0.0.1": "10.0.0.1/32", "0.0.0.0/0": "0.0.0.0/0",
		"10.1.2.3/8": "give 10.0.0.0/8 for all of it, or 10.1.2.3/32 alone", "10.0.0.0/8,::1": "a list",
		"10.0.0.0/33": "such as", "10/8": "such as", "example.com": "such as", "10.0.0.1:80": "no port", "fe80::1%eth0": "such as", "": "such as",
	} {
		r, err := canon.ParseAddressRange(s)
		if _, notRange := netip.ParsePrefix(want); notRange == nil && r.String() != want || notRange != nil && !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, %v, want %s", s, r, err, want)
		}
	}
}

func TestEgressCovers(t *testing.T) {
	e, err := canon.ParseEgress(strings.Fields("*.example.com example.org:8443 *.example.net:80 a.example.net:443"), []string{"10.0.0.0/8"})
	receipttest.Check(t, err)
	for s, want := range map[string]bool{
		"a.example.com": true, "a.b.example.com:80": true, "*.a.example.com": true, "example.org:8443": true, "a.example.net": true,
		"example.com": false, "aexample.com": false, "a.example.com.example": false, "a.example.com:8443": false,
		"example.org": false, "a.example.org:8443": false, "*.example.org:8443": false, "b.example.net": false,
	} {
		p, err := canon.ParseHostPattern(s)
		if err != nil || e.CoversHost(p) != want || (*canon.Egress)(nil).CoversHost(p) {
			t.Errorf("%s: want %v; %v", s, want, err)
		}
	}
	for s, want := range map[string]bool{"10.0.0.0/8": true, "10.9.0.1/32": true, "10.0.0.0/7": false, "11.0.0.0/8": false, "::/0": false} {
		if e.CoversRange(netip.MustParsePrefix(s)) != want {
			t.Errorf("%s: want %v", s, want)
		}
	}
}

// withEgress takes hosts and ranges in one list, or "shared".
func withEgress(t *testing.T, list string) *canon.Sandbox {
	if list == "shared" {
		return receipttest.Run{}.Execution(t).Sandbox.Sandbox
	}
	s := receipttest.Run{Options: "--unshare-net"}.Execution(t).Sandbox.Sandbox
	var hosts, addresses []string
	for word := range strings.FieldsSeq(list) {
		if strings.Contains(word, "/") {
			addresses = append(addresses, word)
		} else {
			hosts = append(hosts, word)
		}
	}
	var err error
	if s.Egress, err = canon.ParseEgress(hosts, addresses); s.Egress != nil {
		s.Version = canon.EgressVersion
	}
	receipttest.Check(t, err)
	return s
}

func TestDiffKnowsEgress(t *testing.T) {
	for _, c := range []struct {
		want, got string
		direction canon.Direction
	}{
		{"", "a.example", canon.Wider},
		{"a.example", "", canon.Narrower},
		{"a.example", "A.example:80 a.example:443", canon.Same},
		{"a.example", "b.example", canon.Wider},
		{"a.example", "a.example:443", canon.Narrower},
		{"a.example:443", "a.example", canon.Wider},
		{"*.a.example", "b.a.example", canon.Narrower},
		{"b.a.example", "*.a.example", canon.Wider},
		{"a.example", "a.example 10.0.0.0/8", canon.Wider},
		{"a.example 10.0.0.0/8", "a.example 10.0.0.0/16", canon.Narrower},
		{"shared", "a.example 10.0.0.0/8", canon.Narrower},
		{"a.example", "shared", canon.Wider},
	} {
		if diff := canon.Diff(withEgress(t, c.want), withEgress(t, c.got), &canon.Facts{}); canon.Overall(diff) != c.direction {
			t.Errorf("%q to %q: got %+v, want %s", c.want, c.got, diff, c.direction)
		}
	}
}

func TestEgressHasOneForm(t *testing.T) {
	for name, spoil := range map[string]func(*canon.Sandbox){
		"version 1":         func(s *canon.Sandbox) { s.Version = canon.Version },
		"version 2 without": func(s *canon.Sandbox) { s.Egress = nil },
		"empty":             func(s *canon.Sandbox) { s.Egress = new(canon.Egress) },
		"out of order":      func(s *canon.Sandbox) { slices.Reverse(s.Egress.Hosts) },
		"respelled":         func(s *canon.Sandbox) { s.Egress.Addresses[0] = "10.0.0.1" },
		"shared":            func(s *canon.Sandbox) { s.Namespaces.Net = canon.Shared },
		"a proxy variable":  func(s *canon.Sandbox) { s.Env = map[string]string{"no_proxy": "*"} },
	} {
		s := withEgress(t, "a.example b.example 10.0.0.1/32")
		_, before := s.Hash()
		spoil(s)
		if _, after := s.Hash(); before != nil || after == nil {
			t.Errorf("%s: got %v, and then %v", name, before, after)
		}
	}
}

func FuzzParseEgress(f *testing.F) {
	for _, list := range []map[string]string{goodHosts, badHosts} {
		for s := range list {
			f.Add(s, "example.com:80", "::ffff:10.0.0.0/104")
		}
	}
	f.Fuzz(func(t *testing.T, a, b, address string) {
		e, err := canon.ParseEgress([]string{a, b}, []string{address})
		if err != nil {
			return
		}
		again, err := canon.ParseEgress(e.Hosts, e.Addresses)
		if err != nil || !slices.Equal(again.Hosts, e.Hosts) || !slices.Equal(again.Addresses, e.Addresses) {
			t.Fatalf("%v becomes %v, %v", e, again, err)
		}
		given := &canon.Egress{Hosts: []string{a, b}}
		for _, p := range slices.Concat(e.Patterns(), given.Patterns()) {
			if !e.CoversHost(p) || !given.CoversHost(p) {
				t.Errorf("%v and %v differ on %v", e, given, p)
			}
		}
	})
}
