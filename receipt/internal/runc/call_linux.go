// Package runc drives an OCI runtime that has runc's command line, as crun has too. It
// reads that command line, keeps the configuration that the runtime is given, and holds
// a container's command at its execve. It knows no store.
package runc

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Call is one command line of the runtime.
type Call struct {
	// global holds the options before Verb, which is "" if there is none.
	global []option
	Verb   string
	// rest is what follows Verb, as it was given.
	rest []string

	// options, ID and command are rest, for a verb that starts or changes a container.
	options []option
	ID      string
	command []string
}

// An option goes by its long name.
type option struct {
	name, value string
	hasValue    bool
}

func (o option) String() string {
	if o.hasValue {
		return o.name + "=" + o.value
	}
	return o.name
}

// A grammar lists options. "=" follows one that takes a value, and ":" precedes its letter.
type grammar string

const (
	globalOptions grammar = "root= log= log-format= log-level= criu= rootless= cgroup-manager= debug systemd-cgroup help:h version:v version:V usage"
	createOptions grammar = "bundle=:b config=:f console-socket= pidfd-socket= pid-file= preserve-fds= no-pivot no-new-keyring no-subreaper help:h"
)

// verbs are those that start or change a container.
var verbs = map[string]grammar{
	"create": createOptions,
	"run":    createOptions + " detach:d keep",
	"start":  "help:h",
	"exec": "process=:p console-socket= pidfd-socket= pid-file= preserve-fds= detach:d tty:t cgroup= ignore-paused help:h " +
		"cwd= env=:e user=:u additional-gids=:g cap=:c no-new-privs apparmor= process-label=",
	"restore": createOptions + " detach:d image-path= work-path= tcp-established tcp-close ext-unix-sk shell-job file-locks manage-cgroups-mode= " +
		"empty-ns= auto-dedup lazy-pages lsm-profile= lsm-mount-context= network-lock=",
	"update": "resources=:r blkio-weight= cpu-period= cpu-quota= cpu-burst= cpu-share= cpu-idle= cpu-rt-period= cpu-rt-runtime= cpuset-cpus= " +
		"cpuset-mems= memory= memory-reservation= memory-swap= kernel-memory= kernel-memory-tcp= pids-limit= l3-cache-schema= mem-bw-schema= help:h",
}

// harmless are the verbs that start nothing and widen nothing.
var harmless = strings.Fields("state kill delete list ps pause resume events checkpoint features spec help h")

// plumbing holds the options that say nothing about what a container can do.
var plumbing = strings.Fields("root log log-format log-level debug criu bundle config console-socket pidfd-socket pid-file preserve-fds " +
	"no-subreaper detach keep process tty ignore-paused help version")

// Parse reads a command line. It refuses what it cannot be sure to read as the runtime
// would. With an error, the call still has the global options that were read.
func Parse(args []string) (c *Call, err error) {
	c = new(Call)
	if c.global, args, err = globalOptions.read(args); err != nil || len(args) == 0 {
		return c, err
	}
	c.Verb, c.rest = args[0], args[1:]
	g, known := verbs[c.Verb]
	if !known {
		if !slices.Contains(harmless, c.Verb) {
			err = fmt.Errorf("the runtime's command %.40q is unknown, and might start something without a receipt: upgrade receipt", c.Verb)
		}
		return c, err
	}
	for args = c.rest; len(args) > 0 && c.command == nil; {
		var options []option
		if options, args, err = g.read(args); err != nil {
			return c, err
		}
		switch c.options = append(c.options, options...); {
		case len(args) == 0:
		case c.ID != "" || strings.HasPrefix(args[0], "-"):
			return c, fmt.Errorf("`%s` takes one container's id", c.Verb)
		case c.Verb == "exec":
			c.ID, c.command = args[0], args[1:]
		default:
			c.ID, args = args[0], args[1:]
		}
	}
	if c.ID == "" && !c.Has("help") {
		return c, fmt.Errorf("`%s` needs a container's id", c.Verb)
	}
	return c, nil
}

// read takes options from the start of args.
func (g grammar) read(args []string) (options []option, rest []string, err error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		word := args[0]
		if args = args[1:]; word == "--" {
			break
		}
		var o option
		o.name, o.value, o.hasValue = strings.Cut(strings.TrimLeft(word, "-"), "=")
		name, takesValue := g.find(o.name)
		switch {
		case name == "":
			return options, nil, fmt.Errorf("the runtime's option %.40q is unknown, so no receipt could say what it does: leave it out, or upgrade receipt", o.name)
		case takesValue && !o.hasValue && len(args) == 0:
			return options, nil, fmt.Errorf("--%s needs a value", name)
		case takesValue && !o.hasValue:
			o.value, args = args[0], args[1:]
		case !takesValue && o.value == "false":
			options = slices.DeleteFunc(options, func(earlier option) bool { return earlier.name == name })
			continue
		case !takesValue && o.hasValue && o.value != "true":
			return options, nil, fmt.Errorf("--%s takes no value", name)
		}
		if !takesValue {
			o.value = ""
		}
		options = append(options, option{name, o.value, takesValue})
	}
	return options, args, nil
}

func (g grammar) find(given string) (name string, takesValue bool) {
	for entry := range strings.FieldsSeq(string(g)) {
		long, letter, hasLetter := strings.Cut(entry, ":")
		if long, takesValue := strings.CutSuffix(long, "="); given == long || hasLetter && given == letter {
			return long, takesValue
		}
	}
	return "", false
}

// Recorded reports whether c starts or changes a container.
func (c *Call) Recorded() bool { return verbs[c.Verb] != "" && !c.Has("help") }

// Has reports whether an option was given.
func (c *Call) Has(name string) bool {
	return slices.ContainsFunc(slices.Concat(c.global, c.options), func(o option) bool { return o.name == name })
}

// value returns the last value of an option, or "".
func (c *Call) value(name string) (value string) {
	for _, o := range slices.Concat(c.global, c.options) {
		if o.name == name {
			value = o.value
		}
	}
	return value
}

// set replaces an option of the verb. An empty value takes it out.
func (c *Call) set(name, value string) {
	if c.options = slices.DeleteFunc(c.options, func(o option) bool { return o.name == name }); value != "" {
		c.options = append(c.options, option{name, value, true})
	}
}

// flags returns the options that bear on what the container can do.
func (c *Call) flags() (flags []string) {
	for _, o := range slices.Concat(c.global, c.options) {
		if !slices.Contains(plumbing, o.name) {
			flags = append(flags, o.String())
		}
	}
	return flags
}

// Args spells c in the one way that every runtime reads alike.
func (c *Call) Args() []string {
	switch {
	case c.Verb == "":
		return spell(c.global)
	case c.Has("help"):
		return []string{c.Verb, "--help"}
	case c.Recorded():
		return slices.Concat(spell(c.global), []string{c.Verb}, spell(c.options), []string{c.ID})
	}
	return slices.Concat(spell(c.global), []string{c.Verb}, c.rest)
}

func spell(options []option) (words []string) {
	for _, o := range options {
		words = append(words, "--"+o.String())
	}
	return words
}

// Log adds a message to the log that the caller asked for, where an engine looks for it.
func (c *Call) Log(level string, message error) {
	line := []byte(message.Error())
	if c.value("log-format") == "json" {
		entry := map[string]string{"level": level, "msg": "receipt: " + message.Error(), "time": time.Now().Format(time.RFC3339)}
		line, _ = json.Marshal(entry, jsontext.AllowInvalidUTF8(true))
	}
	if f, err := os.OpenFile(c.value("log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintf(f, "%s\n", line)
		f.Close()
	}
}
