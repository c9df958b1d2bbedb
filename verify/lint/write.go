package lint

import (
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
)

func (c *checker) findWritableHome() (string, reach.Answer) {
	for _, home := range c.User.Homes() {
		for dir := home; path.IsAbs(dir) && len(dir) <= canon.MaxPath; dir = path.Dir(dir) {
			if write := c.mounts.Path(dir).Write; write.Verdict == reach.Yes {
				return dir, write
			}
			if dir == "/" {
				break
			}
		}
	}
	return "", reach.Answer{Verdict: reach.No}
}

func (c *checker) homeWritable() *Finding {
	dir, write := c.writableHome()
	if write.Verdict != reach.Yes {
		return nil
	}
	f := &Finding{
		ID: HomeWritable, Severity: High, Paths: []string{dir},
		Message: "the home directory " + text.Quote(dir) + " is writable, by " + write.By.String(),
		Risk:    "The command can delete the user's files, and leave programs that run at the next login.",
	}
	if !slices.Contains(c.User.Homes(), dir) {
		f.Message = text.Quote(dir) + ", which holds the home directory, is writable, by " + write.By.String()
	}
	var ed editor
	if !c.narrow(&ed, write.By.Op) {
		f.Fix = "start from a project directory, and make only that writable"
	}
	f.Edits = ed.edits
	return f
}

// narrow makes a bind read-only, and reports whether it kept the workspace writable.
func (c *checker) narrow(ed *editor, bind canon.Op) bool {
	if !bind.Kind.IsBind() {
		ed.replace(bind)
		return false
	}
	ed.replace(bind, canon.Op{Kind: canon.ROBind, Source: bind.Source, Dest: bind.Dest})
	if c.workspaceHoldsHome() || c.Workspace == bind.Source || !canon.Within(c.Workspace, bind.Source) {
		return false
	}
	ed.replace(bind, beneath(bind, canon.Bind, c.Workspace))
	return true
}

// beneath returns a bind of hostPath to where the bind outer shows it.
func beneath(outer canon.Op, kind canon.OpKind, hostPath string) canon.Op {
	return canon.Op{Kind: kind, Source: hostPath, Dest: path.Join(outer.Dest, strings.TrimPrefix(hostPath, outer.Source))}
}

// makeReadOnly protects hostPath from the writable mount by, and pins each
// directory between them. An absent path gets an empty stand-in.
func (c *checker) makeReadOnly(ed *editor, by canon.Op, hostPath string, kind canon.FileType) {
	if !ed.close(by, hostPath) {
		return
	}
	if !by.Kind.IsBind() || hostPath == by.Source || !canon.Within(hostPath, by.Source) {
		c.narrow(ed, by)
		return
	}
	for i := len(by.Source) + 1; i < len(hostPath); i++ {
		if hostPath[i] == '/' && c.Watched.Lstat(hostPath[:i]).Type == canon.Directory {
			ed.after(by, beneath(by, by.Kind, hostPath[:i]))
		}
	}
	bind := beneath(by, canon.ROBind, hostPath)
	if kind == canon.Absent {
		ed.after(by, standIn(bind.Dest)...)
		return
	}
	ed.after(by, bind)
}

// standIn returns operations that keep an absent path from being created.
func standIn(dest string) []canon.Op {
	if strings.Contains(path.Base(dest)[1:], ".") {
		return []canon.Op{{Kind: canon.ROBind, Source: "/dev/null", Dest: dest}}
	}
	return []canon.Op{{Kind: canon.Tmpfs, Dest: dest, Perms: "0755"}, {Kind: canon.RemountRO, Dest: dest}}
}

const leavesPlaceholder = "bwrap leaves an empty file or directory on the host for each path that was absent"

func (c *checker) startupFileWritable() *Finding {
	var present, absent, latent []*sensitive
	located := map[string]bool{}
	for _, found := range c.Located {
		located[found.Path] = c.Edition >= reach.Edition2
	}
	for _, s := range c.sensitive {
		if s.File.Type == canon.Denied && located[s.Path] {
			// The command can give back the permission that an earlier one took away.
			nearest := reach.NearestExisting(&c.Watched, s.File.Path).Path
			s = &sensitive{reach.SensitivePath{Path: nearest, Kind: s.Kind}, c.mounts.Path(nearest)}
		}
		switch {
		case isSecret(s.Kind), s.Change().Verdict != reach.Yes:
		case s.File.Type != canon.Absent:
			present = append(present, s)
		case !located[s.Path] && c.isLatent(s), c.isSearchedFor(s):
			latent = append(latent, s)
		default:
			absent = append(absent, s)
		}
	}
	f := &Finding{
		ID: StartupFileWritable, Severity: High,
		Risk: "What the command writes there runs outside the sandbox, in the next shell, git command, agent or editor.",
	}
	verb, found := "it can write ", append(present, absent...)
	var searched []*sensitive
	for _, dir := range c.openGitDirs(found) {
		if c.isSearched(dir.File.Path) {
			searched = append(searched, dir)
		} else {
			found = append(found, dir)
		}
	}
	switch {
	case found != nil:
	case searched != nil:
		f.Severity, verb, found = Info, "only the search after the run guards ", searched
	default:
		f.Severity, verb, found = Info, "it could create ", latent
	}
	if found == nil {
		return nil
	}
	var ed editor
	for _, s := range found {
		f.Paths = append(f.Paths, s.Path)
		if note := c.protectStartup(&ed, s); note != "" {
			f.Fix = note
		}
	}
	f.Message, f.Edits = verb+list(quoteAll(f.Paths)), ed.edits
	return f
}

