package runc

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// config is what this package reads or changes of config.json. The rest passes through.
type config struct {
	Root struct {
		Path string         `json:"path"`
		Rest jsontext.Value `json:",embed"`
	} `json:"root"`
	Mounts []struct {
		Type    string         `json:"type,omitzero"`
		Source  string         `json:"source,omitzero"`
		Options []string       `json:"options,omitzero"`
		Rest    jsontext.Value `json:",embed"`
	} `json:"mounts,omitzero"`
	Process     jsontext.Value              `json:"process,omitzero"`
	Hooks       map[string][]jsontext.Value `json:"hooks,omitzero"`
	Annotations map[string]string           `json:"annotations,omitzero"`
	Linux       struct {
		Namespaces  []namespace    `json:"namespaces,omitzero"`
		MaskedPaths []string       `json:"maskedPaths,omitzero"`
		Propagation string         `json:"rootfsPropagation,omitzero"`
		Rest        jsontext.Value `json:",embed"`
	} `json:"linux"`
	Rest jsontext.Value `json:",embed"`
}

type namespace struct {
	Type string         `json:"type"`
	Path string         `json:"path,omitzero"`
	Rest jsontext.Value `json:",embed"`
}

// anchor makes the paths that are relative to the bundle absolute, and reports whether there were any.
func (c *config) anchor(bundle string) (changed bool) {
	anchor := func(name *string) {
		if !filepath.IsAbs(*name) {
			*name, changed = bundle+"/"+*name, true
		}
	}
	anchor(&c.Root.Path)
	for i, m := range c.Mounts {
		if m.Type == "bind" || slices.Contains(m.Options, "bind") || slices.Contains(m.Options, "rbind") {
			anchor(&c.Mounts[i].Source)
		}
	}
	return changed
}

// makes reports whether the container gets a new namespace of that type.
func (c *config) makes(kind string) bool {
	return slices.ContainsFunc(c.Linux.Namespaces, func(ns namespace) bool { return ns.Type == kind && ns.Path == "" })
}

// shares reports whether a mount that is made in the container may appear on the host. With
// rshared for the root, each bind stays a peer of its source unless it says otherwise.
func (c *config) shares() bool {
	options := []string{c.Linux.Propagation}
	for _, m := range c.Mounts {
		options = append(options, m.Options...)
	}
	return slices.Contains(options, "shared") || slices.Contains(options, "rshared")
}

// handled reports whether crun may run the command itself, as WebAssembly or in a
// virtual machine, and never execute it.
func (c *config) handled() bool {
	return c.Annotations["run.oci.handler"] != "" || c.Annotations["module.wasm.image/variant"] != ""
}

// process is what the options of `exec` change of a process.
type process struct {
	Terminal bool     `json:"terminal,omitzero"`
	Args     []string `json:"args"`
	Env      []string `json:"env,omitzero"`
	Cwd      string   `json:"cwd"`
	User     struct {
		UID    uint32         `json:"uid"`
		GID    uint32         `json:"gid"`
		Groups []uint32       `json:"additionalGids,omitzero"`
		Rest   jsontext.Value `json:",embed"`
	} `json:"user"`
	Capabilities    map[string][]string `json:"capabilities,omitzero"`
	NoNewPrivileges bool                `json:"noNewPrivileges,omitzero"`
	AppArmor        string              `json:"apparmorProfile,omitzero"`
	SELinux         string              `json:"selinuxLabel,omitzero"`
	Rest            jsontext.Value      `json:",embed"`
}

// processOptions describe an exec's process in place of a file.
var processOptions = strings.Fields("cwd env user additional-gids cap no-new-privs apparmor process-label")

// processOf returns the container's own process, changed by call's options as runc-exec(8) says.
func (c *config) processOf(call *Call) ([]byte, error) {
	var p process
	if err := json.Unmarshal(c.Process, &p); err != nil {
		return nil, fmt.Errorf("the container's process: %w", err)
	}
	if p.Args, p.Terminal = call.command, call.Has("tty"); len(p.Args) > 0 && p.Args[0] == "--" {
		p.Args = p.Args[1:]
	}
	if len(p.Args) == 0 {
		return nil, errors.New("`exec` needs a command, or --process")
	}
	for _, o := range call.options {
		if err := p.apply(o); err != nil {
			return nil, fmt.Errorf("--%s takes numbers: %w", o.name, err)
		}
	}
	return json.Marshal(p)
}

func (p *process) apply(o option) (err error) {
	number := func(text string) uint32 {
		n, bad := strconv.ParseUint(text, 10, 32)
		err = errors.Join(err, bad)
		return uint32(n)
	}
	switch o.name {
	case "cwd":
		p.Cwd = o.value
	case "env":
		p.Env = append(p.Env, o.value)
	case "user":
		uid, gid, hasGID := strings.Cut(o.value, ":")
		if p.User.UID = number(uid); hasGID {
			p.User.GID = number(gid)
		}
	case "additional-gids":
		p.User.Groups = append(p.User.Groups, number(o.value))
	case "cap":
		if p.Capabilities == nil {
			p.Capabilities = map[string][]string{}
		}
		for _, set := range []string{"bounding", "effective", "permitted"} {
			p.Capabilities[set] = append(p.Capabilities[set], o.value)
		}
	case "no-new-privs":
		p.NoNewPrivileges = true
	case "apparmor":
		p.AppArmor = o.value
	case "process-label":
		p.SELinux = o.value
	}
	return err
}
