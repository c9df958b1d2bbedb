package oci

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sandbox-receipt/receipt/internal/jsonsize"
	"github.com/sandbox-receipt/receipt/internal/lazy"
)

// spec holds the members of config.json that are translated.
type spec struct {
	Root struct {
		Path     string `json:"path"`
		ReadOnly bool   `json:"readonly"`
	} `json:"root"`
	Mounts      []specMount           `json:"mounts"`
	Process     *specProcess          `json:"process"`
	Hostname    string                `json:"hostname"`
	Hooks       map[string][]specHook `json:"hooks"`
	Annotations map[string]string     `json:"annotations"`
	Linux       struct {
		Namespaces []struct {
			Type string `json:"type"`
			Path string `json:"path"`
		} `json:"namespaces"`
		UIDMap    []IDMap  `json:"uidMappings"`
		GIDMap    []IDMap  `json:"gidMappings"`
		Devices   []Device `json:"devices"`
		Resources struct {
			Devices []specDeviceRule `json:"devices"`
		} `json:"resources"`
		Sysctl   map[string]string `json:"sysctl"`
		Seccomp  *specSeccomp      `json:"seccomp"`
		Masked   []string          `json:"maskedPaths"`
		ReadOnly []string          `json:"readonlyPaths"`
	} `json:"linux"`
}

type specMount struct {
	Dest    string   `json:"destination"`
	Type    string   `json:"type"`
	Source  string   `json:"source"`
	Options []string `json:"options"`
	UIDMap  []IDMap  `json:"uidMappings"`
	GIDMap  []IDMap  `json:"gidMappings"`
}

type specProcess struct {
	User struct {
		UID    uint32   `json:"uid"`
		GID    uint32   `json:"gid"`
		Groups []uint32 `json:"additionalGids"`
	} `json:"user"`
	Args            []string            `json:"args"`
	Env             []string            `json:"env"`
	Cwd             string              `json:"cwd"`
	Capabilities    map[string][]string `json:"capabilities"`
	NoNewPrivileges bool                `json:"noNewPrivileges"`
	Rlimits         []struct {
		Type string `json:"type"`
		Soft uint64 `json:"soft"`
		Hard uint64 `json:"hard"`
	} `json:"rlimits"`
}

type specHook struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Env  []string `json:"env"`
}

type specDeviceRule struct {
	Allow  bool    `json:"allow"`
	Type   *string `json:"type"`
	Major  *int64  `json:"major"`
	Minor  *int64  `json:"minor"`
	Access string  `json:"access"`
}

func (r specDeviceRule) String() string {
	number := func(n *int64) string {
		if n == nil || *n < 0 {
			return "*"
		}
		return strconv.FormatInt(*n, 10)
	}
	verb := "deny"
	if r.Allow {
		verb = "allow"
	}
	kind := "a"
	if r.Type != nil {
		// runc takes an empty one for any device, and crun for a character device.
		kind = cmp.Or(*r.Type, "-")
	}
	return fmt.Sprintf("%s %s %s:%s %s", verb, kind, number(r.Major), number(r.Minor), cmp.Or(r.Access, "-"))
}

// A role says what becomes of a member.
type role int

const (
	unknown role = iota
	// container holds further members.
	container
	// taken is in [spec], or says nothing about the sandbox.
	taken
	setting
)

// members gives the role of each known path, in which * is any index.
var members = sync.OnceValue(func() map[string]role {
	all := map[string]role{}
	add := func(r role, parents, names string) {
		for parent := range strings.FieldsSeq(parents) {
			for name := range strings.FieldsSeq(names) {
				p := strings.TrimSuffix(parent, "/") + "/" + name
				for all[p] = r; p != ""; all[p] = container {
					p = p[:strings.LastIndexByte(p, '/')]
				}
			}
		}
	}
	add(taken, "/", "ociVersion hostname annotations root/path root/readonly")
	add(taken, "/mounts/*", "destination type source options")
	add(taken, "/mounts/*/uidMappings/* /mounts/*/gidMappings/* /linux/uidMappings/* /linux/gidMappings/*", "containerID hostID size")
	for _, stage := range hookStages {
		add(taken, "/hooks/"+stage+"/*", "path args env timeout")
	}
	add(taken, "/process /exec", `args env cwd noNewPrivileges consoleSize user/uid user/gid user/additionalGids user/username
		rlimits/*/type rlimits/*/soft rlimits/*/hard`)
	add(taken, "/process/capabilities /exec/capabilities", "ambient bounding effective inheritable permitted")
	add(taken, "/linux", "cgroupsPath sysctl maskedPaths readonlyPaths namespaces/*/type namespaces/*/path")
	add(taken, "/linux/devices/*", "path type major minor fileMode uid gid")
	add(taken, "/linux/resources/devices/*", "allow type major minor access")
	add(taken, "/linux/seccomp", "defaultAction defaultErrnoRet architectures flags")
	add(taken, "/linux/seccomp/syscalls/*", "names action errnoRet args/*/index args/*/value args/*/valueTwo args/*/op")

	add(setting, "/", "domainname")
	add(setting, "/process /exec", "terminal user/umask apparmorProfile selinuxLabel oomScoreAdj ioPriority/class ioPriority/priority")
	add(setting, "/process/scheduler /exec/scheduler", "policy nice priority flags runtime deadline period")
	add(setting, "/process/execCPUAffinity /exec/execCPUAffinity", "initial final")
	add(setting, "/linux", "rootfsPropagation mountLabel personality/domain personality/flags memoryPolicy/mode memoryPolicy/nodes memoryPolicy/flags")
	add(setting, "/linux/timeOffsets/monotonic /linux/timeOffsets/boottime", "secs nanosecs")
	add(setting, "/linux/resources", "unified pids/limit hugepageLimits/*/pageSize hugepageLimits/*/limit network/classID blockIO/weight blockIO/leafWeight")
	add(setting, "/linux/resources/memory", "limit reservation swap kernel kernelTCP swappiness disableOOMKiller useHierarchy checkBeforeUpdate")
	add(setting, "/linux/resources/cpu", "shares quota burst period realtimeRuntime realtimePeriod cpus mems idle")
	for list := range strings.FieldsSeq("weightDevice throttleReadBpsDevice throttleWriteBpsDevice throttleReadIOPSDevice throttleWriteIOPSDevice") {
		add(setting, "/linux/resources/blockIO/"+list+"/*", "major minor weight leafWeight rate")
	}
	return all
})

