package carry

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandbox-receipt/receipt/internal/lazy"
	"github.com/sandbox-receipt/receipt/internal/secret"
	"github.com/sandbox-receipt/receipt/internal/text"
)

// A document is a file of settings. Its values are scalars, lists and further documents.
type document = map[string]any

// rules name the settings that are let in. A pattern has one word for each level of a
// document, in lower case, and may have wildcards. Any true or false is let in.
type rules struct {
	// sources say where to fetch from, and plain ones how.
	sources, plain []string
	// authorities name a file of certificates.
	authorities []string
}

func (r rules) has(keys []string) bool {
	return matches(r.sources, keys) || matches(r.plain, keys) || matches(r.authorities, keys)
}

func matches(patterns []string, keys []string) bool {
	var name string
	for _, key := range keys {
		// A key can be a URL, and a wildcard stops at a slash.
		name += "/" + strings.ReplaceAll(strings.ToLower(key), "/", ":")
	}
	name = strings.TrimPrefix(name, "/")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		ok, _ := path.Match(strings.ReplaceAll(pattern, " ", "/"), name)
		return ok
	})
}

// A filter takes what rules let in from one file, or from the environment.
type filter struct {
	*carrier
	rules rules
	// from names the source in a note.
	from string
	// untrusted says that a command may have written it.
	untrusted bool
	// literal says that no value names a variable.
	literal   bool
	hasSource bool
}

func (f *filter) document(doc document) document {
	kept, _ := f.value(nil, doc).(document)
	return kept
}

// value returns what is kept of v, which lies at keys, or nil.
func (f *filter) value(keys []string, v any) any {
	// No tool has such a setting, and each item beneath it would be costly to match.
	const deepest, longest = 16, 1024
	if len(keys) > deepest || len(strings.Join(keys, "")) > longest {
		return nil
	}
	switch v := v.(type) {
	case document:
		kept := document{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if item := f.value(append(slices.Clip(keys), key), v[key]); item != nil && withoutSecrets(key) == key {
				kept[key] = item
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, item := range v {
			if item = f.value(keys, item); item != nil {
				kept = append(kept, item)
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case string:
		if kept, ok := f.text(keys, v); ok {
			return kept
		}
	case bool:
		return v
	default:
		if matches(f.rules.plain, keys) {
			return v
		}
	}
	return nil
}

// reference is how npm and Yarn name a variable.
var reference = lazy.Regexp(`\$\{(\w+)(?:\?|:?-([^}]*))?\}`)

func (f *filter) text(keys []string, value string) (kept string, ok bool) {
	key := strings.ToLower(keys[len(keys)-1])
	switch {
	case matches(f.rules.sources, keys):
		f.hasSource = true
		return f.source(key, f.expand(value)), true
	case matches(f.rules.authorities, keys):
		if f.untrusted || strings.HasPrefix(value, "-----BEGIN CERTIFICATE") {
			return value, !secret.Sure(value)
		}
		return f.certificates(f.expand(value)), true
	case matches(f.rules.plain, keys) && !secret.Sure(value), value == "true", value == "false", f.isPassed(value):
		return value, true
	case matches(f.rules.plain, keys):
		f.note(f.from + ": the command does not get " + text.Safe(keys[len(keys)-1]) + ", which holds a secret")
	case secret.Name(key) && value != "" && f.rules.sources != nil:
		f.noteLogin()
	case strings.HasSuffix(key, "proxy") && !strings.HasPrefix(key, "no") && value != "":
		f.note(f.from + " names a proxy, which the command cannot reach: if the allowed hosts need it, give --upstream-proxy")
	}
	return "", false
}

// isPassed reports whether value only names a variable that the command gets.
func (f *filter) isPassed(value string) bool {
	m := reference().FindStringSubmatch(value)
	return m != nil && m[0] == value && m[2] == "" && slices.Contains(f.Passed, m[1])
}

// expand fills in the variables that the command will lack.
func (f *filter) expand(value string) string {
	if f.untrusted || f.literal {
		return value
	}
	return reference().ReplaceAllStringFunc(value, func(s string) string {
		m := reference().FindStringSubmatch(s)
		if set := f.getenv(m[1]); secret.Name(m[1]) || secret.Sure(set) && !strings.Contains(set, "://") {
			return placeholder
		} else if set != "" || m[2] != "" {
			return cmp.Or(set, m[2])
		}
		return s
	})
}

func (f *filter) noteLogin() {
	f.note(f.from + " holds a login, which the command does not get: if a registry needs one, log in from inside")
}

var (
	word     = lazy.Regexp(`\S+`)
	listItem = lazy.Regexp(`[^\s,|]+`)
)

func (f *filter) source(key, value string) string {
	items := word
	if key == "goproxy" || key == "conda_channels" {
		items = listItem
	}
	kept := items().ReplaceAllStringFunc(value, withoutSecrets)
	switch {
	case strings.Contains(kept, placeholder):
		f.note(f.from + " has an address with what may be a token in it: the command gets " + text.Quote(kept) + ", and so cannot fetch from there")
	case kept != value:
		f.noteLogin()
	}
	return kept
}

// placeholder takes the place of a token in an address. To leave the address out would
// send the tool elsewhere.
const placeholder = "REMOVED"

// withoutSecrets returns an address with no login, query or token.
func withoutSecrets(address string) string {
	scheme, rest := "", address
	if i := strings.Index(address, "://"); i >= 0 {
		scheme, rest = address[:i+3], address[i+3:]
	}
	rest = withoutLogin(scheme, rest)
	if scheme != "" {
		rest, _, _ = strings.Cut(rest, "?")
		rest, _, _ = strings.Cut(rest, "#")
		parts := strings.Split(rest, "/")
		for i := 1; i < len(parts); i++ {
			// Conda puts a token after /t/.
			if secret.Possible(parts[i]) && !strings.HasPrefix(scheme, "file") || parts[i-1] == "t" && len(parts[i]) >= 20 {
				parts[i] = placeholder
			}
		}
		rest = strings.Join(parts, "/")
	}
	if secret.Sure(scheme + rest) {
		return scheme + placeholder + ".invalid"
	}
	return scheme + rest
}

// withoutLogin takes what follows the scheme. It keeps the user of ssh, which is no secret.
func withoutLogin(scheme, rest string) string {
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	// People leave a slash in a password as it is. In a path, an @ begins a part.
	if last := strings.LastIndexByte(rest, '@'); at < 0 && last > 0 && rest[last-1] != '/' && strings.Contains(authority, ":") && scheme != "" {
		at = last
	}
	isUser := at >= 0 && !strings.Contains(rest[:at], ":") && (scheme == "" || strings.Contains(scheme, "ssh"))
	if isUser {
		return rest
	}
	return rest[at+1:]
}

// merge lays more over all.
func merge(all, more document) {
	for key, value := range more {
		inner, isDocument := value.(document)
		if old, ok := all[key].(document); ok && isDocument {
			merge(old, inner)
		} else {
			all[key] = value
		}
	}
}
