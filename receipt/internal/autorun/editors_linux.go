package autorun

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// isOfEditor knows the files in which any of an editor's extensions may be given a program, under any key.
func isOfEditor(name hostpath.Raw) bool {
	return slices.ContainsFunc([]string{"/.vscode/settings.json", "/.zed/settings.json", "/.vim/coc-settings.json", "/.idea/watcherTasks.xml"},
		func(ending string) bool { return strings.HasSuffix(string(name), ending) })
}

// byHand are the keys of a task or a debugging session, which a person starts.
var byHand = []string{"command", "program", "runtimeExecutable"}

// listsFiles holds parts of the keys whose lists are of files to work on.
var listsFiles = []string{"exclude", "files", "glob", "ignore", "include", "pattern"}

// editorTools locates the scripts that a value in such a file starts, be it a list. A compiled
// program is left out: the project builds it, and a debugger's settings name it too.
func (s *search) editorTools(content string, name, project hostpath.Raw) {
	run := func(command string) {
		if words := shellWords(command); len(words) > 0 && (isInterpreter(words[0]) || s.namesScript(words[0], project)) {
			s.scripts(command, project, name.Dir(), reach.Agent)
		}
	}
	for _, rest := range strings.Split(content, `value="`)[1:] { // XML
		if command, _, _ := strings.Cut(rest, `"`); s.step(name) {
			run(command)
		}
	}
	for before, rest, found := strings.Cut(content, ":"); found && s.step(name); before, rest, found = strings.Cut(rest, ":") {
		key, isKey := strings.CutSuffix(strings.TrimSpace(before), `"`)
		if key = key[strings.LastIndexByte(key, '"')+1:]; !isKey || slices.Contains(byHand, key) {
			continue
		}
		given, last := afterComments(rest[:min(len(rest), longestValue)]), strings.ToLower(key[strings.LastIndexByte(key, '.')+1:])
		if !strings.HasPrefix(given, "[") || !slices.ContainsFunc(listsFiles, func(part string) bool { return strings.Contains(last, part) }) {
			run(strings.Join(stringsAt(given), " "))
		}
	}
}

func (s *search) namesScript(word string, project hostpath.Raw) bool {
	return strings.Contains(word, "/") && slices.ContainsFunc(s.filesNamed(word, project), func(name hostpath.Raw) bool {
		return modeOf(name)&0o111 != 0 && s.readScript(name) != ""
	})
}

var (
	// ofAgentsInYAML goes by keys, since most of that is prose for the model.
	ofAgentsInYAML = &reading{only: []string{"command", "lint-cmd", "test-cmd", "notifications-command"}, inert: []string{"allowed-tools", "argument-hint", "description", "tools"}}
	ofAgentsInTOML = &reading{inert: []string{"compact_prompt", "description", "developer_instructions", "file-types", "instructions", "name", "roots"}}
)

// agentHooksInYAML locates the scripts that an agent's settings in YAML give as commands.
func (s *search) agentHooksInYAML(content string, name, project hostpath.Raw) {
	// A container's own commands run in it.
	if !strings.Contains(string(name), "/.devcontainer/") {
		s.parseSettings(content, name, ofAgentsInYAML).commands(project, name.Dir(), reach.Agent)
	}
}