// categories ends an SELinux label. An engine draws them anew for each container.
var categories = lazy.Regexp(`:c[0-9]+,c[0-9]+"$`)

var hookStages = []string{"prestart", "createRuntime", "createContainer", "startContainer", "poststart", "poststop"}

var escapeName = strings.NewReplacer("~", "~0", "/", "~1", "*", "~2")

// read decodes doc, which lies at the path at, and sorts out the members that v lacks.
func (b *builder) read(doc []byte, at string, v any) error {
	if len(doc) > MaxSize {
		return fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	if err := jsonsize.Check(doc, MaxValues); err != nil {
		return err
	}
	// This refuses a name that is given twice, on which runtimes disagree.
	if err := json.Unmarshal(doc, v); err != nil {
		return describeJSON(err)
	}
	return b.walk(jsontext.NewDecoder(bytes.NewBuffer(doc)), at, at)
}

func (b *builder) walk(dec *jsontext.Decoder, at, shape string) error {
	kind := dec.PeekKind()
	if members()[shape] != container || kind != '{' && kind != '[' {
		return b.leaf(dec, at, shape)
	}
	if _, err := dec.ReadToken(); err != nil {
		return err
	}
	for i := 0; dec.PeekKind() != '}' && dec.PeekKind() != ']'; i++ {
		name, general := strconv.Itoa(i), "*"
		if kind == '{' {
			token, err := dec.ReadToken()
			if err != nil {
				return err
			}
			name = escapeName.Replace(token.String())
			if general = name; at+"/"+name == "/exec" {
				general = "~" // No config.json has this member.
			}
		}
		if err := b.walk(dec, at+"/"+name, shape+"/"+general); err != nil {
			return err
		}
	}
	_, err := dec.ReadToken()
	return err
}

func (b *builder) leaf(dec *jsontext.Decoder, at, shape string) error {
	value, err := dec.ReadValue()
	switch role := members()[shape]; {
	case err != nil:
		return err
	case at != "/annotations" && hasNUL(value):
		return fmt.Errorf("the member %.200q holds a NUL, after which a runtime may read no further", at)
	case role == taken, role != unknown && value.Kind() == 'n':
		// An unknown null counts: runc ignores the case of names, so "Seccomp": null drops the filter.
		return nil
	}
	value = value.Clone()
	// Numbers stay as they are written, since RFC 8785 would round the large ones.
	if err := value.Format(jsontext.ReorderRawObjects(true)); err != nil {
		return err
	}
	switch {
	case members()[shape] != setting:
		put(&b.c.Unknown, at, b.seal(at, string(value)))
	case !slices.Contains([]string{`""`, "false", "[]", "{}"}, string(value)):
		put(&b.c.Settings, at, categories().ReplaceAllString(string(value), `:c*,c*"`))
	}
	return nil
}

func hasNUL(value jsontext.Value) bool {
	if !bytes.Contains(value, []byte(`\u0000`)) {
		return false
	}
	for dec := jsontext.NewDecoder(bytes.NewReader(value)); ; {
		if token, err := dec.ReadToken(); err != nil || strings.Contains(token.String(), "\x00") {
			return err == nil
		}
	}
}

// describeJSON says where a document is wrong. The library's message may quote a value.
func describeJSON(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the member %.200q has the wrong type, or is out of range", e.JSONPointer)
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not UTF-8 JSON with each name once, at byte %d", e.ByteOffset)
	}
	return errors.New("it is not JSON")
}
