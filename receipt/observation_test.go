package receipt

import "testing"

func TestObservedPathText(t *testing.T) {
	var p ObservedPath
	if err := p.UnmarshalText([]byte("/a writable other")); err != nil || p != (ObservedPath{"/a writable", SeenOther}) {
		t.Errorf("got %+v, %v", p, err)
	}
	for _, line := range []string{"", "/a", "other", " other", "a other", "/a hidden", "/a other "} {
		if p.UnmarshalText([]byte(line)) == nil {
			t.Errorf("%q is accepted", line)
		}
	}
}

func FuzzObservedPath(f *testing.F) {
	f.Add("/a b read-only")
	f.Fuzz(func(t *testing.T, line string) {
		var p ObservedPath
		if p.UnmarshalText([]byte(line)) != nil {
			return
		}
		if text, _ := p.MarshalText(); string(text) != line {
			t.Errorf("%q is %+v, and then %q", line, p, text)
		}
	})
}
