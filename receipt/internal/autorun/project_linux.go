package autorun

import (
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
