package wrap

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt"
)

// maxGoBetweens is more than any caller is known to put between itself and bwrap.
const maxGoBetweens = 8

// findSession identifies the nearest of pid and its ancestors that outlasts one call.
// It returns none if /proc does not show that process.
func findSession(pid int) receipt.Session {
	for range maxGoBetweens {
		dir := "/proc/" + strconv.Itoa(pid)
		stat, ok := procfs.StatOf(pid)
		if !ok {
			break
		}
		if stat.Parent > 0 && isGoBetween(dir, stat.Name) {
			pid = stat.Parent
			continue
		}
		boot, err := procfs.Read("/proc/sys/kernel/random/boot_id")
		if err != nil {
			break
		}
		s := receipt.Session{ID: canon.DigestOf(fmt.Appendf(nil, "%s %d %s", strings.TrimSpace(boot), pid, stat.Started)).Hex()[:32]}
		// Not its name, which a program can fill with its arguments.
		if program, err := os.Readlink(dir + "/exe"); err == nil {
			s.Program = canon.Escape(path.Base(strings.TrimSuffix(program, " (deleted)")))
		}
		return s
	}
	return receipt.Session{}
}

// isGoBetween reports whether a process was started for this one call: Codex's helper,
// the srt command, or a shell that was given its command with -c.
func isGoBetween(dir, name string) bool {
	switch name {
	case "codex-linux-san": // The kernel keeps 15 bytes of a name.
		return true
	case "node", "MainThread", "node-MainThread", "srt":
		args, _ := procfs.ReadList(dir + "/cmdline")
		return len(args) > 1 && path.Base(args[1]) == "srt"
	case "sh", "dash", "bash", "zsh":
		args, _ := procfs.ReadList(dir + "/cmdline")
		return slices.ContainsFunc(args[min(len(args), 1):min(len(args), 3)], func(arg string) bool { return arg == "-c" || arg == "-lc" })
	}
	return false
}
