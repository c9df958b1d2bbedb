package locate

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// maxVariables bounds those that files set to what may be a path.
const maxVariables = 4096

// set has [finder.byVariables] follow a variable that a file sets. The caller need not have it:
// direnv may not have run, and HISTFILE is seldom exported. value has a line for each turn of a loop.
func (f *finder) set(name, value string, dir hostpath.Raw) {
	for value := range strings.SplitSeq(value, "\n") {
		v := variable{name: name, value: value, dir: dir, byFile: true}
		if name == "PATH" || strings.TrimLeft(name, nameChars) != "" || !v.mayNamePath() || f.assigned[v] {
			continue
		}
		if len(f.assigned) == maxVariables {
			f.stoppedShort(dir)
			return
		}
		f.assigned[v], f.variables = true, append(f.variables, v)
		if f.inProject && f.trail != nil {
			f.trail.query.ofProject = append(f.trail.query.ofProject, v)
		}
	}
}

// mayNamePath spares most variables the work.
func (v variable) mayNamePath() bool {
	if v.value == "" || strings.HasPrefix(v.value, "http://") || strings.HasPrefix(v.value, "https://") {
		return false
	}
	return strings.ContainsAny(v.value, "/%") || strings.HasPrefix(v.value, "unix:") || strings.Contains(v.name, "FILE") || strings.Contains(v.name, "PATH") ||
		secret.IsKeyFileName(v.value) ||
		movedDirs[v.name] != "" || beneathVariable[v.name] != nil || roleOfVariable(v.name) != 0 || v.name == "SSH_AUTH_SOCK"
}

// setIn follows the variables that a file in the role r sets, unless a shell's reader does.
func (f *finder) setIn(name hostpath.Raw, r role) {
	switch base := name.Base(); {
	case IsOfMise(name):
		f.loadedByMise(name)
	case r == commands, base == ".Renviron", r == script && name.Ext() == ".service",
		base == "local.settings.json", strings.Contains(base, ".env.") && slices.Contains([]string{".json", ".yaml", ".yml"}, name.Ext()):
		f.setInSettings(name)
	case isEnvDir(name.Dir().Dir().Base()):
		f.setInLines(name, name.Dir().Dir().Dir())
	case isEnvDir(name.Dir().Base()):
		f.setInLines(name, name.Dir().Dir())
	case r == script && name.Dir().Base() != "bin" && (isNamedForShell(base) || name.Ext() == ""),
		r != shellFile && (strings.Contains(base, ".env") || strings.HasPrefix(base, ".dev.vars") || base == ".flaskenv" || strings.HasPrefix(base, ".secret")):
		f.setInLines(name, name.Dir())
	}
}

// setInLines reads a .env or a script for its assignments alone.
func (f *finder) setInLines(name, dir hostpath.Raw) {
	content, _ := f.readFile(name, maxLoadedSize)
	variables := shell{"PWD": string(dir)}
	for _, line := range wholeLines(content) {
		f.eachCommand(line, name, dir, variables, func(command string, dir hostpath.Raw, variables shell) { f.assign(command, name, dir, variables) })
	}
}

// editorsNames turns what agents, editors and systemd call a home and a project into a shell's words.
var editorsNames = strings.NewReplacer(
	"${workspaceFolder}", "$PWD", "${workspaceRoot}", "$PWD", "${localWorkspaceFolder}", "$PWD", "${containerWorkspaceFolder}", "$PWD", "$PROJECT_DIR$", "$PWD",
	"${userHome}", "~", "$USER_HOME$", "~", "%h/", "~/", "${env:", "${", "${localEnv:", "${", "{env:", "${", `\/`, "/",
)

// setInSettings reads an agent's or an editor's settings. A user's own hold in every project.
func (f *finder) setInSettings(name hostpath.Raw) {
	dirs := []hostpath.Raw{ProjectOf(name)}
	if dirs[0].Base() == ".run" {
		dirs[0] = dirs[0].Dir()
	}
	if f.workspace != "" && !name.Within(f.workspace) {
		dirs = append(dirs, f.workspace)
	}
	for variable, value := range namedValues(f.variablesOfSettings(name)) {
		for _, dir := range dirs {
			own := shell{"PWD": string(dir), "CLAUDE_PROJECT_DIR": string(dir), "ZED_WORKTREE_ROOT": string(dir)}
			f.set(variable, f.expand(editorsNames.Replace(value), name, own), dir)
		}
	}
}

// variablesOfSettings returns the text of name that may set variables.
func (f *finder) variablesOfSettings(name hostpath.Raw) string {
	if !strings.HasPrefix(name.Base(), ".claude.json") {
		content, _ := f.readSettings(name)
		return content
	}
	// Most of this one is state, with what was once typed.
	content, _ := f.readFile(name, maxStateSize)
	var text strings.Builder
	for _, rest := range slices.Delete(strings.SplitN(content, `"env":`, maxVariables), 0, 1) {
		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(rest)).Decode(&value) == nil {
			text.Write(value)
		}
	}
	return text.String()
}

// namedValues yields each name in capitals that is given a value in JSON, TOML, YAML, a command line or
// JetBrains' XML. It parses none: each has a variable at any depth, and a comment or a slip must hide nothing.
func namedValues(text string) iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := text; ; {
			sign := strings.IndexAny(rest, ":=")
			if sign < 0 {
				return
			}
			before := strings.TrimRight(strings.TrimSuffix(rest[:sign], " value"), `"' `)
			name := before[len(strings.TrimRight(before, nameChars)):]
			if rest = strings.TrimLeft(rest[sign+1:], " \t"); len(name) < 2 || name != strings.ToUpper(name) || rest == "" {
				continue
			}
			value, ends := rest[:min(len(rest), unix.PathMax)], "\"', \t\r\n"
			if value[0] == '"' || value[0] == '\'' {
				value, ends = value[1:], value[:1]+"\n"
			}
			if end := strings.IndexAny(value, ends); end >= 0 {
				value = value[:end]
			}
			if !yield(name, value) {
				return
			}
		}
	}
}
