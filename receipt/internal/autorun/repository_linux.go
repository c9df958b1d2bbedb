package autorun

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
)

// A repository is a git directory with one work tree. Its paths are resolved.
type repository struct {
	// dir holds HEAD and the index, and common all that worktrees share.
	dir, common hostpath.Raw
	// tree is where git runs programs: the top of the work tree, or else dir.
	tree hostpath.Raw
}

// nowhere is a directory from which no relative path leads to a file.
const nowhere hostpath.Raw = "/proc/0/0/0/0/0/0/0/0"

// anyRepository finds what the shared settings name by absolute paths. They hold in the
// user's other repositories even if the workspace is in none.
func (s *search) anyRepository() {
	if !s.obeyedShared {
		s.obey(s.shared, &repository{nowhere, nowhere, nowhere})
	}
}

// climb visits every repository at or above dir. Git stops at the first, but one
// further up may keep its hooks in a submodule.
func (s *search) climb(dir hostpath.Raw) {
	for ; s.first(task{verb: "climb", path: dir}); dir = dir.Dir() {
		if !s.visitTree(dir) && !s.repositories[dir] && exists(dir+"/HEAD") {
			s.visit(s.openRepository(dir, ""))
		}
	}
}

// visitTree visits the repository of tree/.git, and reports whether there is one.
func (s *search) visitTree(tree hostpath.Raw) bool {
	dir := tree.Join(".git")
	if !exists(dir) {
		return false
	}
	if isRegular(dir) {
		target := s.pointedTo(dir, tree)
		if target == "" {
			return false
		}
		s.repositories[dir] = true
		s.noteLinks(dir, reach.Git)
		if dir = target; !exists(dir + "/HEAD") {
			s.locateDir(dir)
		}
	}
	return s.visit(s.openRepository(dir, tree))
}

// pointedTo returns the git directory that a .git file in the resolved directory dir names, or "".
func (s *search) pointedTo(file, dir hostpath.Raw) hostpath.Raw {
	if target := locate.GitDirIn(s.read(file)); target != "" {
		return from(dir, target)
	}
	return ""
}

// namedRepository visits the repository that the environment names.
func (s *search) namedRepository() {
	named, tree := environ.Get(s.Env, "GIT_DIR"), environ.Get(s.Env, "GIT_WORK_TREE")
	if named != "" || tree != "" {
		dir := from(s.Dir, cmp.Or(named, ".git"))
		if isRegular(dir) {
			s.locate(dir, reach.Git)
			dir = cmp.Or(s.pointedTo(dir, s.resolve(dir.Dir())), dir)
		}
		if !s.visit(s.openRepository(dir, s.resolve(from(s.Dir, tree)))) && named != "" {
			s.locateDir(dir)
		}
	}
	if common := environ.Get(s.Env, "GIT_COMMON_DIR"); common != "" {
		s.visit(s.openRepository(from(s.Dir, common), s.resolve(from(s.Dir, tree))))
	}
}

// openRepository notes the git directory that dir spells. It returns nil if that is none.
func (s *search) openRepository(dir, tree hostpath.Raw) *repository {
	r := &repository{dir: s.resolve(dir)}
	r.tree = cmp.Or(tree, r.dir)
	common := dir
	if named := s.readPath(dir + "/commondir"); named != "" && exists(dir+"/HEAD") {
		if common = from(r.dir, named); dir != r.dir {
			s.locate(dir+"/commondir", reach.Git)
		}
		s.repositories[r.dir] = true
		s.noteLinks(dir+"/commondir", reach.Git)
		if !exists(common + "/objects") {
			s.locateDir(common)
		}
	}
	if !exists(common + "/objects") {
		return nil
	}
	if r.common = s.resolve(common); common != r.common {
		// The symlink on the way could be made to lead elsewhere.
		s.locate(common+"/config", reach.Git)
	}
	s.repositories[r.common] = true
	return r
}

