package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandbox-receipt/receipt/internal/testkit/sandboxtest"
)

const (
	repository = "../.."
	// readmeVariable carries the README to a user who may not be able to read the checkout.
	readmeVariable = "RECEIPT_TEST_README"
)

// The README's commands run in order, in one shell. CI runs its make targets for
// real, so here they need only exist.
func TestReadmeCommands(t *testing.T) {
	if os.Getenv(readmeVariable) == "" {
		readme, err := os.ReadFile(repository + "/README.md")
		if err != nil {
			t.Fatal(err)
		}
		var script string
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
			if !strings.HasPrefix(block[1], "make ") {
				script += block[1]
			} else if out, err := exec.Command("sh", "-ec", "cd "+repository+"; export MAKEFLAGS=n\n"+block[1]).CombinedOutput(); err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
		}
		t.Setenv(readmeVariable, script)
	}
	sandboxtest.EachUser(t, func(t *testing.T) {
		home := sandboxtest.Dir(t)
		sandboxtest.WriteFile(t, home+"/.ssh/id", "fake")
		sandboxtest.WriteFile(t, home+"/project/.git/config", "")
		cmd := exec.Command("bash", "-exc", os.Getenv(readmeVariable))
		cmd.Dir, cmd.Env = home+"/project", []string{"HOME=" + home, "PATH=" + sandboxtest.Binary("") + ":" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Count(string(out), "\nPASS ") != 2 || !strings.Contains(string(out), "+ receipt export") {
			t.Fatalf("%v\n%s", err, out)
		}
	})
}

// markdownPages returns the content of every page, by its path.
func markdownPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	err := filepath.WalkDir(repository, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "testdata" || entry.Name() == "dist") {
			return fs.SkipDir
		}
		if err == nil && strings.HasSuffix(name, ".md") {
			var data []byte
			data, err = os.ReadFile(name)
			pages[name] = string(data)
		}
		return err
	})
	if err != nil || len(pages) < 20 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := markdownPages(t)
	link, heading, punctuation := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)
	for name, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			target := name
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(name), m[1])
			}
			_, err := os.Stat(target)
			found := m[2] == ""
			for _, h := range heading.FindAllStringSubmatch(pages[target], -1) {
				found = found || m[2] == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if err != nil || !found {
				t.Errorf("%s: the link %s leads nowhere", name, m[0])
			}
		}
	}
}

// Each command line in the docs and in the help names a command and flags that exist.
func TestDocumentedFlagsExist(t *testing.T) {
	texts := markdownPages(t)
	for commands := newRoot().Commands(); len(commands) > 0; commands = commands[1:] {
		cmd := commands[0]
		texts[cmd.CommandPath()] = cmd.Example
		if commands = append(commands, cmd.Commands()...); cmd.Example == "" && !cmd.HasSubCommands() {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
	line := regexp.MustCompile("(?m)(?:^ *(?:\\$ )?|`)receipt ([a-z][^\n`|;#()]*)")
	for name, text := range texts {
		for _, m := range line.FindAllStringSubmatch(strings.ReplaceAll(text, "\\\n", ""), -1) {
			ours, _, _ := strings.Cut(m[1]+" ", " -- ")
			cmd, args, err := newRoot().Find(strings.Fields(ours))
			if err != nil {
				continue // It is prose that begins with the word.
			}
			for _, arg := range args {
				if flag, isFlag := strings.CutPrefix(arg, "--"); isFlag && flag != "help" && cmd.Flag(strings.Split(flag, "=")[0]) == nil {
					t.Errorf("%s: `receipt %s` has no flag %s", name, strings.TrimSpace(m[1]), arg)
				}
			}
		}
	}
}
