package reach_test

import (
	"slices"
	"testing"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

func TestEachEditionHoldsTheOneBefore(t *testing.T) {
	list := func(e reach.Edition, uid uint32) []reach.SensitivePath { return e.Sensitive([]string{"/h"}, "/w", uid) }
	first, second := list(reach.Edition1, 0), list(reach.Edition2, 0)
	if len(first) != 67 || !slices.Equal(first, list(0, 0)) {
		t.Errorf("the released list has %d paths, or is not the zero value's", len(first))
	}
	for _, s := range first {
		if !slices.Contains(second, s) {
			t.Errorf("edition 2 lacks %v", s)
		}
	}
	shadow := reach.SensitivePath{Path: "/etc/shadow", Kind: reach.Credential}
	if slices.Contains(first, shadow) || !slices.Contains(second, shadow) || slices.Contains(list(reach.Edition2, 1000), shadow) {
		t.Error("/etc/shadow belongs to edition 2, for root alone")
	}
}

func TestServedStoreCountsFromEdition2(t *testing.T) {
	s := reach.SensitivePath{Path: "/w/.env", Kind: reach.Credential}
	for _, f := range []canon.File{{Type: canon.FIFO}, {Type: canon.Socket}} {
		if s.ShouldHide(f) || reach.Edition(0).ShouldHide(s, f) || !reach.Edition2.ShouldHide(s, f) {
			t.Errorf("a %s is misjudged", f.Type)
		}
	}
}