// visit finds what git obeys in r and the repositories that go with it. It reports
// whether r is not nil.
func (s *search) visit(r *repository) bool {
	if r == nil || !s.first(task{"visit", r.dir, r.tree}) {
		return r != nil
	}
	own := s.config(r.common+"/config", 0)
	s.noteLinks(r.common+"/config", reach.Git)
	if name := r.dir + "/config.worktree"; exists(name) || isTrue(own, "extensions.worktreeconfig") {
		s.locate(name, reach.Git)
		own = slices.Concat(own, s.config(name, 0))
	}
	if tree := last(own, "core.worktree"); tree != "" {
		moved := &repository{r.dir, r.common, s.resolve(from(r.dir, tree))}
		if s.visit(moved); r.tree == r.dir {
			return true
		}
	}
	if !isDir(r.common + "/hooks") {
		s.locateDir(r.common + "/hooks")
	}
	s.hooks(r.common+"/hooks", r)
	// With git-crypt's keys, what is committed gives a masked file away.
	for _, keys := range []hostpath.Raw{r.dir + "/git-crypt/keys", r.common + "/git-crypt/keys"} {
		if isDir(keys) {
			s.noteSecret(keys)
		}
	}
	s.obey(s.shared, r)
	s.obeyedShared = true
	s.obey(own, r)
	if r.tree != r.dir && s.overlapsWritable(r.tree) {
		s.submodules(r, last(own, "extensions.objectformat"))
	}
	s.worktrees(r.common)
	s.storedModules(r.dir + "/modules")
	return true
}

func (s *search) overlapsWritable(dir hostpath.Raw) bool {
	return s.isWritable(dir) || s.holdsWritable(dir)
}

// submodules visits each submodule of r: git status enters them, and obeys the
// configuration that it finds there.
func (s *search) submodules(r *repository, objectFormat string) {
	for _, name := range s.gitlinks(r, objectFormat) {
		tree := r.tree.Join(name)
		if !filepath.IsLocal(name) || tree == r.tree || !s.overlapsWritable(tree) {
			continue
		}
		if resolved := s.resolve(tree); !s.visitTree(resolved) || resolved != tree {
			s.locate(tree+"/.git", reach.Git)
		}
	}
	// One that the index lacks may be there on another branch.
	for set := range parseConfig(s.read(r.tree + "/.gitmodules")) {
		if set.pattern() == "submodule.*.path" && filepath.IsLocal(set.value) && s.step(r.tree+"/.gitmodules") {
			s.visitTree(s.resolve(r.tree.Join(set.value)))
		}
	}
}

// worktrees visits the work trees that share common, as far as the command may write them.
func (s *search) worktrees(common hostpath.Raw) {
	if !s.first(task{verb: "worktrees", path: common}) {
		return
	}
	if tree := common.Dir(); common.Base() == ".git" {
		if s.checkouts[common] = (repository{common, common, tree}); s.overlapsWritable(tree) {
			s.visitTree(tree)
		}
	}
	for _, entry := range s.list(common + "/worktrees") {
		dir := common.Child("worktrees/" + entry.Name())
		dotGit := from(dir, s.readPath(dir+"/gitdir"))
		tree := s.resolve(dotGit.Dir())
		if s.checkouts[dir] = (repository{dir, common, tree}); dotGit.Base() == ".git" && s.overlapsWritable(tree) {
			if !s.visitTree(tree) && isDenied(dotGit) {
				s.locate(dotGit, reach.Git)
			}
		}
		if s.isWritable(dir) && !s.repositories[dir] {
			s.visit(s.openRepository(dir, ""))
		}
	}
}

// storedModules visits the git directories of submodules that are not checked
// out. Git takes them up again as they are.
func (s *search) storedModules(dir hostpath.Raw) {
	if !s.isWritable(dir) || !s.first(task{verb: "modules", path: dir}) {
		return
	}
	for _, entry := range s.list(dir) {
		// A submodule's name can hold slashes.
		sub := dir.Child(entry.Name())
		if entry.IsDir() && !s.repositories[sub] && (!exists(sub+"/HEAD") || !s.visit(s.openRepository(sub, ""))) {
			s.storedModules(sub)
		}
	}
}
