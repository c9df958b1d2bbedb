package runc

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/sandbox-receipt/receipt/canon/oci"
	"github.com/sandbox-receipt/receipt/internal/smallfile"
)

// Kept returns the bundles of the container that a `delete` names.
func (r Runtime) Kept(call *Call) (bundles []string) {
	for _, id := range call.rest {
		bundles = append(bundles, r.kept(call, id)...)
	}
	return bundles
}

func (r Runtime) kept(call *Call, id string) []string {
	names, _ := filepath.Glob(r.Bundles + "/" + prefix(call, id) + "*")
	return names
}

// A state is the runtime's word on a container.
type state struct {
	Status string `json:"status"`
	PID    int    `json:"pid"`
	Bundle string `json:"bundle"`
}

var errForeign = errors.New("the container was not made through this drop-in, so no receipt could say what it is: remove it, and make it again")

// ask starts the runtime's `state`, and returns a function that waits for the answer.
func (r Runtime) ask(call *Call) func() (state, error) {
	// Without the log, in which an engine expects one error at most.
	global := slices.DeleteFunc(slices.Clone(call.global), func(o option) bool { return o.name == "log" || o.name == "log-format" })
	var answer, complaint bytes.Buffer
	cmd := exec.Command(r.Path, append(spell(global), "state", call.ID)...)
	cmd.Stdout, cmd.Stderr = &answer, &complaint
	unstarted := cmd.Start()
	return sync.OnceValues(func() (s state, err error) {
		if err = cmp.Or(unstarted, cmd.Wait()); err != nil && complaint.Len() > 0 {
			err = errors.New(strings.TrimSpace(complaint.String()))
		}
		if err = cmp.Or(err, json.Unmarshal(answer.Bytes(), &s)); err != nil {
			return s, fmt.Errorf("%s: %w", r.Path, err)
		}
		return s, r.check(call, s)
	})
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

// Find returns the existing container that call names, as call would start or change it. Asking the
// runtime takes as long as working that out, so it is asked meanwhile: see [Container.Confirm].
func (r Runtime) Find(call *Call) (*Container, error) {
	c := &Container{state: r.ask(call)}
	if bundles := r.kept(call, call.ID); len(bundles) == 1 && call.Verb != "update" {
		c.Bundle = bundles[0]
	} else if err := c.Confirm(); err != nil {
		return nil, err
	}
	data, err := smallfile.Read(c.Bundle+"/given.json", oci.MaxSize)
	if err = cmp.Or(err, json.Unmarshal(data, &c.given), c.load(c.Bundle+"/config.json")); err != nil {
		return nil, cmp.Or(c.Confirm(), err)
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

// Confirm waits for the runtime's word that a container which [Runtime.Find] returned has that
// bundle, and sets Init. Nothing may be done to it before.
func (c *Container) Confirm() error {
	if c.state == nil {
		return nil
	}
	s, err := c.state()
	if err == nil && c.Bundle != "" && filepath.Base(c.Bundle) != filepath.Base(s.Bundle) {
		err = errForeign
	}
	if err == nil {
		c.Bundle, c.Init = s.Bundle, s.PID
	}
	return err
}
