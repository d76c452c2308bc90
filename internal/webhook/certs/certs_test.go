package certs

import (
	"crypto/x509"
	"testing"
	"time"

	"k8s.io/client-go/util/cert"
)

func newAuthorityAt(t *testing.T, now time.Time) (map[string][]byte, *x509.Certificate) {
	t.Helper()
	data, err := newAuthority(now)
	if err != nil {
		t.Fatal(err)
	}
	return data, parseUsableAuthority(data, now).Leaf
}

func TestAuthority_IsRenewedBeforeExpiry(t *testing.T) {
	now := time.Now()
	data, _ := newAuthorityAt(t, now)
	if parseUsableAuthority(data, now.AddDate(0, 7, 0)) == nil {
		t.Error("it is replaced after seven months")
	}
	if parseUsableAuthority(data, now.AddDate(0, 9, 0)) != nil {
		t.Error("it is still used after nine months")
	}
	if parseUsableAuthority(map[string][]byte{"tls.crt": []byte("damaged")}, now) != nil {
		t.Error("a damaged one is used")
	}
}

func TestBundle_TrustsOldAuthorityDuringOverlap(t *testing.T) {
	rotated := time.Now()
	_, old := newAuthorityAt(t, rotated.AddDate(0, -8, 0))
	_, current := newAuthorityAt(t, rotated)
	pem := func(certificates ...*x509.Certificate) string {
		text, err := cert.EncodeCertificates(certificates...)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for name, test := range map[string]struct {
		published string
		serving   *x509.Certificate
		after     time.Duration
		expected  string
	}{
		"first start":                       {"", nil, 0, pem(current)},
		"damaged":                           {"damaged", current, 0, pem(current)},
		"another replica may serve the old": {pem(old), nil, 0, pem(old, current)},
		"stable during the overlap":         {pem(old, current), current, time.Minute, pem(old, current)},
		"wiped while serving the old":       {"", old, 0, pem(current, old)},
		"the overlap is over":               {pem(old, current), current, overlap + time.Second, pem(current)},
	} {
		got, err := buildBundle([]byte(test.published), current, test.serving, rotated.Add(test.after))
		if err != nil || string(got) != test.expected {
			t.Errorf("%s: got %s, %v", name, got, err)
		}
	}
}
