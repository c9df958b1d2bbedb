package secret

import (
	"compress/zlib"
	"encoding/base64"
	"io"
	"strings"
)

// maxUnpacked bounds what one value may inflate to.
const maxUnpacked = 4 << 20

// packsSecret reports whether value is a compressed copy of variables, one of which
// is a secret. direnv and mise keep one of all that they set, to undo it later.
func packsSecret(value string) bool {
	// zlib's usual first byte is this in base64.
	if !strings.HasPrefix(value, "e") {
		return false
	}
	r, err := zlib.NewReader(base64.NewDecoder(base64.RawStdEncoding, strings.NewReader(standardBase64(value))))
	if err != nil {
		return false
	}
	data, _ := io.ReadAll(io.LimitReader(r, maxUnpacked)) // What came before a fault still counts.
	for word := range words(string(data), "_") {
		if (word == strings.ToUpper(word) || strings.Contains(word, "_")) && Name(word) {
			return true
		}
	}
	return hasSureSign(string(data))
}

// standardBase64 respells any base64 in the standard alphabet, with no padding.
func standardBase64(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(strings.TrimRight(s, "="), "-", "+"), "_", "/")
}
