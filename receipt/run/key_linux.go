package run

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/receipt"
)

// checkKeyStaysOut refuses to hand the command a copy of the signing key, which
// no mask would stop.
func (p *Plan) checkKeyStaysOut() error {
	for _, entry := range p.request.Env {
		if name, value, _ := strings.Cut(entry, "="); p.isKey([]byte(value)) {
			return fmt.Errorf("the variable %s holds the signing key, with which the command could forge receipts: "+
				"add --unsetenv %[1]s, or name the key as --key env://%[1]s", name)
		}
	}
	for fd, own := range p.files {
		data, consumed := p.inv.Content[fd]
		if !consumed {
			data = peekSmallFile(own)
		}
		if p.isKey(data) {
			return fmt.Errorf("descriptor %d holds the signing key, with which the command could forge receipts: leave it out", fd)
		}
	}
	return nil
}

// isKey reports whether data is the signing key or the seal key, as a file holds
// it or in the base64 that CI systems keep such files in.
func (p *Plan) isKey(data []byte) bool {
	if bytes.HasPrefix(data, []byte("LS0tLS1CRUdJTi")) { // "-----BEGIN"
		data, _ = base64.StdEncoding.AppendDecode(nil, data)
	}
	if !bytes.Contains(data, []byte("PRIVATE KEY-----")) {
		return false
	}
	key, err := receipt.ParsePrivateKey(data)
	return err == nil && (key.Equal(p.config.Key) || key.Equal(p.config.SealKey))
}

// peekSmallFile returns the content of a regular file that could be a key, and
// leaves its offset alone.
func peekSmallFile(fd int) []byte {
	var st unix.Stat_t
	if unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG || st.Size == 0 || st.Size > receipt.MaxKeySize {
		return nil
	}
	data := make([]byte, st.Size)
	n, _ := unix.Pread(fd, data, 0)
	return data[:max(n, 0)]
}
