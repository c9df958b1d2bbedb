package wrap_test

import (
	"cmp"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
	"github.com/sandbox-receipt/receipt/internal/testkit/servicetest"
)

// serviceDir is set when the tests are to go through the service that has this directory.
var serviceDir = os.Getenv("RECEIPT_TEST_SERVICE")

// throughService holds the tests of transparency, and some of the proxy.
const throughService = "SameAsBare|SetupFailureIsNotAnExit|Signals|DiesWithTheCaller|BackgroundProcessesSurvive|RelaysTheCallersDescriptors|" +
	"DeniedSourceIsExplained|SignalWhileOptionsAreRead|Terminal|OwnTerminal|OwnTerminalAmongOtherJobs|ClosedWindowLeavesAFinalReceipt|" +
	"OwnTerminalHoldsWarnings|StreamsCannotBeReopened|ShieldedStreamsBehaveAsBare|AllowedHostIsTheOnlyWayOut|" +
	"DropInTellsOfDenialsOnlyAfterAFailure|DenialWaitsForAFullScreenProgram"

// TestThroughTheService runs those tests again, as a user whose config.yaml names a service.
func TestThroughTheService(t *testing.T) {
	t.Parallel()
	s := servicetest.Start(t)
	mirror(t, s)
	self, err := os.Executable()
	if err == nil {
		err = exec.Command("install", self, s.Dir+"/tests").Run()
	}
	if err != nil {
		t.Fatal(err)
	}
	// One at a time, since they share the service's store.
	cmd := s.User(1).Command(s.Dir+"/tests", "-test.v", "-test.failfast", "-test.parallel=1", "-test.timeout=10m",
		"-test.run=^Test("+throughService+")$/^user$")
	cmd.Env = append(cmd.Env, "PATH="+os.Getenv("PATH"), "SANDBOXTEST_BIN="+sandboxtest.Binary(""), "RECEIPT_TEST_SERVICE="+s.Dir)
	out, err := cmd.CombinedOutput()
	if passed := strings.Count(string(out), "\n--- PASS"); err != nil || passed != strings.Count(throughService, "|")+1 {
		t.Fatalf("%v, and %d passed\n| %s", err, passed, strings.ReplaceAll(string(out), "\n", "\n| "))
	}
}

// mirror copies the service's store, less its keys, whenever a test connects. The user cannot read it.
func mirror(t *testing.T, s *servicetest.Service) {
	listener, err := net.Listen("unix", s.Dir+"/refresh")
	if err = cmp.Or(err, os.Chmod(s.Dir+"/refresh", 0o666)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	copied := map[string]syscall.Timespec{}
	copyFile := func(name string, entry fs.DirEntry, err error) error {
		var st syscall.Stat_t
		switch to := s.Dir + "/mirror" + strings.TrimPrefix(name, s.State); {
		case err != nil || strings.HasSuffix(name, ".key") || syscall.Stat(name, &st) != nil:
		case entry.Name() == "log":
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(to, 0o755)
		case copied[name] != st.Ctim:
			data, _ := os.ReadFile(name)
			copied[name] = st.Ctim
			return os.WriteFile(to, data, 0o644)
		}
		return nil
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			if err := filepath.WalkDir(s.State, copyFile); err != nil {
				t.Error(err)
			}
			_ = conn.Close()
		}
	}()
}

// records returns the state directory that has the world's receipts.
func (w *world) records() string {
	if serviceDir == "" {
		return w.state
	}
	conn, err := net.Dial("unix", serviceDir+"/refresh")
	w.must(err)
	defer func() { _ = conn.Close() }()
	_, _ = io.Copy(io.Discard, conn)
	return serviceDir + "/mirror"
}

// serviceSetting is what every config.yaml begins with.
func serviceSetting() string {
	if serviceDir == "" {
		return ""
	}
	return "service: " + serviceDir + "/run/socket\n"
}
