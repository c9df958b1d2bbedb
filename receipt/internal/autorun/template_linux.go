package autorun

import (
	"io/fs"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// template locates what the files in dir lead to, which git copies into each new repository.
// Its hooks run there, so a relative path in one is not of this project.
func (s *search) template(dir hostpath.Raw) {
	resolved := s.resolve(dir)
	if resolved.Within(systemDirs...) || s.holdsWritable(resolved) || !s.first(task{verb: "template", path: resolved}) {
		return
	}
	for _, entry := range s.list(dir) {
		name := dir.Child(entry.Name())
		if entry.Type() == fs.ModeSymlink && s.isWritable(s.resolve(name)) {
			s.locate(name, reach.Git)
		}
		if isDir(name) {
			s.template(name)
		} else if s.noteLinks(name, reach.Git); dir.Base() == "hooks" && name.Ext() != ".sample" {
			s.scripts(s.readScript(name), dir, s.resolve(name).Dir(), reach.Git)
		}
	}
}
