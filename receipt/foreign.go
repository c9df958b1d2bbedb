package receipt

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"golang.org/x/crypto/ssh"
)

// This file names what people mistake for a receipt or a key. It only words refusals.

const (
	anyBundle      = "application/vnd.dev.sigstore.bundle"
	anyTrustedRoot = "application/vnd.dev.sigstore.trustedroot"
)

// nameForeign says what data is, if it is a document of Sigstore's that holds no receipt.
func nameForeign(data []byte) error {
	var b struct {
		MediaType string    `json:"mediaType"`
		Message   *struct{} `json:"messageSignature"`
		Envelope  *struct {
			// Protobuf's JSON allows line breaks and either alphabet.
			Payload     string `json:"payload"`
			PayloadType string `json:"payloadType"`
		} `json:"dsseEnvelope"`
	}
	if err := json.Unmarshal(data, &b); err != nil {
		if _, broken := errors.AsType[*jsontext.SyntacticError](err); broken {
			return explainJSON(err) // That comes before any unknown field.
		}
		return nil
	}
	var of string
	switch {
	case strings.HasPrefix(b.MediaType, anyTrustedRoot):
		return errors.New("it is a Sigstore trusted root, which names logs: give it as --log-key or --rekor-key")
	case !strings.HasPrefix(b.MediaType, anyBundle):
		return nil
	case b.Envelope == nil && b.Message != nil:
		of = "a signature over a file"
	case b.Envelope == nil || b.Envelope.PayloadType == "":
		return nil
	case b.Envelope.PayloadType != payloadType:
		of = fmt.Sprintf("an envelope whose payloadType is %.100q", b.Envelope.PayloadType)
	default:
		kind := predicateTypeIn(b.Envelope.Payload)
		if kind == "" || newPredicate(kind) != nil {
			return nil
		}
		of = fmt.Sprintf("an attestation of type %.100q", kind)
	}
	return fmt.Errorf("it is a Sigstore bundle of %s: check it with cosign", of)
}

func predicateTypeIn(encoded string) string {
	var statement struct {
		PredicateType string `json:"predicateType"`
	}
	payload, err := (&dsse.Envelope{Payload: encoded}).DecodeB64Payload()
	if err != nil || json.Unmarshal(payload, &statement) != nil {
		return ""
	}
	return statement.PredicateType
}

// nameForeignKey says what a key file is, if it is of a kind that neither signs
// receipts nor verifies them.
func nameForeignKey(data []byte, block *pem.Block) error {
	key, _, _, _, _ := ssh.ParseAuthorizedKey(data)
	if block != nil {
		key = openSSHPublicHalf(block)
	}
	_, isCertificate := key.(*ssh.Certificate)
	switch {
	case isCertificate:
		return errors.New("this is an SSH certificate, not a key: give the key that it certifies, whose file has no -cert in its name")
	case key != nil && strings.HasPrefix(key.Type(), "sk-"):
		return fmt.Errorf("this is a FIDO security key (%s), whose signatures are not plain Ed25519: `receipt keygen` makes a plain key", key.Type())
	case block == nil && bytes.HasPrefix(data, []byte("{")) && bytes.Contains(data, []byte(anyTrustedRoot)):
		return errors.New("this is a Sigstore trusted root, which names logs and no signer: give it as --log-key or --rekor-key")
	}
	return nil
}

// openSSHPublicHalf returns the public key that OpenSSH keeps in clear in a private
// key's file (PROTOCOL.key), or nil.
func openSSHPublicHalf(block *pem.Block) ssh.PublicKey {
	var file struct {
		Cipher, KDF, KDFOptions string
		Keys                    uint32
		Public                  []byte
		Rest                    []byte `ssh:"rest"`
	}
	body, ok := bytes.CutPrefix(block.Bytes, []byte("openssh-key-v1\x00"))
	if !ok || ssh.Unmarshal(body, &file) != nil {
		return nil
	}
	key, _ := ssh.ParsePublicKey(file.Public)
	return key
}
