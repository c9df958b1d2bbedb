package profile

import "go.yaml.in/yaml/v3"

func (l *loader) rules(n *yaml.Node) form {
	l.fail(n, "this version cannot judge `rules`: use `sandbox`")
	return nil
}
