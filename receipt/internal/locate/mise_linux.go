package locate

import (
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// miseLoaders are the keys whose files mise takes variables from.
var miseLoaders = []string{"_.file", "_.source", "env._.file", "env._.source", "env_file"}

func isMiseDir(dir hostpath.Raw) bool { return dir.Base() == "mise" || dir.Base() == ".mise" }

// IsOfMise reports whether name is one of mise's configurations.
func IsOfMise(name hostpath.Raw) bool {
	return isNamedForMise(name.Base()) || name.Ext() == ".toml" && (isMiseDir(name.Dir()) || isMiseDir(name.Dir().Dir()))
}

// isNamedForMise knows mise.toml, .mise.local.toml and mise.production.toml.
func isNamedForMise(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "."), "mise.") && strings.HasSuffix(name, ".toml")
}

// MiseRoot returns the directory that the paths in a configuration of mise's start from.
func MiseRoot(config hostpath.Raw) hostpath.Raw {
	root := config.Dir()
	for isMiseDir(root) && !strings.Contains(config.Base(), "mise.") || root.Base() == ".config" || root.Base() == "conf.d" {
		root = root.Dir()
	}
	return root
}

// loadedByMise adds the files that a configuration of mise's loads, as for an .envrc.
func (f *finder) loadedByMise(config hostpath.Raw) {
	root := MiseRoot(config)
	content, _ := readSettings(config)
	spelledOut := strings.NewReplacer("{{config_root}}", string(root), "{{ config_root }}", string(root), "{{env.HOME}}", "~", "{{ env.HOME }}", "~")
	depth := 0 // of the list that a loader is given
	for line := range strings.Lines(content) {
		if depth <= 0 {
			key, value, _ := strings.Cut(line, "=")
			if !slices.Contains(miseLoaders, strings.Trim(key, " \t")) {
				continue
			}
			line, depth = value, 0
		}
		line, _, _ = strings.Cut(line, " #")
		depth += strings.Count(line, "[") - strings.Count(line, "]")
		for i, part := range strings.Split(strings.ReplaceAll(line, "'", `"`), `"`) {
			if i%2 == 0 || !f.mayLoad(root) {
				continue
			}
			for _, file := range f.matching(f.absolute(root, spelledOut.Replace(part))) {
				// It may also be JSON or YAML.
				if f.addLoaded(file, root, shell{}); file.Ext() != ".sh" && holdsSecret(file) {
					f.record(file, reach.Credential, "")
				}
			}
		}
	}
}
