package receipt

import (
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

// FuzzCutPayload holds the short cut against decoding the whole bundle.
func FuzzCutPayload(f *testing.F) {
	const envelope = `,"dsseEnvelope":{"payload":"PAYLOAD","payloadType":"t","signatures":[{"sig":"AA=="}]}`
	for _, payload := range []string{"e30=", "e31=", "e30", "e3\n0=", `e3\n0=`, `\u006530=`, `e30=\"`, "", "e30=e30="} {
		e := strings.Replace(envelope, "PAYLOAD", payload, 1)
		f.Add(`{"mediaType":"m"` + e + `}`)
		f.Add(`{"mediaType":"m"` + e + e + `}`)
		f.Add(`{"mediaType":"m` + e + `"}`)
		f.Add(`{"verificationMaterial":{"publicKey":{}` + e + `}` + envelope + `}`)
		f.Add(`{"verificationMaterial":{"tlogEntries":[{"logIndex":"0"` + e + `}]}}`)
	}
	f.Fuzz(func(t *testing.T, data string) {
		var got, want wireBundle
		rest, payload, ok := cutPayload([]byte(data))
		if !ok || json.Unmarshal(rest, &got, json.RejectUnknownMembers(true)) != nil {
			return
		}
		if err := json.Unmarshal([]byte(data), &want, json.RejectUnknownMembers(true)); err != nil {
			t.Fatalf("only the short cut accepts it: %v", err)
		}
		if string(payload) != string(want.Envelope.Payload) {
			t.Errorf("the payload is %q, want %q", payload, want.Envelope.Payload)
		}
		if got.Envelope.Payload = want.Envelope.Payload; !reflect.DeepEqual(got, want) {
			t.Errorf("the bundle is %+v, want %+v", got, want)
		}
	})
}
