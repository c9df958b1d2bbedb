package oci

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/canon/reach"
)

const bind = "bind"

// dataOptions gives each known type of mount, and the options that it has beside flags.
var dataOptions = map[string]string{
	bind:     "bind rbind rro rnodev rnosuid rnoexec idmap ridmap mode= size=",
	"tmpfs":  "tmpcopyup size= mode= uid= gid= nr_inodes= nr_blocks= huge= noswap inode32 inode64",
	"devpts": "newinstance ptmxmode= mode= uid= gid= max=",
	"proc":   "hidepid= gid= subset=",
	"sysfs":  "", "cgroup": "", "cgroup2": "", "mqueue": "",
}

// rivals holds flags that any mount may have. Of each row, the last that is given counts.
var rivals = [][]string{
	{"ro", "rw"}, {"dev", "nodev"}, {"suid", "nosuid"}, {"exec", "noexec"}, {"symfollow", "nosymfollow"}, {"sync", "async"},
	{"atime", "noatime"}, {"diratime", "nodiratime"}, {"relatime", "norelatime"}, {"strictatime", "nostrictatime"}, {"dirsync"},
	propagations,
}

// Of these the last does not undo the others: runc applies each in turn.
var propagations = []string{"private", "rprivate", "slave", "rslave", "shared", "rshared", "unbindable", "runbindable"}

// optionName returns an option up to its value, with the equals sign.
func optionName(option string) string { return strings.SplitAfterN(option, "=", 2)[0] }

func rivalsOf(option string) []string {
	for _, row := range rivals {
		if slices.Contains(row, option) {
			return row
		}
	}
	return nil
}

// knows takes a comma for unknown, since the kernel reads further options after one.
func (m Mount) knows(option string) bool {
	return rivalsOf(option) != nil || !strings.Contains(option, ",") && slices.Contains(strings.Fields(dataOptions[m.Type]), optionName(option))
}

// sealedMark precedes the seal that stands for the value of an option or a sysctl. Its comma keeps an option unknown.
const sealedMark = "sealed,"

func (m Mount) seals(option string) bool { return !m.knows(option) && strings.Contains(option, "=") }

func (m Mount) hasRivals() bool {
	return slices.ContainsFunc(rivals, func(row []string) bool {
		return len(slices.DeleteFunc(slices.Clone(row), func(option string) bool { return !m.has(option) })) > 1
	})
}

func (m Mount) has(option string) bool { return slices.Contains(m.Options, option) }

func (b *builder) mount(s specMount) Mount {
	m := Mount{Dest: s.Dest, Type: s.Type, UIDMap: s.UIDMap, GIDMap: s.GIDMap}
	if s.Type == bind || slices.Contains(s.Options, bind) || slices.Contains(s.Options, "rbind") {
		m.Type = bind
		m.Source, m.Engine = b.source(s.Source)
	}
	last := map[string]string{}
	for _, option := range s.Options {
		name := optionName(option)
		if row := rivalsOf(option); row != nil {
			name = row[0]
		} else if m.seals(option) || m.seals(last[name]) {
			option = name + sealedMark + string(b.seal("option", last[name]+option))
		}
		last[name] = option
	}
	kinds := slices.Compact(slices.DeleteFunc(slices.Clone(s.Options), func(o string) bool { return !slices.Contains(propagations, o) }))
	if len(kinds) > 1 {
		last["propagation="] = "propagation=" + sealedMark + string(b.seal("option", last["propagation="]+strings.Join(kinds, ",")))
	}
	for _, option := range last {
		m.Options = append(m.Options, option)
	}
	slices.Sort(m.Options)
	if m.mayShowSource() {
		m.From = b.seal("source", s.Source)
	}
	return m
}

// mayShowSource reports whether m is no bind, and yet is not known to ignore its source.
// crun 1.8 binds the source of an id-mapped mount, whatever its type.
func (m Mount) mayShowSource() bool {
	_, known := dataOptions[m.Type]
	mapped := len(m.UIDMap)+len(m.GIDMap) > 0 || slices.ContainsFunc(m.Options, func(option string) bool { return strings.HasPrefix(option, "idmap") })
	return !known || mapped && m.Type != bind
}

// sortMounts puts the mounts in the order of their destinations, unless that would make
// another container, as it may where one covers another or a symlink leads into one.
func (b *builder) sortMounts() {
	sorted := *b.c
	sorted.Mounts = slices.Clone(b.c.Mounts)
	slices.SortStableFunc(sorted.Mounts, func(a, b Mount) int { return cmp.Compare(a.Dest, b.Dest) })
	if slices.EqualFunc(sorted.Mounts, b.c.Mounts, func(a, b Mount) bool { return a.Dest == b.Dest }) {
		return
	}
	if given, ok := b.landings(b.c); ok {
		if other, ok := b.landings(&sorted); ok && slices.Equal(given, other) {
			b.c.Mounts = sorted.Mounts
		}
	}
}

// A landing is where a mount came to be.
type landing struct{ point, step string }

// landings reports false if the order of the mounts may decide more than where they land.
func (b *builder) landings(c *Config) (all []landing, ok bool) {
	m := reach.New(reach.Input{Sandbox: c.unfiltered(), Container: c.Reach(b.in), Host: b.Host, Edition: reach.LatestEdition})
	for _, mt := range m.Mounts() {
		switch {
		case mt.Submount, mt.Step == nil:
		case mt.Covered && mt.Point != "/":
			// It still pins its point, and a tmpfs may copy it.
			return nil, false
		default:
			all = append(all, landing{mt.Point, mt.Step.String()})
		}
	}
	slices.SortStableFunc(all, func(a, b landing) int { return cmp.Compare(a.point, b.point) })
	return all, m.AsMounted().Bypass().Verdict == reach.No
}

func (m Mount) isReadOnly() bool { return m.has("ro") || m.Type == bind && m.has("rro") }

// idMap returns how m shifts the owners of its files, or nil if it does not.
func (m Mount) idMap(containers []IDMap) []IDMap {
	if len(m.UIDMap) == 0 && (m.has("idmap") || m.has("ridmap")) {
		return containers
	}
	return m.UIDMap
}

func tmpfsAt(dest string) canon.Op { return canon.Op{Kind: canon.Tmpfs, Dest: dest, Perms: "0755"} }
