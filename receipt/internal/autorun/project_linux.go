package autorun

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
	"github.com/sandbox-receipt/receipt/receipt/internal/locate"
)

// userSettings returns the files that hold the hooks, MCP servers and tools of every project.
func (s *search) userSettings() (files []hostpath.Raw) {
	for _, listed := range reach.LatestEdition.Sensitive([]string{"~"}, "", 0) {
		if name, inAHome := strings.CutPrefix(listed.Path, "~/"); inAHome && listed.Kind == reach.Agent {
			for _, home := range s.Homes {
				files = append(files, inHome(home, name))
			}
		}
	}
	for _, found := range s.Located {
		name := hostpath.Escaped(found.Path).Raw()
		if found.Kind == reach.Agent && (found.Variable != "" || !name.Within(s.Workspace)) {
			files = append(files, name)
		}
	}
	return files
}

// userCommands locates the scripts that a user's settings name. A relative one starts in the workspace.
func (s *search) userCommands(name hostpath.Raw) {
	st, err := name.Stat()
	switch {
	case err != nil, st.Size > maxFileBytes: // One of them is mostly state, and may be large with no harm.
	case name.Base() == "settings.json":
		content := s.read(name)
		s.editorTools(content, name, s.Workspace)
		s.agentHooksIn(content, name, s.Workspace)
	case name.Base() == "tasks.json", locate.IsOfMise(name), locate.IsCodeWorkspace(name.Base()):
		s.commandsIn(name, s.Workspace)
	default:
		s.agentHooks(name, s.Workspace)
	}
}

// nixFiles are what direnv evaluates anew as soon as they change, by the line of .envrc that asks for it.
var nixFiles = map[string][]string{
	"use flake": {"flake.nix", "flake.lock"}, "use nix": {"shell.nix", "default.nix"}, "use devenv": {"devenv.nix", "devenv.yaml", "devenv.local.nix"},
	"use guix": {"guix.scm", "manifest.scm"}, "devbox generate direnv": {"devbox.json", "devbox.lock"},
}

// projectSettings locates what the settings of agents, editors and direnv lead to.
func (s *search) projectSettings() {
	for _, listed := range reach.LatestEdition.Sensitive(nil, string(s.Workspace.Escape()), 0) {
		if listed.Kind == reach.Agent {
			s.linksOut(hostpath.Escaped(listed.Path).Raw(), s.Workspace, listed.Kind)
		}
	}
	for _, name := range s.userSettings() {
		s.userCommands(name)
	}
	for _, found := range s.Located {
		name := hostpath.Escaped(found.Path).Raw()
		project := locate.ProjectOf(name)
		// Settings above the workspace can name a script in it.
		isAbove := s.Workspace.Within(project) && !slices.Contains(s.Homes, project)
		if found.Kind != reach.Agent && found.Kind != reach.Startup || !s.isWritable(name) && !isAbove {
			continue
		}
		if found.Kind == reach.Agent && !s.isWritable(name) && isDir(name) {
			for _, entry := range s.list(name) {
				s.commandsIn(name.Child(entry.Name()), project)
			}
		}
		if s.linksOut(name, project, found.Kind); name.Base() == ".envrc" {
			s.direnv(name)
		}
	}
}

// direnv locates what an .envrc runs. direnv asks again only if that file itself changes.
func (s *search) direnv(envrc hostpath.Raw) {
	script, dir := s.read(envrc), envrc.Dir()
	s.scripts(script, dir, dir, reach.Startup)
	s.passedOver(envrc, script)
	for start, names := range nixFiles {
		for _, rest := range strings.Split(strings.ReplaceAll(script, "use_", "use "), start)[1:] {
			rest, _, _ = strings.Cut(rest, "\n")
			// It may be given a directory or a file, as in path:./nix#dev.
			for _, word := range append(shellWords(rest), ".") {
				word, _, _ = strings.Cut(strings.TrimPrefix(word, "path:"), "#")
				for _, named := range s.pathsNamed(word, []hostpath.Raw{dir}, dir) {
					s.nixFilesAt(named, names)
				}
			}
		}
	}
}

