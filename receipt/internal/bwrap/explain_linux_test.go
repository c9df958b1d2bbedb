package bwrap

import (
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

func TestAppArmorAndSysctlBlocks(t *testing.T) {
	root := t.TempDir() + "/"
	expect := func(isRoot bool, want string) {
		t.Helper()
		if err := userNamespaceBlock(root, "/opt/bwrap", isRoot); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect(false, "")
	sandboxtest.WriteFile(t, root+"proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n")
	expect(false, `profile local-bwrap "/opt/bwrap" flags=(unconfined) { userns, }`)
	expect(true, "")
	sandboxtest.WriteFile(t, root+"etc/apparmor.d/bwrap-userns-restrict", "profile bwrap /usr/bin/bwrap flags=() {}")
	expect(false, "local-bwrap")
	if err := appArmorBlock(root, "/usr/bin/bwrap"); err != nil {
		t.Error(err)
	}
	sandboxtest.WriteFile(t, root+"etc/apparmor.d/disable/bwrap-userns-restrict", "")
	if err := appArmorBlock(root, "/usr/bin/bwrap"); err == nil || !strings.Contains(err.Error(), "extra-profiles/bwrap-userns-restrict") {
		t.Errorf("with Ubuntu's profile disabled: %v", err)
	}
	sandboxtest.WriteFile(t, root+"etc/apparmor.d/local-bwrap", `abi <abi/4.0>, profile local-bwrap "/opt/bwrap" flags=(unconfined) { userns, }`)
	expect(false, "")
	sandboxtest.WriteFile(t, root+"proc/sys/kernel/unprivileged_userns_clone", "0\n")
	expect(false, "unprivileged_userns_clone=1")
}
