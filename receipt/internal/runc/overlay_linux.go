package runc

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/lazy"
	"github.com/sandbox-receipt/receipt/internal/procfs"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// Overlaid returns the directories that c's overlay mounts show, as podman's -v DIR:DEST:O
// makes one. With a root, which is resolved, it adds those of an overlay that is mounted there.
func (c *Container) Overlaid(root hostpath.Raw) (dirs []hostpath.Raw, err error) {
	var options []string
	for _, m := range c.config.Mounts {
		if m.Type == "overlay" {
			options = append(options, m.Options...)
		}
	}
	if root == "" {
		return layersIn(options), nil
	}
	table, err := procfs.Read("/proc/self/mountinfo")
	return layersIn(slices.Concat(options, overlayOptions(table, root))), err
}

func overlayOptions(mountinfo string, point hostpath.Raw) (options []string) {
	for line := range strings.Lines(mountinfo) {
		place, filesystem, isOverlay := strings.Cut(strings.TrimSuffix(line, "\n"), " - overlay ")
		if fields := strings.Split(place, " "); isOverlay && len(fields) > 4 && hostpath.FromMountinfo(fields[4]) == point {
			_, list, _ := strings.Cut(filesystem, " ")
			for option := range strings.SplitSeq(list, ",") {
				options = append(options, string(hostpath.FromMountinfo(option)))
			}
		}
	}
	return options
}

// Colons part the layers, and a backslash takes the meaning from what follows it.
var layer, escaped = lazy.Regexp(`(?s)(\\.|[^:])+`), lazy.Regexp(`(?s)\\(.)`)

func layersIn(options []string) (dirs []hostpath.Raw) {
	for _, option := range options {
		if name, value, _ := strings.Cut(option, "="); name == "lowerdir" || name == "lowerdir+" || name == "upperdir" {
			for _, dir := range layer().FindAllString(value, -1) {
				dirs = append(dirs, hostpath.Raw(escaped().ReplaceAllString(dir, "$1")))
			}
		}
	}
	return dirs
}
