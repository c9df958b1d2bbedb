package receipt

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/internal/edkey"
)

// UpkeepType is the predicateType of a record of upkeep.
const UpkeepType = "urn:sandbox-receipt:upkeep:v1"

// An Upkeep is a signer's record of one thing that it did to its store. Exactly one
// of Prune, Rotation and Restore is set. It is specified in spec/upkeep.md.
type Upkeep struct {
	StoreID string `json:"store_id"`
	// Created is by the signer's clock.
	Created time.Time `json:"created"`
	// Key signed the record. That is no reason to trust it.
	Key ed25519.PublicKey `json:"key"`

	Prune    *Prune    `json:"prune,omitzero"`
	Rotation *Rotation `json:"rotation,omitzero"`
	Restore  *Restore  `json:"restore,omitzero"`
}

// A Prune says that the receipts of the runs First to Last were deleted.
type Prune struct {
	First uint64 `json:"first,string"`
	Last  uint64 `json:"last,string"`
	// The runs started from Earliest to Latest, both included. Earliest is zero if
	// the first receipt was gone already.
	Earliest time.Time `json:"earliest,omitzero"`
	Latest   time.Time `json:"latest"`
	// Unexported counts those that the store remembered no export of.
	Unexported uint64 `json:"unexported,string,omitzero"`
	// Their entries lie below the index LogTo in the log with the origin Log.
	Log   string `json:"log"`
	LogTo int64  `json:"log_to,string"`
}

// Overlaps reports whether one of p's runs may have started in [since, until).
// The zero time is no bound.
func (p *Prune) Overlaps(since, until time.Time) bool {
	return !p.Latest.Before(since) && (until.IsZero() || p.Earliest.Before(until))
}

// A Rotation says that NewKey takes the place of the key that signed it.
type Rotation struct {
	NewKey ed25519.PublicKey `json:"new_key"`
	// LastRun is the highest number that the old key may have signed in the store.
	LastRun uint64 `json:"last_run,string"`
	// Running holds the runs in progress, which the old key has yet to finish.
	Running []Range `json:"running,omitempty"`
	// Countersignature is the new key's consent. See [Upkeep.Countersign].
	Countersignature []byte `json:"countersignature"`
}

// WasRunning reports whether r says that the run was in progress.
func (r *Rotation) WasRunning(storeID string, sequence uint64) bool {
	return covers(r.Running, storeID, sequence)
}

// A Restore says that the store was made from a backup of the store From, which
// may have gone on after BackedUp.
type Restore struct {
	From     string    `json:"from"`
	BackedUp time.Time `json:"backed_up"`
	// LastRun is the last number of From in the backup.
	LastRun uint64 `json:"last_run,string"`
	// Checkpoint is that of From's log in the backup, if it had a sound one.
	Checkpoint string `json:"checkpoint,omitempty"`
}

// Countersign gives u's rotation its new key, and that key's signature.
func (u *Upkeep) Countersign(newKey ed25519.PrivateKey) {
	u.Rotation.NewKey = PublicKey(newKey)
	u.Rotation.Countersignature = ed25519.Sign(newKey, u.consent())
}

// consent is what a new key signs. Its type keeps it from passing for a statement.
func (u *Upkeep) consent() []byte {
	return dsse.PAE("application/vnd.sandbox-receipt.rotation", slices.Concat([]byte(u.StoreID), u.Key, u.Rotation.NewKey))
}

// Sign signs u with key, whose public half must be u.Key.
func (u *Upkeep) Sign(key crypto.Signer) (*Bundle, error) {
	b, err := SignWith(Statement{Subjects: []Subject{u.subject()}, Predicate: u}, key)
	if err == nil {
		_, err = b.Upkeep()
	}
	return b, err
}

func (u *Upkeep) subject() Subject {
	return Subject{Name: "store", Digest: canon.DigestOf([]byte(u.StoreID))}
}

// Upkeep returns the record in b, if the key that the record names has signed it.
// Whether to trust that key is for the caller. Any other statement gives nil and no error.
func (b *Bundle) Upkeep() (*Upkeep, error) {
	// With the opening quote, of which JSON is full, the search takes several times as long.
	if !bytes.Contains(b.payload, []byte(UpkeepType+`"`)) {
		return nil, nil
	}
	statement, err := b.Unverified()
	if err != nil {
		return nil, err
	}
	u, ok := statement.Predicate.(*Upkeep)
	if !ok {
		return nil, nil
	}
	if !edkey.Verify(u.Key, dsse.PAE(payloadType, b.payload), b.signature) {
		return nil, ErrBadSignature
	}
	return u, nil
}

func (*Upkeep) predicateType() string { return UpkeepType }

func (u *Upkeep) validate(subjects []Subject) error {
	if !isID(u.StoreID) || u.Created.IsZero() || len(u.Key) != ed25519.PublicKeySize || !slices.Equal(subjects, []Subject{u.subject()}) {
		return errors.New("it is a record of upkeep whose store, time or key is malformed")
	}
	switch p, r, from := u.Prune, u.Rotation, u.Restore; {
	case p != nil && r == nil && from == nil:
		if p.Latest.IsZero() || p.Latest.Before(p.Earliest) || p.LogTo < 0 || p.Unexported > p.Last-p.First+1 {
			return errors.New("its pruned runs are malformed")
		}
		return validateRanges([]Range{{u.StoreID, p.First, p.Last}})
	case r != nil && p == nil && from == nil:
		return u.validateRotation()
	case from != nil && p == nil && r == nil:
		if !isID(from.From) || from.From == u.StoreID || from.BackedUp.IsZero() || from.LastRun > maxExported {
			return errors.New("the store that it was restored from is malformed")
		}
		return nil
	}
	return errors.New("it is a record of upkeep that does not have exactly one of prune, rotation and restore")
}

func (u *Upkeep) validateRotation() error {
	r := u.Rotation
	switch {
	case !edkey.Sound(r.NewKey) || r.NewKey.Equal(u.Key):
		return errors.New("its new key is malformed, or is the old one")
	case !edkey.Verify(r.NewKey, u.consent(), r.Countersignature):
		return fmt.Errorf("its new key, %s, has not countersigned it", Fingerprint(r.NewKey))
	case r.LastRun > maxExported || slices.ContainsFunc(r.Running, func(g Range) bool { return g.StoreID != u.StoreID || g.Last > r.LastRun }):
		return errors.New("its last run, or one in progress, is out of range")
	}
	return validateRanges(r.Running)
}