// passedOver asks for a directory to stand in for an absent .envrc, and for what source_up looks for.
// direnv passes over a directory. An empty file would hide the one further up.
func (s *search) passedOver(envrc hostpath.Raw, script string) {
	if script == "" && !isRegular(envrc) {
		s.dirs[envrc] = true
	}
	words := shellWords(script)
	for i := 1; i < len(words); i++ {
		if !strings.HasPrefix(words[i-1], "source_up") {
			continue
		}
		for _, found := range s.Located {
			name := hostpath.Escaped(found.Path).Raw()
			above, named := strings.CutSuffix(string(name), "/"+words[i])
			if strings.Contains(words[i], "$") {
				above, named = string(name.Dir()), found.Kind == reach.Startup
			}
			if s.step(envrc) && named && envrc.Dir().Dir().Within(hostpath.Raw(above)) && !exists(name) {
				s.dirs[name] = true
			}
		}
	}
}

// nixFilesAt locates a file of Nix or Scheme, or those of names that a directory has.
func (s *search) nixFilesAt(named hostpath.Raw, names []string) {
	if (named.Ext() == ".nix" || named.Ext() == ".scm") && isRegular(named) {
		s.locate(named, reach.Startup)
	}
	for _, name := range names {
		if exists(named.Child(name)) {
			s.locate(named.Child(name), reach.Startup)
		}
	}
}

// linksOut locates the symlinks at or beneath name, and notes hard links.
func (s *search) linksOut(name, project hostpath.Raw, kind reach.Kind) {
	if !isDir(name) {
		s.noteLinks(name, kind)
		s.commandsIn(name, project)
		return
	}
	if dir := s.resolve(name); s.holdsWritable(dir) || !s.isWritable(dir) || !s.first(task{verb: "links", path: dir}) {
		return
	}
	for _, entry := range s.list(name) {
		// These hold whole checkouts and packages, not settings.
		if entry.Name() == "worktrees" || entry.Name() == "node_modules" {
			continue
		}
		sub := name.Child(entry.Name())
		if entry.Type() == fs.ModeSymlink && s.resolve(sub) != "/dev/null" {
			s.locate(sub, kind)
		}
		s.linksOut(sub, project, kind)
	}
}

// commandsIn locates the scripts that name runs, if it is a known file of settings.
func (s *search) commandsIn(name, project hostpath.Raw) {
	switch {
	case locate.IsOfMise(name):
		s.mise(name, project)
	case name.Base() == "hgrc", name.Base() == ".tool-versions": // mise fills in the latter's templates.
		s.scripts(s.read(name), project, project, reach.Startup)
	case locate.IsCodeWorkspace(name.Base()):
		content := s.read(name)
		if s.editorTools(content, name, project); strings.Contains(content, "folderOpen") {
			s.agentHooksIn(content, name, project)
		}
	case name.Base() == "launch.json", name.Base() == "tasks.json" && !strings.Contains(s.read(name), "folderOpen"):
		// What a person starts by hand is the project's own code, which the command is there to change.
	case isOfEditor(name):
		content := s.read(name)
		s.editorTools(content, name, project)
		s.agentHooksIn(content, name, project)
	case slices.Contains(locate.AgentFiles, name.Base()),
		name.Ext() == ".json" && (strings.HasSuffix(string(name.Dir()), "/.github/hooks") || strings.HasSuffix(name.Dir().Base(), "agents")):
		s.agentHooks(name, project)
	case name.Ext() == ".yml", name.Ext() == ".yaml":
		s.agentHooksInYAML(s.read(name), name, project)
	case name.Ext() == ".md" && (name.Base() == "SKILL.md" || name.Dir().Base() == "agents" || name.Dir().Base() == "commands"):
		if rest, found := strings.CutPrefix(s.read(name), "---"); found {
			header, _, _ := strings.Cut(rest, "\n---")
			s.agentHooksInYAML(header, name, project)
		}
	}
}

// agentKeys are those whose value an agent or an editor runs on the host.
var agentKeys = []string{"command", "Helper", "awsAuthRefresh", "awsCredentialExport", "bash", "powershell", "notify", "initializeCommand", "overrideCommand"}

// agentHooks locates the scripts that a file of settings in TOML or JSON runs.
func (s *search) agentHooks(name, project hostpath.Raw) {
	if name.Ext() == ".toml" {
		s.parseSettings(s.read(name), name, ofAgentsInTOML).commands(project, name.Dir(), reach.Agent)
	} else {
		s.agentHooksIn(s.read(name), name, project)
	}
}

