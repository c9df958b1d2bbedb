package receipt

import (
	"crypto/ed25519"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sandbox-receipt/receipt/canon"
)

// An Opener opens many bundles, and decodes only once the large parts that repeat
// byte for byte among them. So its statements share memory, and must not be
// changed. It is safe for concurrent use.
type Opener struct {
	keys    []ed25519.PublicKey
	options json.Options
}

// NewOpener returns an opener that trusts keys.
func NewOpener(keys []ed25519.PublicKey) *Opener {
	return &Opener{keys, json.WithUnmarshalers(json.JoinUnmarshalers(
		remember[Sandbox](), remember[canon.Spelling](), remember[canon.Facts](), remember[[]canon.Mask](),
		remember[[]Limit](), remember[[]ObservedMount](), remember[[]ObservedPath](),
	))}
}

// Open returns what [Bundle.Open] would.
func (o *Opener) Open(b *Bundle) (*Statement, ed25519.PublicKey, error) {
	return b.open(o.keys, o.options)
}

// maxRemembered is how many bytes of JSON a memo holds before it starts afresh.
const maxRemembered = 512 << 10

// A memo maps JSON to what it decodes to.
type memo[T any] struct {
	mu     sync.Mutex
	values map[string]T
	size   int
}

func remember[T any]() *json.Unmarshalers { return json.UnmarshalFromFunc(new(memo[T]).decode) }

func (m *memo[T]) decode(dec *jsontext.Decoder, v *T) error {
	doc, err := dec.ReadValue()
	if err != nil {
		return err
	}
	m.mu.Lock()
	known, ok := m.values[string(doc)]
	m.mu.Unlock()
	if ok {
		*v = known
		return nil
	}
	if err := json.Unmarshal(doc, v); err != nil || len(doc) > maxRemembered {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.size += len(doc); m.values == nil || m.size > maxRemembered {
		m.values, m.size = map[string]T{}, len(doc)
	}
	m.values[string(doc)] = *v
	return nil
}
