//go:build interop

package receipt_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/receipt"
)

func TestInteropSSHKeygen(t *testing.T) {
	keygen, file := sandboxtest.Program(t, "ssh-keygen"), filepath.Join(t.TempDir(), "id")
	receipttest.Check(t, exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", file).Run())
	data, err := os.ReadFile(file)
	receipttest.Check(t, err)
	private, err := receipt.ParsePrivateKey(data)
	receipttest.Check(t, err)
	data, err = os.ReadFile(file + ".pub")
	receipttest.Check(t, err)
	public, err := receipt.ParsePublicKey(data)
	receipttest.Check(t, err)
	listing, err := exec.Command(keygen, "-l", "-f", file).Output()
	receipttest.Check(t, err)
	if !public.Equal(private.Public()) || !strings.Contains(string(listing), " "+receipt.Fingerprint(public)+" ") {
		t.Errorf("ssh-keygen lists %s, but the fingerprint is %s", listing, receipt.Fingerprint(public))
	}
}
