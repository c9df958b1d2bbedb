package secret

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"testing"
)

func TestPackedVariables(t *testing.T) {
	for content, want := range map[string]bool{
		`{"p":{},"n":{"API_KEY":"x"}}`:                         true,
		`{"p":{},"n":{"DB":"postgres://ada:x@localhost/app"}}`: true,
		"\x92\x80\x81\xa8GH_TOKEN\xa1x":                        true,
		`{"p":{"PATH":"/bin"},"n":{"PATH":"/app/key/bin"}}`:    false,
	} {
		var packed bytes.Buffer
		w := zlib.NewWriter(&packed)
		if _, err := w.Write([]byte(content)); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		for _, encoding := range []*base64.Encoding{base64.URLEncoding, base64.RawStdEncoding} {
			if Sure(encoding.EncodeToString(packed.Bytes())) != want {
				t.Errorf("%q: want %v", content, want)
			}
		}
	}
}
