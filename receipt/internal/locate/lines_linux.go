package locate

import (
	"cmp"
	"maps"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/environ"
	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// maxBodies bounds how deep aliases and subshells nest.
const maxBodies = 6

// eachCommand calls read for each command in a line of the file name, and in the aliases and subshells of those. A
// shell and a loader of .env differ on some lines, and a file may be given to both, so it reads such a line both ways.
func (f *finder) eachCommand(line string, name, dir hostpath.Raw, variables shell, read func(command string, dir hostpath.Raw, variables shell)) {
	for command := range secret.Commands(line) {
		read(command, dir, variables)
		if to, found := strings.CutPrefix(command, "cd "); found && f.bodies > 0 {
			dir = cmp.Or(f.absolute(dir, unescaper.Replace(f.expand(to, name, variables))), dir)
			variables["PWD"] = string(dir)
		}
		for body := range secret.Bodies(command) {
			if f.bodies < maxBodies && strings.ContainsAny(body, "= ") {
				f.bodies++
				f.eachCommand(body, name, dir, maps.Clone(variables), read)
				f.bodies--
			}
		}
	}
	if f.bodies == 0 {
		f.assignAsLoader(line, name, dir, variables)
	}
}

// assign follows the variables that one command of the file name sets or passes on, and returns those that the shell keeps.
func (f *finder) assign(command string, name, dir hostpath.Raw, variables shell) (kept []string) {
	for a := range secret.Assignments(command) {
		// Under any name, what stands before a URL's host may be a password.
		if files := filesReadBy(a.Value); files != nil && (secret.Name(a.Name) || strings.Contains(a.Value, ")@")) {
			f.addRead(files, roleOfNamed(a.Name), name, dir, variables)
		}
		var value, between string
		if items, isList := strings.CutPrefix(a.Value, "("); isList {
			value, between = f.expandEach(words(strings.TrimSuffix(items, ")")), name, variables), "\n"
		} else if value = f.expand(a.Value, name, variables); strings.Contains(value, `\`) {
			value = unescaper.Replace(value)
		}
		if a.Appends {
			// What is added counts even if the whole is too long to follow.
			f.set(a.Name, value, dir)
			if before := cmp.Or(variables[a.Name], environ.Get(f.env, a.Name)); before != "" && len(before) <= maxWord {
				value = before + between + value
			}
		}
		if f.set(a.Name, value, dir); !a.IsArgument {
			variables[a.Name], f.setEarlier[a.Name], kept = value, value, append(kept, a.Name)
		}
	}
	return kept
}

// symfonysTop is what Symfony calls the top of a project.
const symfonysTop = "%kernel.project_dir%"

// assignAsLoader follows a line as dotenv's loaders, Docker and systemd read it, where a shell would differ:
// a value with no quotes goes up to a comment, backticks are quotes, and a colon may stand for the equals sign.
func (f *finder) assignAsLoader(line string, name, dir hostpath.Raw, variables shell) {
	line, exported := strings.CutPrefix(line, "export ")
	rest := strings.TrimLeft(line, nameChars)
	variable := line[:len(line)-len(rest)]
	if rest = strings.TrimLeft(rest, " \t"); variable == "" || !strings.HasPrefix(rest, "=") && !strings.HasPrefix(rest, ": ") {
		return
	}
	value, _, _ := strings.Cut(rest[1:], " #")
	value = strings.TrimSpace(value)
	differs := rest[0] == ':' || strings.Contains(value, symfonysTop) || strings.ContainsAny(value, " &'`") && !strings.ContainsAny(value[:1], `"'(`)
	if !differs || strings.ContainsAny(value, "=;|<>\\") || strings.Contains(value, "$(") || strings.Contains(value, "&&") {
		return
	}
	plain := strings.Trim(strings.Replace(value, symfonysTop, ".", 1), "`\"'")
	if strings.Contains(plain, "$") {
		plain = f.expand(plain, name, variables)
	}
	// A shell keeps nothing of such a line, but for what it exports or a command prints.
	if f.set(variable, plain, dir); !exported && !strings.Contains(value, "`") {
		variables[variable], f.setEarlier[variable] = plain, plain
	}
}