// openGitDirs returns the git directories that can be written, unless one of known
// lies within. No mount on a part helps: git obeys a new commondir, a rebase's list
// of commands, and the submodules that the index names.
func (c *checker) openGitDirs(known []*sensitive) (open []*sensitive) {
	if c.Edition < reach.Edition2 {
		return nil
	}
	covered := map[string]bool{}
	for _, s := range known {
		covered[path.Dir(s.Path)] = true
	}
	for _, dir := range append([]string{c.Workspace + "/.git"}, c.Repositories...) {
		if a := c.mounts.Path(dir); !covered[dir] && a.File.Type == canon.Directory && a.Write.Verdict == reach.Yes {
			open = append(open, &sensitive{reach.SensitivePath{Path: dir, Kind: reach.Git}, a})
		}
	}
	return open
}

// isLatent reports whether the absent path s is one that any writable project
// allows to be created. Only a placeholder in the project could prevent that.
func (c *checker) isLatent(s *sensitive) bool {
	if dir := path.Dir(s.Path); c.isRepository(dir) && c.Watched.Lstat(dir).Type != canon.Absent {
		return path.Base(s.Path) == "commondir"
	}
	return canon.Within(s.Path, c.Workspace) && !c.workspaceHoldsHome()
}

// isUnfetched reports whether s is the .git that a submodule lacks. Git gives up on an empty one.
func (c *checker) isUnfetched(s *sensitive) bool {
	return c.Edition >= reach.Edition2 && s.File.Type == canon.Absent && path.Base(s.Path) == ".git"
}

func (c *checker) isRepository(p string) bool {
	return p == c.Workspace+"/.git" || slices.Contains(c.Repositories, p)
}

func (c *checker) workspaceHoldsHome() bool {
	return slices.ContainsFunc(c.User.Homes(), func(home string) bool { return canon.Within(home, c.Workspace) })
}

func (c *checker) protectStartup(ed *editor, s *sensitive) (note string) {
	by := s.Change().By.Op
	if _, home := c.writableHome(); home.Verdict == reach.Yes && home.By.Index == s.Change().By.Index {
		if !c.narrow(ed, by) || !canon.Within(s.Path, c.Workspace) {
			return ""
		}
		by = beneath(by, canon.Bind, c.Workspace)
	}
	target := s.Path
	if dir := path.Dir(target); c.isRepository(dir) || c.isUnfetched(s) {
		// Many files in there can name a program or another configuration.
		target = dir
	}
	f := canon.Resolve(&c.Watched, target)
	switch {
	case c.Edition >= reach.Edition2 && s.Path == f.Path+"/hooks" && s.File.Type == canon.Directory && !canon.Within(s.File.Path, f.Path):
		note = "or remove the symlink, and set core.hooksPath to " + text.Quote(s.File.Path)
	case f.Path != target && s.Replace.Verdict == reach.Yes:
		return "no mount can protect a symlink: put the real file at " + text.Quote(target)
	case c.Edition >= reach.Edition2 && s.Kind == reach.Git && f.Path == c.Workspace && !c.isRepository(f.Path):
		return "git takes programs from the workspace itself: give them a directory of their own"
	case f.Type == canon.Absent:
		note = leavesPlaceholder
	}
	c.makeReadOnly(ed, by, f.Path, f.Type)
	return note
}

func (c *checker) mountSkipped() *Finding {
	var (
		ed           editor
		paths, cases []string
	)
	for _, g := range c.mounts.Guards() {
		op := g.Step.Op
		if !op.Absent {
			continue
		}
		switch a := c.mounts.Path(g.Path); {
		case a.Create.Verdict == reach.Yes:
			cases = append(cases, op.String()+" mounted nothing, so "+text.Quote(g.Path)+" can be created")
			ed.replace(op, standIn(op.Dest)...)
		case g.Hides && a.Write.Verdict == reach.Yes:
			cases = append(cases, op.String()+" mounted nothing, so "+text.Quote(g.Path)+" can be written")
			ed.replace(op, canon.Op{Kind: canon.ROBind, Source: g.Path, Dest: op.Dest})
		default:
			continue
		}
		paths = append(paths, g.Path)
	}
	if paths == nil {
		return nil
	}
	return &Finding{
		ID: MountSkipped, Severity: Medium, Message: list(cases), Paths: paths, Edits: ed.edits, Fix: leavesPlaceholder,
		Risk: "The command can put its own content at a path that was meant to be read-only.",
	}
}

func (c *checker) mountPointMovable() *Finding {
	if c.has(canon.DisableUserns) || c.has(canon.AssertUsernsDisabled) {
		return nil
	}
	var paths []string
	for _, g := range c.mounts.Guards() {
		// Only a mount point is ever named as the reason for a refusal.
		if replace := c.mounts.Path(g.Path).Replace; replace.Verdict == reach.No && replace.By != nil {
			paths = append(paths, g.Path)
		}
	}
	if paths == nil {
		return nil
	}
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return &Finding{
		ID: MountPointMovable, Severity: Info, Paths: paths, Edits: add("--unshare-user", "--disable-userns"),
		Message: "only a mount point keeps it from renaming " + list(quoteAll(paths)),
		Risk:    "If the kernel lets it make a user namespace, the command can leave that mount behind, rename the path and put its own in its place.",
	}
}
