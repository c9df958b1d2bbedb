package autorun

import (
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

const (
	// maxYAMLBytes bounds what is parsed, since the tree is a hundred times as large.
	maxYAMLBytes = 1 << 20
	// maxYAMLDepth ends an alias that leads to itself.
	maxYAMLDepth = 32
)

// A yamlFile is a file of settings, read as YAML.
type yamlFile struct {
	*search
	name    hostpath.Raw
	content string
	// documents is nil if the content is no YAML.
	documents []*yaml.Node
}

func (s *search) parseYAML(content string, name hostpath.Raw) yamlFile {
	y := yamlFile{search: s, name: name, content: content}
	if len(content) > maxYAMLBytes {
		return y
	}
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			y.documents = documents
			return y
		} else if err != nil {
			return y
		}
		for _, top := range document.Content {
			if top.Kind != yaml.ScalarNode {
				documents = append(documents, top)
			}
		}
	}
}

// commands locates the scripts that any of keys, or rc, is given. They run in dir.
func (y yamlFile) commands(keys []string, dir, own hostpath.Raw, kind reach.Kind) {
	if y.documents == nil {
		// Agents put up with front matter that a parser refuses.
		y.scripts(commandsInYAML(y.content, keys...), dir, own, kind)
	}
	var walk func(n *yaml.Node, enter string, depth int)
	walk = func(n *yaml.Node, enter string, depth int) {
		if n = unaliased(n); depth > maxYAMLDepth || !y.step(y.name) {
			return
		}
		// A group of lefthook's hands its root down to its jobs.
		for _, root := range y.given(n, 0, "root", "cwd") {
			enter += "cd " + quoted(root) + "\n"
		}
		for _, command := range y.commandsAt(n, keys) {
			y.steps += int64(strings.Count(enter+command, " ")) // An alias can repeat a long one.
			y.scripts(enter+command, dir, own, kind)
		}
		for _, child := range n.Content {
			walk(child, enter, depth+1)
		}
	}
	for _, document := range y.documents {
		walk(document, "", 0)
	}
}

// commandsAt returns the commands of one mapping, each with its args.
func (y yamlFile) commandsAt(n *yaml.Node, keys []string) (commands []string) {
	for _, key := range keys {
		command := strings.TrimSpace(strings.Join(y.given(n, 0, key), " "))
		if command == "" {
			continue
		}
		// pre-commit runs a script at the top of the work tree by its bare name.
		if first, _, _ := strings.Cut(command, " "); key == "entry" && path.Ext(first) != "" && !strings.ContainsAny(first, `/"'`) && !isInterpreter(first) {
			command = "./" + command
		}
		commands = append(commands, command+" "+quoted(y.given(n, 0, "args")...))
	}
	for _, file := range y.given(n, 0, "rc") {
		commands = append(commands, ". "+file)
	}
	return commands
}

// atTop returns what the documents give to any of keys.
func (y yamlFile) atTop(keys ...string) (values []string) {
	for _, document := range y.documents {
		values = append(values, y.given(document, 0, keys...)...)
	}
	return values
}

// given returns the texts that a mapping, or one that it merges, gives to any of keys.
func (y yamlFile) given(n *yaml.Node, depth int, keys ...string) (values []string) {
	if n.Kind != yaml.MappingNode || depth > maxYAMLDepth {
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, items := unaliased(pair[0]).Value, []*yaml.Node{unaliased(pair[1])}
		if key != "<<" && !slices.Contains(keys, key) {
			continue
		}
		if items[0].Kind == yaml.SequenceNode {
			items = items[0].Content
		}
		for _, item := range items {
			switch item = unaliased(item); {
			case !y.step(y.name):
				return nil
			case key == "<<":
				y.steps += int64(len(item.Content))
				values = append(values, y.given(item, depth+1, keys...)...)
			case item.Value != "":
				y.steps += int64(len(item.Value) / 16) // as words
				values = append(values, item.Value)
			}
		}
	}
	return values
}

func unaliased(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// quoted spells words for a shell.
func quoted(words ...string) string {
	var line strings.Builder
	for _, word := range words {
		line.WriteString("'" + strings.ReplaceAll(word, "'", `'\''`) + "' ")
	}
	return line.String()
}
