package hostfs

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/canon"
)

const (
	// maxRepositories bounds the directories that [Repositories] looks at.
	maxRepositories = 256
	// maxGitFile is how much is read of a file that names directories.
	maxGitFile = 64 << 10
)

// Repositories returns the git directories, and the .git files that point to them,
// which serve the resolved directories dirs or their submodules. It is sorted.
// Paths are in the form that [canon.Escape] returns.
//
// An earlier command may have written what it reads. So it suits finding what to
// protect, and never what to show.
func Repositories(dirs ...string) []string {
	var s gitSearch
	for _, dir := range dirs {
		s.enqueue(canon.Unescape(dir))
	}
	for i := 0; i < len(s.trees); i++ {
		for dir := s.trees[i]; !s.visit(dir) && dir != path.Dir(dir); dir = path.Dir(dir) {
		}
	}
	slices.Sort(s.found)
	return slices.Compact(s.found)
}

type gitSearch struct{ trees, found []string }

func (s *gitSearch) enqueue(dir string) {
	if len(s.trees) < maxRepositories && !slices.Contains(s.trees, dir) {
		s.trees = append(s.trees, dir)
	}
}

// visit reports whether git, started in dir, would look no further up.
func (s *gitSearch) visit(dir string) bool {
	dotGit := path.Join(dir, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return unix.Access(dir+"/HEAD", unix.F_OK) == nil && s.addDir(dir)
	}
	if !info.IsDir() {
		target, isPointer := strings.CutPrefix(readGitFile(dotGit), "gitdir: ")
		if !isPointer {
			return false
		}
		s.found = append(s.found, canon.Escape(dotGit))
		dotGit = from(dir, target)
	}
	if !s.addDir(dotGit) {
		return !info.IsDir()
	}
	// git status enters each submodule, and obeys the configuration that it finds there.
	for line := range strings.Lines(readGitFile(dir + "/.gitmodules")) {
		key, value, _ := strings.Cut(line, "=")
		if value = strings.Trim(value, " \t\r\n\""); strings.TrimSpace(key) == "path" && filepath.IsLocal(value) {
			s.enqueue(path.Join(dir, value))
		}
	}
	return true
}

// addDir adds dir if it is a git directory, with the one that a worktree shares.
func (s *gitSearch) addDir(dir string) bool {
	if common := readGitFile(dir + "/commondir"); common != "" {
		s.addIfHas(from(dir, common), "objects")
		return s.addIfHas(dir, "HEAD")
	}
	return s.addIfHas(dir, "objects")
}

func (s *gitSearch) addIfHas(dir, name string) bool {
	if unix.Access(dir+"/"+name, unix.F_OK) != nil {
		return false
	}
	dir, err := filepath.EvalSymlinks(dir)
	if err == nil {
		s.found = append(s.found, canon.Escape(dir))
	}
	return err == nil
}

// from does not clean the result: what ".." means depends on symlinks.
func from(dir, name string) string {
	if path.IsAbs(name) {
		return name
	}
	return dir + "/" + name
}

// readGitFile returns the start of a regular file less its last line break, or "".
func readGitFile(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxGitFile))
	return strings.TrimRight(string(data), "\r\n")
}
