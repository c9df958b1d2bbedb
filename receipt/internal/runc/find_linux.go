package runc

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/sandbox-receipt/receipt/canon/oci"
	"github.com/sandbox-receipt/receipt/internal/smallfile"
)

// Kept returns the bundles of the container that a `delete` or a `pause` names.
func (r Runtime) Kept(call *Call) (bundles []string) {
	for _, id := range call.rest {
		bundles = append(bundles, r.kept(call, id)...)
	}
	return bundles
}

func (r Runtime) kept(call *Call, id string) []string {
	names, _ := filepath.Glob(r.Bundles + "/" + r.prefix(call, id) + "*")
	return names
}

// A state is the runtime's word on a container.
type state struct {
	Status string `json:"status"`
	PID    int    `json:"pid"`
	Bundle string `json:"bundle"`
}

var errForeign = errors.New("the container was not made through this drop-in, so no receipt could say what it is: remove it, and make it again")

// ask runs the runtime's `state`.
func (r Runtime) ask(call *Call) (s state, err error) {
	// Without the log, in which an engine expects one error at most.
	global := slices.DeleteFunc(slices.Clone(call.global), func(o option) bool { return o.name == "log" || o.name == "log-format" })
	answer, err := exec.Command(r.Path, append(spell(global), "state", call.ID)...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	if err = cmp.Or(err, json.Unmarshal(answer, &s)); err != nil {
		return s, fmt.Errorf("%s: %w", r.Path, err)
	}
	return s, r.check(call, s)
}

// locate returns the first process and the bundle of the container that call names.
func (r Runtime) locate(call *Call) (state, error) {
	if call.Verb == "start" {
		if bundles := r.kept(call, call.ID); len(bundles) == 1 {
			if pid := takeWaiting(bundles[0]); pid != 0 {
				return state{PID: pid, Bundle: bundles[0]}, nil
			}
		}
	}
	return r.ask(call)
}

// check fails unless call can work on the container, and that has one of our bundles.
func (r Runtime) check(call *Call, s state) error {
	if s.PID <= 0 || s.Status == "stopped" || call.Verb == "start" && s.Status != "created" {
		return fmt.Errorf("cannot %s a container that is %s", call.Verb, s.Status)
	}
	if ours, _ := filepath.EvalSymlinks(r.Bundles); filepath.Dir(s.Bundle) != ours {
		return errForeign
	}
	return nil
}

// Find returns the existing container that call names, as call would start or change it.
// It may return one beside an error, for [Container.Abandon].
func (r Runtime) Find(call *Call) (*Container, error) {
	s, err := r.locate(call)
	if err != nil {
		return nil, err
	}
	c := &Container{Bundle: s.Bundle, Init: s.PID}
	data, err := smallfile.Read(c.Bundle+"/given.json", oci.MaxSize)
	if err = cmp.Or(err, json.Unmarshal(data, &c.given), c.load(c.Bundle+"/config.json")); err != nil {
		return c, err
	}
	switch call.Verb {
	case "update":
		// From here on, the configuration no longer says all.
		c.Flags = slices.Compact(append(c.Flags, "update"))
		err = c.saveGiven()
	case "exec":
		err = c.readProcess(call)
	}
	return c, err
}
