package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// A source is a checkout. Its commit gives a release its version and every time in it.
type source struct {
	root, version string
	time          time.Time
	dirty         bool
}

func (s source) git(args ...string) (string, error) { return output(s.root, nil, "git", args...) }

func readSource(dir string) (s source, err error) {
	if s.root, err = output(dir, nil, "git", "rev-parse", "--show-toplevel"); err != nil {
		return s, fmt.Errorf("a release takes its version from git, so build it in a clone: %w", err)
	}
	head, err := s.git("log", "-1", "--no-show-signature", "--format=%H %ct")
	if err != nil {
		return s, err
	}
	var (
		commit  string
		seconds int64
	)
	if _, err := fmt.Sscan(head, &commit, &seconds); err != nil {
		return s, fmt.Errorf("git describes the commit as %q: %w", head, err)
	}
	changes, err := s.git("status", "--porcelain", "--untracked-files=normal")
	if err != nil {
		return s, err
	}
	s.time, s.dirty = time.Unix(seconds, 0).UTC(), changes != ""
	s.version, err = s.versionOf(commit)
	return s, err
}

// versionOf returns the commit's tag. Failing that, it adds the commit's time and
// name to the last tag, so that later builds sort later for dpkg.
func (s source) versionOf(commit string) (string, error) {
	tag, err := s.highestTag("--points-at")
	if err != nil || tag != "" && !s.dirty {
		return tag, err
	}
	if tag, err = s.highestTag("--merged"); err != nil {
		return "", err
	}
	if tag == "" {
		tag = "v0.0.0"
	}
	version := fmt.Sprintf("%s+%s.%.12s", tag, s.time.Format("20060102150405"), commit)
	if s.dirty {
		version += ".dirty"
	}
	return version, nil
}

// highestTag returns the highest version among the tags in that relation to HEAD, or "".
func (s source) highestTag(relation string) (highest string, err error) {
	tags, err := s.git("tag", "--list", relation, "HEAD")
	for tag := range strings.FieldsSeq(tags) {
		if semver.Canonical(tag) == tag && semver.Compare(tag, highest) > 0 {
			highest = tag
		}
	}
	return highest, err
}

// epoch is the variable that gives other programs the commit's time.
func (s source) epoch() string { return "SOURCE_DATE_EPOCH=" + strconv.FormatInt(s.time.Unix(), 10) }

// documentation returns the pages that a reader without a network needs.
func (s source) documentation() (docs tree, err error) {
	names, err := s.git("ls-files", "-z", "README.md", "docs", "spec")
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == 0 }) {
		if strings.HasSuffix(name, ".go") {
			continue
		}
		data, err := os.ReadFile(filepath.Join(s.root, name))
		if err != nil {
			return nil, err
		}
		docs = append(docs, file{name, 0o644, data})
	}
	return docs, nil
}
