package receipt

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sandbox-receipt/receipt/canon"
)

// An Opener opens many bundles, and decodes only once the large parts that repeat
// byte for byte among them. So its statements share memory, and must not be
// changed. It is safe for concurrent use.
type Opener struct {
	keys    keyring
	readers sync.Pool
}

// NewOpener returns an opener that trusts keys.
func NewOpener(keys []ed25519.PublicKey) *Opener {
	// In the order in which [Sign] writes them.
	parts := []func(*reader) *json.Unmarshalers{
		remember[Sandbox]("sandbox"), remember[canon.Spelling]("spelling"), remember[canon.Facts]("watched"), remember[[]canon.Mask]("masks"),
		remember[[]Limit]("limits"), remember[[]ObservedMount]("mounts"), remember[[]ObservedPath]("paths"),
	}
	return &Opener{keys: newKeyring(keys), readers: sync.Pool{New: func() any {
		r := new(reader)
		var all []*json.Unmarshalers
		for _, part := range parts {
			all = append(all, part(r))
		}
		r.options = json.WithUnmarshalers(json.JoinUnmarshalers(all...))
		return r
	}}}
}

// Open returns what [Bundle.Open] would.
func (o *Opener) Open(b *Bundle) (*Statement, ed25519.PublicKey, error) {
	r := o.readers.Get().(*reader)
	defer o.readers.Put(r)
	key, err := b.signer(o.keys, appendPAE(r.message[:0], b.payload))
	if err != nil {
		return nil, nil, err
	}
	s, err := r.statement(b)
	if err != nil {
		return nil, nil, err
	}
	return s, key, nil
}

// A reader is what one goroutine needs to open a bundle.
type reader struct {
	options json.Options
	message [32 << 10]byte // room for what most signatures cover
	recent  []*recentParts
	// cut holds the parts whose placeholders the decoder has yet to meet.
	cut []*part
}

// A part is JSON and what it decodes to.
type part struct {
	doc   []byte
	value any
}

// recentParts holds the last values of a member, the newest first.
type recentParts struct {
	member []byte
	parts  []*part
}

const (
	placeholder = `"\u0000"`
	maxRecent   = 16
	// maxAbridged bounds a payload that is abridged, so that it cannot have had too
	// many values, and each part that is kept for that.
	maxAbridged = min(64<<10, maxElements)
)

// statement spares the decoder even a scan of the parts that it met lately. That
// gives the whole payload's result if the decoder meets each placeholder as a
// value of its part's type. In any other case the whole payload is decoded.
func (r *reader) statement(b *Bundle) (*Statement, error) {
	if short := r.abridge(b.payload); len(r.cut) > 0 {
		if s, err := parseStatement(short, r.options); err == nil && len(r.cut) == 0 {
			return s, nil
		}
		r.cut = nil
	}
	return b.statement(r.options)
}

func (r *reader) abridge(payload []byte) []byte {
	if len(payload) > maxAbridged || bytes.Contains(payload, []byte(placeholder[1:])) {
		return nil
	}
	short := make([]byte, 0, len(payload)/3)
	for _, recent := range r.recent {
		at := bytes.Index(payload, recent.member)
		if at < 0 {
			continue
		}
		at += len(recent.member)
		short, payload = append(short, payload[:at]...), payload[at:]
		if i := slices.IndexFunc(recent.parts, func(p *part) bool { return bytes.HasPrefix(payload, p.doc) }); i >= 0 {
			p := recent.parts[i]
			short, payload, r.cut = append(short, placeholder...), payload[len(p.doc):], append(r.cut, p)
		}
	}
	return append(short, payload...)
}

// add keeps only objects and arrays, which end where they do whatever follows.
func (ps *recentParts) add(p *part) {
	if len(p.doc) <= maxAbridged && strings.ContainsRune("{[", rune(p.doc[0])) && !slices.Contains(ps.parts, p) {
		ps.parts = slices.Insert(ps.parts[:min(len(ps.parts), maxRecent-1)], 0, p)
	}
}

// remember returns what teaches a reader the member of that name, with one memo for all readers.
func remember[T any](name string) func(*reader) *json.Unmarshalers {
	m := new(memo[T])
	return func(r *reader) *json.Unmarshalers {
		recent := &recentParts{member: []byte(name + `":`)}
		r.recent = append(r.recent, recent)
		return json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *T) error {
			doc, err := dec.ReadValue()
			if err != nil {
				return err
			}
			var p *part
			if len(r.cut) > 0 && string(doc) == placeholder {
				p, r.cut = r.cut[0], r.cut[1:]
			} else if p, err = m.decode(doc); err != nil {
				return err
			}
			value, ok := p.value.(T)
			if !ok {
				return errors.New("a placeholder is out of place")
			}
			*v = value
			recent.add(p)
			return nil
		})
	}
}

// maxRemembered is how many bytes of JSON a memo holds before it starts afresh.
const maxRemembered = 512 << 10

// A memo finds parts of type T by their JSON.
type memo[T any] struct {
	mu    sync.Mutex
	parts map[string]*part
	size  int
}

func (m *memo[T]) decode(doc []byte) (*part, error) {
	m.mu.Lock()
	p := m.parts[string(doc)]
	m.mu.Unlock()
	if p != nil {
		return p, nil
	}
	var value T
	if err := json.Unmarshal(doc, &value); err != nil {
		return nil, err
	}
	if p = (&part{bytes.Clone(doc), value}); len(doc) > maxRemembered {
		return p, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size += len(doc); m.parts == nil || m.size > maxRemembered {
		m.parts, m.size = map[string]*part{}, len(doc)
	}
	m.parts[string(doc)] = p
	return p, nil
}
