package format

import (
	"bytes"
	"encoding/pem"
	"testing"
)

func TestKeyPEMAgreesWithPackagePEM(t *testing.T) {
	for size := range 100 {
		der := bytes.Repeat([]byte{byte(size)}, size)
		if got, want := KeyPEM(der), pem.EncodeToMemory(&pem.Block{Type: PublicKeyType, Bytes: der}); !bytes.Equal(got, want) {
			t.Errorf("%d bytes give %q, want %q", size, got, want)
		}
	}
}
