package bwrap

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// Rejection returns what bwrap prints in rejecting options, or "" if it takes them.
// The options go through --args, and args may be only another --args. So bwrap has no
// command, whatever it makes of them, and at best ends in its usage.
func Rejection(program hostpath.Raw, options, args []string) string {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return ""
	}
	defer null.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return ""
	}
	defer r.Close()
	pid, err := ask(program, options, args, int(null.Fd()), int(w.Fd()))
	w.Close()
	if err != nil {
		return ""
	}
	said, _ := io.ReadAll(r)
	if e, err := wait(pid, 0); err != nil || e.status.ExitStatus() != 1 || strings.Contains("\n"+string(said), "\nusage: ") {
		return ""
	}
	return string(said)
}

func ask(program hostpath.Raw, options, args []string, null, stderr int) (pid int, err error) {
	open, err := procfs.Descriptors("/proc/self")
	if err != nil {
		return 0, err
	}
	// bwrap reads some descriptors as it parses. It must find them open, and use none up.
	t := &table{files: map[int]int{}, options: options}
	defer t.close()
	for _, fd := range open {
		t.files[fd] = null
	}
	t.files[0], t.files[1], t.files[2] = null, null, stderr
	argv, files, err := t.finish(nil)
	if err != nil {
		return 0, err
	}
	argv = append([]string{string(program), argv[0], argv[1]}, args...)
	return syscall.ForkExec(string(program), argv, &syscall.ProcAttr{Files: files})
}

// firstVersions gives the release of bubblewrap that brought each option, since 0.3.0.
var firstVersions = map[string]string{
	"--bind-try": "0.3.1", "--dev-bind-try": "0.3.1", "--ro-bind-try": "0.3.1", "--json-status-fd": "0.3.2",
	"--pidns": "0.4.0", "--userns": "0.4.0", "--userns2": "0.4.0", "--chmod": "0.5.0", "--perms": "0.5.0",
	"--add-seccomp-fd": "0.6.0", "--size": "0.7.0", "--disable-userns": "0.8.0", "--assert-userns-disabled": "0.8.0",
	"--argv0": "0.9.0", "--bind-fd": "0.10.0", "--ro-bind-fd": "0.10.0", "--level-prefix": "0.11.0",
	"--overlay": "0.11.0", "--overlay-src": "0.11.0", "--ro-overlay": "0.11.0", "--tmp-overlay": "0.11.0",
	"--not-a-security-boundary": "0.12.0",
}

// whoAdds names the options that a user may never have typed.
var whoAdds = map[string]string{
	"--json-status-fd": ", which the wrapper adds to every run",
	"--disable-userns": ", which the presets use",
	"--perms":          ", which `nested: refuse` uses too",
}

// explainRejection names the cause, if it is the installed bwrap that cannot take options.
func explainRejection(program hostpath.Raw, version string, options []string) error {
	said := Rejection(program, append([]string{"--json-status-fd", "1"}, options...), nil)
	if _, option, unknown := strings.Cut(strings.TrimSpace(said), "Unknown option "); unknown {
		return fmt.Errorf("%s, version %s, lacks %s%s: install bubblewrap %s or later",
			program, cmp.Or(version, "unknown"), option, whoAdds[option], cmp.Or(firstVersions[option], "0.12.0"))
	}
	if strings.Contains(said, "setuid") {
		return setuidError(program, "which bwrap refuses here")
	}
	return nil
}

// IsSetuid reports whether program would run as another user than this one.
func IsSetuid(program hostpath.Raw) bool {
	var s syscall.Stat_t
	return syscall.Stat(string(program), &s) == nil && s.Mode&syscall.S_ISUID != 0 && int(s.Uid) != os.Getuid()
}

func setuidError(program hostpath.Raw, consequence string) error {
	return fmt.Errorf("%s is setuid, %s: allow user namespaces, and run `sudo chmod u-s %[1]s`", program, consequence)
}
