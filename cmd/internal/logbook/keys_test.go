package logbook

import (
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sandbox-receipt/receipt/internal/testkit/receipttest"
	"github.com/sandbox-receipt/receipt/transparency"
)

// rootFile writes a trusted root. Each log is "KEY HOST PERIOD", with the period in JSON.
func rootFile(t *testing.T, logs ...string) string {
	var listed []string
	for _, log := range logs {
		f := strings.Fields(log)
		der, err := x509.MarshalPKIXPublicKey(receipttest.Log(f[0]).Key)
		receipttest.Check(t, err)
		listed = append(listed, fmt.Sprintf(`{"baseUrl":"https://%s","hashAlgorithm":"SHA2_256","logId":{"keyId":"AAAA"},
			"publicKey":{"rawBytes":%q,"validFor":%s}}`, f[1], base64.StdEncoding.EncodeToString(der), f[2]))
	}
	file := filepath.Join(t.TempDir(), "trusted_root.json")
	root := `{"mediaType":"application/vnd.dev.sigstore.trustedroot.v0.2+json","ctlogs":[],"tlogs":[` + strings.Join(listed, ",") + "]}"
	receipttest.Check(t, os.WriteFile(file, []byte(root), 0o600))
	return file
}

func year(n int) time.Time { return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC) }

func TestTrustedRoot(t *testing.T) {
	file := rootFile(t,
		`old a.example {"start":"2020-01-01T00:00:00.000Z","end":"2023-01-01T00:00:00Z"}`,
		`new a.example {"start":"2022-01-01T00:00:00Z","end":null}`,
		`shard b.example {"start":"2021-01-01T00:00:00Z","end":"2025-01-01T00:00:00Z"}`,
		`next c.example {"start":"2030-01-01T00:00:00Z"}`)
	for _, c := range []struct {
		host string
		year int
		key  string
	}{
		{"a.example", 2021, "old"}, {"a.example/", 2022, "new"}, {"b.example", 2025, "shard"}, {"proxy.example", 2026, "new"},
		{"a.example", 2019, ""}, {"b.example", 2026, ""}, {"c.example", 2026, ""}, {"proxy.example", 2024, ""},
	} {
		log, err := ServerKey(file, "https://"+c.host, year(c.year))
		if (err != nil) != (c.key == "") || err == nil && !reflect.DeepEqual(log.Key, receipttest.Log(c.key).Key) {
			t.Errorf("%+v: got %v, %v", c, log, err)
		}
	}

	listed, err := Listed([]string{file}, filepath.Base, "")
	receipttest.Check(t, err)
	warnings := 0
	logs, err := Lasting(listed, year(2024), func(string) { warnings++ })
	if want := []transparency.Log{{Name: "a.example", Key: receipttest.Log("new").Key}}; err != nil || warnings != 3 || !reflect.DeepEqual(logs, want) {
		t.Errorf("a profile gets %v, with %d warnings: %v", logs, warnings, err)
	}
	if _, err := Lasting(listed, year(2021), func(string) {}); err == nil {
		t.Error("a profile would require no log")
	}
	written, err := transparency.MarshalTrustedRoot(listed)
	receipttest.Check(t, err)
	if again, err := transparency.ParseTrustedRoot(written); err != nil || !reflect.DeepEqual(again, listed) {
		t.Errorf("written again, the root has %v: %v", again, err)
	}
}

func TestBadTrustedRoots(t *testing.T) {
	for want, logs := range map[string][]string{
		"names no transparency log": nil,
		"no validFor.start":         {"k a.example {}"},
		"ends before it starts":     {`k a.example {"start":"2022-01-01T00:00:00Z","end":"2021-01-01T00:00:00Z"}`},
		"not a valid Sigstore":      {`k a.example {"start":"2022-01-01T00:00:00Z","end":"never"}`},
	} {
		if _, err := Listed([]string{rootFile(t, logs...)}, filepath.Base, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
