package preset

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
)

var (
	// systemStores hold every program of NixOS and of Guix System.
	systemStores = []string{"/nix/store", "/gnu/store"}
	// systemLinks lead into that store there. Programs name them outright.
	systemLinks = []string{"/bin/sh", "/run/current-system", "/run/opengl-driver"}
	// packageDirs hold programs that PATH reaches through symlinks.
	packageDirs = append([]string{"/home/linuxbrew/.linuxbrew"}, systemStores...)
)

// showSystemStore shows the store that the system itself lies in, if there is one.
func (p *plan) showSystemStore() {
	for _, store := range systemStores {
		if slices.ContainsFunc(systemLinks, func(link string) bool { return canon.Within(p.resolve(link).Path, store) }) {
			p.uses[store] = readOnly
		}
	}
}

// linkToPackages makes again the symlinks by which PATH leads to packages that the
// sandbox shows. It shows nothing of the directories that hold those links.
func (p *plan) linkToPackages() {
	callers, _ := p.getenv("PATH")
	for _, dir := range slices.Concat(systemLinks, strings.Split(callers, ":")) {
		if !strings.HasPrefix(dir, "/") {
			continue
		}
		way := &linkRecorder{Host: p.Host}
		f := canon.Resolve(way, canon.Escape(dir))
		if !p.shows(f.Path) || !slices.ContainsFunc(packageDirs, func(packages string) bool { return canon.Within(f.Path, packages) }) {
			continue
		}
		for _, link := range way.links {
			if !p.shows(link) && !slices.ContainsFunc(p.links, func(op canon.Op) bool { return op.Dest == link }) {
				p.links = append(p.links, canon.Op{Kind: canon.Symlink, Target: canon.Resolve(p.Host, link).Path, Dest: link})
			}
		}
	}
}

// A linkRecorder is a host that notes each symlink that it is asked about.
type linkRecorder struct {
	canon.Host
	links []string
}

func (r *linkRecorder) Lstat(p string) canon.File {
	f := r.Host.Lstat(p)
	if f.Type == canon.Link {
		r.links = append(r.links, p)
	}
	return f
}
