package locate

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// packageDaemons build and install for whoever connects.
var packageDaemons = []hostpath.Raw{"/nix/var/nix/daemon-socket/socket", "/var/guix/daemon-socket/socket"}

// machineManagers listen in /var, and not in /run. Each starts a machine with the host's files in it for whoever connects.
var machineManagers = []hostpath.Raw{
	"/var/lib/incus/unix.socket", "/var/lib/lxd/unix.socket", "/var/snap/lxd/common/lxd/unix.socket",
	"/var/snap/microk8s/common/run/containerd.sock", "/var/snap/multipass/common/multipass_socket",
}

// addMachineManagers adds those that are shown, and that the caller may connect to.
func (f *finder) addMachineManagers() {
	for _, name := range machineManagers {
		if f.sight.hasAll(name) && name.Access(unix.W_OK) == nil {
			f.add(name, socket, "")
		}
	}
}

// windowsUsers is where WSL shows the Windows homes, unless it is told otherwise.
const windowsUsers = "/mnt/c/Users"

// inWindowsHome continues the lists for a home with what Windows keeps elsewhere.
var inWindowsHome = []string{
	"_netrc", "AppData/Roaming/gcloud", "AppData/Roaming/GitHub CLI", "AppData/Roaming/gnupg", "AppData/Roaming/postgresql/pgpass.conf",
	"AppData/Roaming/terraform.d/credentials.tfrc.json", "AppData/Roaming/rclone", "AppData/Roaming/Mozilla",
	"AppData/Roaming/Microsoft/Credentials", "AppData/Roaming/Microsoft/Protect", "AppData/Local/Microsoft/Credentials",
	"AppData/Roaming/Microsoft/Windows/PowerShell/PSReadLine", "AppData/Local/Google/Chrome/User Data", "AppData/Local/Microsoft/Edge/User Data",
}

// onUnusualHosts finds what Nix, Guix and WSL add to a host.
func (f *finder) onUnusualHosts() {
	for _, name := range packageDaemons {
		f.add(name, socket, "")
	}
	for _, home := range f.windowsHomes() {
		f.inWindowsHome(home)
	}
}

// windowsHomes returns those in the usual place, and those that a variable, the
// workspace or a linked store lies in.
func (f *finder) windowsHomes() (homes []hostpath.Raw) {
	leads := []string{string(f.workspace)}
	users, whole := f.entries(windowsUsers, maxStoreEntries)
	if !whole {
		if _, silent := lookUp(windowsUsers); silent != "" {
			f.record(silent, reach.Credential, "")
		}
	}
	for _, user := range users {
		leads = append(leads, windowsUsers+"/"+user.name)
	}
	for _, entry := range f.env {
		if name, value, _ := strings.Cut(entry, "="); name == "PATH" || name == "USERPROFILE" {
			leads = append(leads, strings.Split(value, ":")...)
		}
	}
	for _, home := range f.homes {
		for _, name := range []string{".ssh", ".aws", ".azure", ".kube"} {
			target, _ := home.Join(name).Readlink()
			leads = append(leads, string(target))
		}
	}
	for _, lead := range leads {
		drive, rest, found := strings.Cut(lead, "/Users/")
		if user, _, _ := strings.Cut(rest, "/"); found && path.IsAbs(drive) && len(path.Base(drive)) == 1 {
			homes = append(homes, hostpath.Raw(drive).Join("Users/"+user))
		}
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// inWindowsHome lists home first, since each look at a Windows drive is slow.
func (f *finder) inWindowsHome(home hostpath.Raw) {
	top, whole := f.entries(home, maxEntriesAbove)
	add := func(name string, r role) {
		first, _, _ := strings.Cut(name, "/")
		listed := slices.ContainsFunc(top, func(e entry) bool { return strings.EqualFold(e.name, first) })
		if !listed && whole || r.kind() != reach.Credential || r == shellFile || r == shellScript {
			return
		}
		file := home.Join(name)
		if format, silent := lookUp(file); silent != "" {
			f.record(silent, reach.Credential, "")
		} else if f.fits(file, format, r) {
			f.record(file, reach.Credential, "")
		}
	}
	for _, s := range reach.LatestEdition.Sensitive([]string{"~"}, "", f.uid) {
		if name, inHome := strings.CutPrefix(s.Path, "~/"); inHome && s.Kind == reach.Credential {
			add(name, store)
		}
	}
	for _, g := range slices.Concat(inHome, []group{{store, inWindowsHome}}) {
		for _, name := range g.names {
			add(name, g.role)
		}
	}
}
