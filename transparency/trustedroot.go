package transparency

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/sandbox-receipt/receipt/transparency/internal/format"
)

type trustedRoot struct {
	MediaType string       `json:"mediaType"`
	Logs      []trustedLog `json:"tlogs"`
}

type trustedLog struct {
	HashAlgorithm string `json:"hashAlgorithm"`
	PublicKey     struct {
		RawBytes   []byte `json:"rawBytes"`
		KeyDetails string `json:"keyDetails"`
		ValidFor   struct {
			Start string `json:"start"`
		} `json:"validFor"`
	} `json:"publicKey"`
	LogID LogID `json:"logId"`
}

// TrustedRoot returns a Sigstore trusted root that names logs and nothing else,
// for cosign's --trusted-root. It suits the embedded log and Rekor v1.
func TrustedRoot(logs []Log) ([]byte, error) {
	root := trustedRoot{MediaType: "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}
	for _, l := range logs {
		der, err := format.KeyDER(l.Key)
		if err != nil {
			return nil, fmt.Errorf("log %q: %w", l.Name, err)
		}
		id := sha256.Sum256(der)
		t := trustedLog{HashAlgorithm: "SHA2_256", LogID: LogID{id[:]}}
		t.PublicKey.RawBytes, t.PublicKey.KeyDetails = der, "PKIX_ECDSA_P256_SHA_256"
		if _, ok := l.Key.(ed25519.PublicKey); ok {
			t.PublicKey.KeyDetails = "PKIX_ED25519"
		}
		t.PublicKey.ValidFor.Start = "1970-01-01T00:00:00Z" // a pinned key has no period
		root.Logs = append(root.Logs, t)
	}
	text, err := json.Marshal(root, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
