package transparency

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

const (
	// MaxNoteSize is the most bytes that a checkpoint may have with its signatures.
	// The note format asks for room for 16, and a post-quantum one takes 5 kB.
	MaxNoteSize = 128 << 10
	// MaxCheckpointSize is a size that every version of this package accepts.
	// The limit is [MaxNoteSize].
	MaxCheckpointSize = 16 << 10
	// maxTreeSize keeps tlog's arithmetic clear of overflow.
	maxTreeSize = 1 << 56
)

// Errors that [Checkpoint.Extends] wraps.
var (
	ErrRolledBack = errors.New("the log was rolled back")
	ErrForked     = errors.New("the log does not extend the older checkpoint")
)

// A Checkpoint is a log's signed statement of its size and root.
type Checkpoint struct {
	Log    Log    // the trusted log that signed it
	Origin string // the log's own name for this tree
	Size   int64
	Root   Hash
	Note   string // the signed text, with its signatures
}

// OpenCheckpoint verifies a signed checkpoint. The error is [ErrUnknownLog] if
// it has no signature that claims to be from one of logs.
func OpenCheckpoint(signed string, logs []Log) (Checkpoint, error) {
	if len(signed) > MaxNoteSize {
		return Checkpoint{}, fmt.Errorf("the checkpoint is larger than %d bytes", MaxNoteSize)
	}
	n, err := note.Open([]byte(signed), noteKeys(logs))
	if err != nil {
		return Checkpoint{}, noteError(err)
	}
	c, ok := parseCheckpoint(n.Text)
	if !ok {
		return Checkpoint{}, errors.New("the signed note is not a checkpoint")
	}
	signer, _ := noteKeys(logs).find(n.Sigs[0].Name, n.Sigs[0].Hash)
	c.Note = signed
	c.Log, err = signer.clone()
	return c, err
}

// UnverifiedCheckpoint reads a checkpoint and checks no signature, for a caller
// that has some other reason to believe it. Its Log is zero.
func UnverifiedCheckpoint(signed string) (Checkpoint, error) {
	text, signatures, _ := strings.Cut(signed, "\n\n")
	c, ok := parseCheckpoint(text + "\n")
	if !ok || signatures == "" || len(signed) > MaxNoteSize {
		return Checkpoint{}, errors.New("this is not a log's checkpoint")
	}
	c.Note = signed
	return c, nil
}

func noteError(err error) error {
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return ErrUnknownLog
	}
	if _, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return errors.New("the checkpoint's signature is not valid")
	}
	return errors.New("the checkpoint is malformed")
}

func parseCheckpoint(text string) (c Checkpoint, ok bool) {
	lines := strings.SplitN(text, "\n", 4) // the rest is extension lines
	if len(lines) < 4 || lines[0] == "" {
		return c, false
	}
	size, err := strconv.ParseInt(lines[1], 10, 64)
	if err != nil || size < 0 || size > maxTreeSize || strconv.FormatInt(size, 10) != lines[1] {
		return c, false
	}
	root, err := tlog.ParseHash(lines[2])
	if err != nil || root.String() != lines[2] || size == 0 && root != sha256.Sum256(nil) {
		return c, false
	}
	return Checkpoint{Origin: lines[0], Size: size, Root: root}, true
}

// Extends checks that c's tree begins with all of old's, given the RFC 6962
// consistency proof between their sizes.
func (c Checkpoint) Extends(old Checkpoint, proof []Hash) error {
	switch {
	case c.Origin != old.Origin || !c.Log.sameKey(old.Log):
		return fmt.Errorf("%w: that is a checkpoint of another log, %q", ErrForked, old.Origin)
	case c.Size < old.Size:
		return fmt.Errorf("%w: it has %d entries, and once had %d", ErrRolledBack, c.Size, old.Size)
	case old.Size == 0 && len(proof) == 0:
		return nil
	case tlog.CheckTree(proof, c.Size, c.Root, old.Size, old.Root) != nil:
		return fmt.Errorf("%w: its first %d entries are not the ones it had", ErrForked, old.Size)
	}
	return nil
}

// noteKeys presents trusted logs to package note.
type noteKeys []Log

func (logs noteKeys) find(name string, hash uint32) (Log, bool) {
	prefix := binary.BigEndian.AppendUint32(nil, hash)
	for _, l := range logs {
		if l.hasID(name, prefix) {
			return l, true
		}
	}
	return Log{}, false
}

func (logs noteKeys) Verifier(name string, hash uint32) (note.Verifier, error) {
	l, ok := logs.find(name, hash)
	if !ok {
		return nil, &note.UnknownVerifierError{Name: name, KeyHash: hash}
	}
	return noteKey{l, name, hash}, nil
}

type noteKey struct {
	log  Log
	name string
	hash uint32
}

func (k noteKey) Name() string                { return k.name }
func (k noteKey) KeyHash() uint32             { return k.hash }
func (k noteKey) Verify(msg, sig []byte) bool { return k.log.signed(msg, sig) }
