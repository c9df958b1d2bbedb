package profile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sandbox-receipt/receipt/internal/text"
)

// ErrAlreadyTrusted reports a key that a profile lists already.
var ErrAlreadyTrusted = errors.New("the profile already trusts this key")

// Trust returns the profile in data with s added to its signers, as UTF-8. It
// only inserts lines, so comments and layout stay as they are. vars is as for
// [Load].
func Trust(data []byte, vars map[string]string, s Signer) ([]byte, error) {
	before, err := Load(data, vars)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(before.Signers, func(old Signer) bool { return old.Key.Equal(s.Key) }) {
		return nil, ErrAlreadyTrusted
	}
	doc, err := parseYAML(data)
	if err != nil {
		return nil, err
	}
	if data, err = text.Decode(data); err != nil {
		return nil, err
	}
	edited := []byte(insertSigner(string(data), doc.Content[0], s))
	if after, err := Load(edited, vars); err != nil || len(after.Signers) != len(before.Signers)+1 {
		w := &writer{indent: "  "}
		w.signer(s)
		return nil, fmt.Errorf("the profile is laid out in a way that cannot be edited safely: add this under `signers` by hand\n%s", w)
	}
	return edited, nil
}

// insertSigner puts s first in a block list of signers, or starts that list
// after the version.
func insertSigner(source string, root *yaml.Node, s Signer) string {
	lines := strings.SplitAfter(strings.TrimSuffix(source, "\n")+"\n", "\n")
	w, at := &writer{indent: strings.Repeat(" ", root.Column-1)}, 0
	entries := new(reader).entries(root)
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == "signers" }); i < 0 {
		at = entries[slices.IndexFunc(entries, func(e entry) bool { return e.name == "version" })].value.Line
		w.nest("signers:", func() { w.signer(s) })
	} else {
		at = min(entries[i].key.Line, len(lines))
		if list := entries[i].value; len(list.Content) == 0 {
			lines[at-1] = strings.Replace(lines[at-1], " []", "", 1)
			w.indent += "  "
		} else {
			w.indent = strings.Repeat(" ", list.Column-1)
		}
		w.signer(s)
	}
	added := w.String()
	if strings.HasSuffix(lines[0], "\r\n") {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	return strings.Join(slices.Insert(lines, min(at, len(lines)), added), "")
}
