package canon_test

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/sandbox-receipt/receipt/canon"
)

func FuzzEscape(f *testing.F) {
	for _, seed := range []string{"", "plain", "\xff", "\ufffd", "a\xc3", "\xed\xa0\x80", "\xc3\xa9\xa9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if strings.Contains(raw, "\x00") {
			return
		}
		if s := canon.Escape(raw); !utf8.ValidString(s) || canon.Unescape(s) != raw || utf8.ValidString(raw) && s != raw {
			t.Errorf("Escape(%q) = %q", raw, s)
		}
	})
}

func FuzzMount(f *testing.F) {
	f.Add(`/a\040b\134040 ext4 254:0 /x ro,nodev`)
	f.Add("/ tmpfs 0:1 / rw")
	f.Fuzz(func(t *testing.T, line string) {
		var m, again canon.Mount
		if m.UnmarshalText([]byte(line)) != nil {
			return
		}
		text, _ := m.MarshalText()
		if err := again.UnmarshalText(text); err != nil || again != m {
			t.Errorf("%q is %+v, and then %+v (%v)", line, m, again, err)
		}
	})
}

func TestFileText(t *testing.T) {
	for line, want := range map[string]canon.File{
		"/":                           {Path: "/", Type: canon.Directory},
		`/a\040file empty`:            {Path: "/a file", Type: canon.Directory, Empty: true},
		"/a file empty links 2":       {Path: "/a", Type: canon.Regular, Empty: true, Links: 2},
		`/a symlink to lacks\040\134`: {Path: "/a", Type: canon.Link, Target: `lacks \`},
		`/a lacks empty to\040b`:      {Path: "/a", Type: canon.Directory, Absent: []string{"empty", "to b"}},
	} {
		var got canon.File
		text, _ := want.MarshalText()
		if err := got.UnmarshalText([]byte(line)); err != nil || !reflect.DeepEqual(got, want) || string(text) != line {
			t.Errorf("%s is %+v (%v), and %+v is %s", line, got, err, want, text)
		}
	}
	for _, line := range []string{"", "a", " /a", "/a ", "/a  file", "/a directory", "/a door", "/a empty file", "/a links", "/a links -1", "/a to", "/a lacks"} {
		if new(canon.File).UnmarshalText([]byte(line)) == nil {
			t.Errorf("%q is accepted", line)
		}
	}
}

func FuzzFile(f *testing.F) {
	f.Add(`/a\040b\134040 symlink links 2 to ..`)
	f.Add("/ empty lacks a b")
	f.Fuzz(func(t *testing.T, line string) {
		var file, again canon.File
		if file.UnmarshalText([]byte(line)) != nil {
			return
		}
		text, _ := file.MarshalText()
		if err := again.UnmarshalText(text); err != nil || !reflect.DeepEqual(again, file) {
			t.Errorf("%q is %+v, and then %+v (%v)", line, file, again, err)
		}
	})
}

func TestResolveOnFacts(t *testing.T) {
	facts := &canon.Facts{Files: []canon.File{
		{Path: "/", Type: canon.Directory, Absent: []string{"gone"}},
		{Path: "/a", Type: canon.Directory},
		{Path: "/a/b", Type: canon.Directory, Empty: true},
		{Path: "/file", Type: canon.Regular},
		{Path: "/link", Type: canon.Link, Target: "a/b"},
		{Path: "/loop", Type: canon.Link, Target: "/loop"},
	}}
	for path, want := range map[string]string{
		"/link":        "/a/b directory",
		"/link/..":     "/a directory",
		"/link/x/y":    "/a/b/x/y absent",
		"/gone/x":      "/gone/x absent",
		"/file/x":      "/file/x absent",
		"/a/unwatched": "/a/unwatched unknown",
		"/loop":        "/loop unknown",
		"/../a/./":     "/a directory",
	} {
		if got := canon.Resolve(facts, path); got.Path+" "+string(got.Type) != want {
			t.Errorf("Resolve(%s) = %+v, want %s", path, got, want)
		}
	}
}
