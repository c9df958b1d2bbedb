package autorun

import (
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// hooks locates what the hooks in dir lead to.
func (s *search) hooks(dir hostpath.Raw, r *repository) {
	resolved := s.resolve(dir)
	// Where that is the whole project, there is nothing more to learn.
	if s.holdsWritable(resolved) || !s.first(task{"hooks", resolved, r.tree}) {
		return
	}
	if dir.Base() == "_" {
		// Each of husky's stubs runs the script of its name in the directory above.
		s.locateDir(dir.Dir())
		s.hooks(dir.Dir(), r)
	}
	for _, entry := range s.list(dir) {
		name := dir.Child(entry.Name())
		if entry.Type() == fs.ModeSymlink && s.resolve(name) != "/dev/null" {
			s.locate(name, reach.Git)
		}
		switch {
		case name.Ext() == ".sample":
		case isDir(name):
			s.hooks(name, r)
		default:
			s.noteLinks(name, reach.Git)
			script := s.readScript(name)
			dirs := s.scripts(withOwnName(script, entry.Name()), r.tree, s.resolve(name).Dir(), reach.Git)
			if s.resolve(name).Dir() != resolved {
				// $0 is the link, and not its target.
				s.scripts(withOwnName(script, entry.Name()), r.tree, resolved, reach.Git)
			}
			s.managers(script, r.tree, dirs)
		}
	}
}

// withOwnName spells out the name of a hook that hands over to a script of the same name.
func withOwnName(script, name string) string {
	for _, own := range []string{`$(basename "$0")`, `$(basename -- "$0")`, "$(basename $0)", "`basename $0`", "`basename \"$0\"`", "${0##*/}"} {
		script = strings.ReplaceAll(script, own, name)
	}
	return script
}

// readScript returns the text of a hook, or "" for a compiled one.
func (s *search) readScript(name hostpath.Raw) string {
	f, _ := s.open(name, maxIndexBytes)
	if f == nil {
		return ""
	}
	defer f.Close()
	var start [256]byte
	if n, _ := io.ReadFull(f, start[:]); slices.Contains(start[:n], 0) {
		return ""
	}
	return s.read(name)
}

// A manager is a program that a hook calls, and that runs what its own files say.
type manager struct {
	// marks holds text by which such a hook is known.
	marks []string
	files []string
}

var (
	lefthookLocal = variants([]string{"lefthook-local", ".lefthook-local", ".config/lefthook-local"}, ".yml", ".yaml", ".json", ".jsonc", ".toml")
	hookManagers  = []manager{
		{[]string{"hook-impl", "pre-commit run", "pre_commit", "prek"}, []string{".pre-commit-config.yaml", ".pre-commit-config.yml", "prek.toml"}},
		{[]string{"lefthook"}, slices.Concat(lefthookLocal, []string{".lefthook", ".lefthook-local"},
			variants([]string{"lefthook", ".lefthook", ".config/lefthook"}, ".yml", ".yaml", ".json", ".jsonc", ".toml"))},
		{[]string{"overcommit"}, []string{".overcommit.yml", ".local-overcommit.yml", ".git-hooks"}},
		{[]string{"captainhook"}, []string{"captainhook.json", "captainhook.config.json"}},
		{[]string{"grumphp"}, variants([]string{"grumphp"}, ".yml", ".yaml", ".yml.dist", ".yaml.dist", ".dist.yml", ".dist.yaml")},
		{[]string{"hk run"}, []string{"hk.pkl", "hk.local.pkl"}},
		{[]string{"husky"}, append(variants([]string{".huskyrc"}, "", ".json", ".yaml", ".yml", ".js", ".cjs"), "husky.config.js", "husky.config.cjs")},
		{[]string{"lint-staged"}, append(variants([]string{".lintstagedrc", "lint-staged.config"}, ".js", ".cjs", ".mjs"),
			variants([]string{".lintstagedrc"}, "", ".json", ".yaml", ".yml")...)},
	}
)

func variants(stems []string, endings ...string) (names []string) {
	for _, stem := range stems {
		for _, ending := range endings {
			names = append(names, stem+ending)
		}
	}
	return names
}

// managers locates the files of the hook managers that script calls from any of dirs.
func (s *search) managers(script string, tree hostpath.Raw, dirs []hostpath.Raw) {
	inTree := func(name string) bool { return exists(from(tree, name)) }
	for _, m := range hookManagers {
		if !slices.ContainsFunc(m.marks, func(mark string) bool { return strings.Contains(script, mark) }) {
			continue
		}
		for _, dir := range dirs {
			for _, name := range m.files {
				if exists(from(dir, name)) {
					s.managerFile(from(dir, name), dir)
					if strings.Contains(name, "lefthook") {
						s.extended(from(dir, name), dir)
					}
				}
			}
		}
	}
	if strings.Contains(script, "pre_commit") {
		s.noteImports(tree, preCommitImports...)
	}
	// Lefthook lays the first of these that it finds over the project's file.
	if strings.Contains(script, "lefthook") && !slices.ContainsFunc(lefthookLocal, inTree) {
		s.locate(from(tree, lefthookLocal[0]), reach.Git)
	}
	// The hook that pre-commit installs names its file.
	if _, rest, ok := strings.Cut(script, "hook-impl --config="); ok {
		if words := shellWords(rest); len(words) > 0 && !strings.ContainsAny(words[0], "$;<|") {
			s.managerFile(from(tree, words[0]), tree)
		}
	}
}

// managerFile locates a file of a hook manager that runs in dir, and the scripts that it names.
func (s *search) managerFile(name, dir hostpath.Raw) {
	if s.locate(name, reach.Git); !isRegular(name) || !s.first(task{"manager", name, dir}) {
		return
	}
	content := s.read(name)
	if base := name.Base(); strings.Contains(base, "lint") || strings.Contains(base, "husky") {
		// Every value of these is a command.
		s.scripts(strings.NewReplacer("{", " ", "}", " ", ",", " ").Replace(content), dir, dir, reach.Git)
		return
	}
	s.commandsOf(content, []string{"entry", "run", "action"}, name, dir)
	settings := s.parseYAML(content, name)
	settings.commands([]string{"entry", "run"}, dir, dir, reach.Git)
	// Lefthook's scripts may be kept in another directory than .lefthook.
	for _, scripts := range settings.atTop("source_dir", "source_dir_local") {
		if isDir(from(dir, scripts)) {
			s.locateDir(from(dir, scripts))
		}
	}
}

// extended locates the files that one of lefthook's extends, and those that they do.
func (s *search) extended(name, dir hostpath.Raw) {
	if !s.first(task{"extends", s.resolve(name), dir}) {
		return
	}
	settings := s.parseYAML(s.read(name), name)
	patterns := settings.atTop("extends")
	if settings.documents == nil {
		patterns = extendsIn(settings.content)
	}
	for _, pattern := range patterns {
		files := []hostpath.Raw{from(dir, pattern)}
		if strings.ContainsAny(pattern, "*?[") {
			if files, _ = files[0].Glob(&s.globSteps); s.globSteps < 0 {
				s.exceed(name, fmt.Sprint(maxGlobSteps, " entries read for wildcards"))
				return
			}
		}
		for _, file := range files {
			// An empty stand-in is no JSON.
			if exists(file) || slices.Contains([]string{".yml", ".yaml", ".toml"}, file.Ext()) {
				s.managerFile(file, dir)
				s.extended(file, dir)
			}
		}
	}
}

// extendsIn returns what extends is given in TOML, or in JSON or YAML that does not parse.
func extendsIn(content string) (names []string) {
	for _, v := range valuesOf(content, "extends") {
		names = append(names, v.words...)
	}
	inList := false
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line, _, _ = strings.Cut(" "+line, " #")
		rest, starts := strings.CutPrefix(line, " extends:")
		if inList = starts || inList && !strings.Contains(line, ":"); !inList {
			continue
		}
		for item := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSpace(rest), "- "), ",") {
			if item = strings.Trim(item, `[]"' `); item != "" {
				names = append(names, item)
			}
		}
	}
	return names
}