// agentHooksIn decodes only the values that are run, since such JSON may have comments, or be megabytes of state.
func (s *search) agentHooksIn(content string, name, project hostpath.Raw) {
	args := slices.Concat(valuesOf(content, "args"), valuesOf(content, "arguments"))
	slices.SortFunc(args, func(a, b value) int { return a.start - b.start })
	dirs, starts := valuesOf(content, "cwd"), []hostpath.Raw{project}
	// Options hand a directory down from any level. So each one within the project counts for every command.
	for _, v := range dirs {
		for _, dir := range s.pathsNamed(v.words[0], starts[:1], project) {
			if dir.Within(project) && !slices.Contains(starts, dir) && isDir(dir) {
				starts = append(starts, dir)
			}
		}
	}
	for _, key := range agentKeys {
		for _, command := range valuesOf(content, key) {
			line := strings.Join(command.words, " ") + quotedBeside(content, command, args)
			if dir := quotedBeside(content, command, dirs); dir != "" {
				line = "cd" + dir + "; " + line
			}
			for _, start := range starts {
				s.scripts(line, start, name.Dir(), reach.Agent)
			}
		}
	}
}

// quotedBeside returns the words of those values that are in one object with command, each after a blank.
func quotedBeside(content string, command value, values []value) (words string) {
	next, _ := slices.BinarySearchFunc(values, command.start, func(v value, start int) int { return v.start - start })
	for _, v := range values[max(next-1, 0):min(next+1, len(values))] {
		if inOneObject(content[min(v.start, command.start):max(v.start, command.start)]) {
			words += " '" + strings.Join(v.words, "' '") + "'"
		}
	}
	return words
}

// A value is a string or a list of them, and where its key starts.
type value struct {
	start int
	words []string
}

// longestValue bounds what is read after a key.
const longestValue = 64 << 10

// valuesOf returns what each "key": in content is given.
func valuesOf(content, key string) (values []value) {
	for start := 0; ; start += len(key) {
		i := strings.Index(content[start:], key)
		if i < 0 {
			return values
		}
		start += i
		rest := strings.TrimLeft(content[start+len(key):min(start+longestValue, len(content))], `" `)
		if rest == "" || rest[0] != ':' {
			continue
		}
		if object, found := strings.CutPrefix(strings.TrimSpace(rest[1:]), "{"); found && key == "initializeCommand" {
			values = append(values, value{start, commandsInObject(object)})
			continue
		}
		if words := stringsAt(rest[1:]); words != nil {
			values = append(values, value{start, words})
		}
	}
}

// stringsAt returns the string that s starts with, or those of the list that it starts with.
func stringsAt(s string) (words []string) {
	s, isList := strings.CutPrefix(afterComments(s), "[")
	for {
		word, rest, found := cutString(afterComments(s))
		if !found {
			return words
		}
		if words, s = append(words, word), strings.TrimPrefix(afterComments(rest), ","); !isList {
			return words
		}
	}
}

// afterComments skips the blanks and comments that s starts with.
func afterComments(s string) string {
	for {
		switch s = strings.TrimLeft(s, " \t\r\n"); {
		case strings.HasPrefix(s, "//"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, s, _ = strings.Cut(s, "*/")
		default:
			return s
		}
	}
}

// commandsInObject returns the words of each value up to the closing brace, with ";" for each key.
func commandsInObject(s string) (words []string) {
	for s != "" && s[0] != '}' {
		word, rest, found := cutString(s)
		switch {
		case found && strings.HasPrefix(strings.TrimSpace(rest), ":"):
			words = append(words, ";")
		case found:
			words = append(words, word)
		case strings.HasPrefix(s, "//"):
			_, rest, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*"):
			_, rest, _ = strings.Cut(s, "*/")
		case s[0] == '"':
			return words
		default:
			rest = s[1:]
		}
		s = rest
	}
	return words
}

// cutString returns the string of JSON's that s starts with.
func cutString(s string) (word, rest string, found bool) {
	d := json.NewDecoder(strings.NewReader(s))
	if !strings.HasPrefix(s, `"`) || d.Decode(&word) != nil {
		return "", "", false
	}
	return word, s[d.InputOffset():], true
}

// inOneObject reports whether two keys with this text between them are of one object.
func inOneObject(between string) bool {
	const farthest = 4096
	if len(between) > farthest {
		return false
	}
	depth := 0
	for _, c := range between {
		switch c {
		case '{':
			depth++
		case '}':
			if depth--; depth < 0 {
				return false
			}
		}
	}
	return depth == 0
}
