package text

import (
	"encoding/binary"
	"os/exec"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var hostile = []string{"", "plain", "a b", "it's", "$(x)`y`", "\x1b[2J", "a\nb'\\", "\u202eevil", "\xff", "\ufffd", "\U000e0041", "é"}

func FuzzSafe(f *testing.F) {
	for _, s := range hostile {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, shown := range []string{Safe(s), Quote(s)} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("%q is shown as %q", s, shown)
			}
		}
	})
}

func TestAShellReadsBackWhatIsQuoted(t *testing.T) {
	cmd := exec.Command("bash", "-c", `printf '%s\0' `+Join(hostile))
	cmd.Env = []string{"LC_ALL=C.UTF-8"}
	if out, err := cmd.Output(); err != nil || string(out) != strings.Join(hostile, "\x00")+"\x00" {
		t.Errorf("got %q, %v", out, err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("key: é\U0001F600\r\n")
	f.Fuzz(func(t *testing.T, s string) {
		if _, err := Decode([]byte(s)); !utf8.ValidString(s) || err != nil || strings.HasPrefix(s, "\x00") {
			return
		}
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			var data []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + s)) {
				data = order.AppendUint16(data, unit)
			}
			if got, err := Decode(data); err != nil || string(got) != s {
				t.Errorf("%q in %s is %q, %v", s, order, got, err)
			}
		}
	})
}

func TestClosest(t *testing.T) {
	for word, want := range map[string]string{"hiden": "hidden", "writeable": "writable", "env": "env", "banana": "", "": ""} {
		if got := Closest(word, []string{"hidden", "writable", "readable", "env"}); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}