// commandsInYAML is for YAML that does not parse. It returns what each of keys and rc: is given, with
// the args: that follow it. It enters each root: and cwd:. The other keys list files to work on.
func commandsInYAML(content string, keys ...string) string {
	var script strings.Builder
	keyAt, entry, inArgs := -1, "", false
	for line := range strings.Lines(strings.ReplaceAll(content, "\r\n", "\n")) {
		rest := strings.TrimLeft(line, " -")
		indent := len(line) - len(rest)
		key, value, _ := strings.Cut(rest, ":")
		if inArgs = inArgs && strings.HasPrefix(strings.TrimSpace(line), "- ") && !strings.Contains(rest, ": "); inArgs {
			script.WriteString(" " + strings.TrimSpace(rest))
			continue
		}
		switch {
		case slices.Contains(keys, key):
			keyAt = indent
			// pre-commit runs a script at the top of the work tree by its bare name.
			if entry = strings.TrimSpace(value); key == "entry" && path.Ext(entry) != "" && !strings.ContainsAny(entry, `/ "'`) {
				value = " ./" + entry + "\n"
			}
			script.WriteString("\n" + value)
		case key == "args" && entry != "":
			script.WriteString("\n" + entry + " " + strings.NewReplacer("[", " ", "]", " ", ",", " ").Replace(strings.TrimSpace(value)))
			inArgs = true
		case key == "rc":
			script.WriteString("\n. " + value)
		case key == "root", key == "cwd":
			script.WriteString("\ncd " + value)
		case keyAt >= 0 && indent > keyAt:
			script.WriteString(rest)
		case strings.TrimSpace(rest) != "":
			keyAt = -1
		}
	}
	return script.String()
}
