package run

import (
	"fmt"
	"slices"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
	"github.com/sandbox-receipt/receipt/internal/text"
	"github.com/sandbox-receipt/receipt/receipt/internal/attach/masks"
	"github.com/sandbox-receipt/receipt/receipt/internal/hostpath"
)

// protect keeps the container from the keys, from the private bundles, and from what
// config.yaml hides. The masks go into its configuration, and so into the hash.
func (p *containerPlan) protect(isNew bool) error {
	l, c := &p.launch, &p.config
	if p.call.Verb != "start" && p.call.Verb != "update" {
		p.files = map[int]int{}
		for fd := range p.container.Files {
			p.files[fd] = fd
		}
	}
	if err := p.checkKeyStaysOut(); err != nil {
		return err
	}
	others, err := p.otherKeys()
	if err != nil {
		return err
	}
	keys := masks.Keys{StateDir: hostpath.Raw(c.Store.Dir()), Files: hostpath.List[hostpath.Raw](slices.Concat([]string{c.Store.KeyPath()}, c.KeyFiles, others))}
	l.Protected = keys.Paths(p.host)
	// Later receipts are made from the bundles, which also hold the values of variables.
	p.guarded = append(slices.Clip(l.Protected), string(hostpath.Raw(p.runtime.Bundles).Resolved(p.host)))
	var hidden []string
	model := l.ReachOn(p.host)
	if isNew {
		if hidden, err = p.hidden(); err != nil {
			return err
		}
		if model, err = p.mask(model, slices.Concat(p.guarded, hidden)); err != nil {
			return err
		}
	}
	for _, key := range p.guarded {
		switch read, move := model.Exposure(key); {
		case read.Verdict != reach.No:
			return withinReach("read", key, read.Why())
		case move.Verdict != reach.No:
			return withinReach("move", key, move.Why())
		}
	}
	for _, name := range hidden {
		if read, _ := model.Exposure(name); read.Verdict != reach.No {
			return notHidden(name, read.Why())
		}
	}
	return nil
}

func withinReach(verb, key, why string) error {
	return fmt.Errorf("the container could %s %s, and so forge receipts (%s): "+
		"mount less, mount it read-only, or keep the key elsewhere, as with `receipt install --oci DIR --state DIR`", verb, text.Quote(key), why)
}

func notHidden(name, why string) error {
	return fmt.Errorf("the container could read %s, which config.yaml hides (%s): mount less", text.Quote(name), why)
}

// hidden returns what config.yaml hides. The lists are made again, with all else, when the receipt is.
func (p *containerPlan) hidden() ([]string, error) {
	trial := Plan{config: p.config, launch: p.launch, host: p.host, request: p.request}
	if err := trial.listHidden(); err != nil {
		return nil, err
	}
	trial.hideLinked()
	return trial.launch.Hidden, nil
}

// mask hides names wherever model shows them, and returns the model of what is left.
func (p *containerPlan) mask(model *reach.Model, names []string) (*reach.Model, error) {
	if err := p.checkOverlays(names); err != nil {
		return nil, err
	}
	var inside []string
	mounted := model.AsMounted()
	for _, name := range names {
		for _, place := range mounted.Places(name) {
			inside = append(inside, string(hostpath.Escaped(place.Inside).Raw()))
		}
	}
	if inside == nil {
		return model, nil
	}
	if err := p.container.Mask(inside); err != nil {
		return nil, err
	}
	if err := p.canonicalize(); err != nil {
		return nil, err
	}
	return p.launch.ReachOn(p.host), nil
}

// checkOverlays refuses one that shows any of these paths. The model has no place for a mask in it.
func (p *containerPlan) checkOverlays(names []string) error {
	dirs, err := p.container.Overlaid(hostpath.Escaped(p.launch.Sandbox.Container.Root.Path).Raw())
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		shown := string(dir.Resolved(p.host))
		for _, name := range names {
			if file := hostpath.Escaped(name).Resolve(p.host); file.Type != canon.Absent && (canon.Within(file.Path, shown) || canon.Within(shown, file.Path)) {
				return fmt.Errorf("the container's overlay of %s would show %s, which must be masked: overlay less, or mount it with :ro in place of :O",
					text.Quote(shown), text.Quote(name))
			}
		}
	}
	return nil
}
