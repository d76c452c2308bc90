package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime = 365 * 24 * time.Hour
	// renewBefore is the remaining validity at which an authority is replaced.
	renewBefore = lifetime / 3
	// clockSkew allows for an API server whose clock is behind.
	clockSkew = time.Hour
	// overlap is how long the earlier authorities stay trusted beside a new one.
	overlap = 10 * time.Minute
)

// newAuthority returns the data of a TLS Secret that contains a fresh certificate authority.
func newAuthority(now time.Time) (map[string][]byte, error) {
	authority, err := issueCertificate(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "llm-resilience webhook CA"},
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	})
	if err != nil {
		return nil, err
	}
	certificate, err := cert.EncodeCertificates(authority.Leaf)
	if err != nil {
		return nil, err
	}
	key, err := keyutil.MarshalPrivateKeyToPEM(authority.PrivateKey)
	return map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key}, err
}

// parseUsableAuthority reads a Secret's data. It returns nil if that is invalid or due for renewal.
func parseUsableAuthority(data map[string][]byte, now time.Time) *tls.Certificate {
	authority, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil || !authority.Leaf.IsCA || now.Add(renewBefore).After(authority.Leaf.NotAfter) {
		return nil
	}
	return &authority
}

func newLeaf(authority *tls.Certificate, host string) (*tls.Certificate, error) {
	return issueCertificate(authority, &x509.Certificate{
		DNSNames:    []string{host},
		NotBefore:   authority.Leaf.NotBefore,
		NotAfter:    authority.Leaf.NotAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

// issueCertificate makes a key and its certificate, which signs itself if there is no authority.
func issueCertificate(authority *tls.Certificate, template *x509.Certificate) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return nil, err
	}
	parsed, err := x509.ParseCertificate(der)
	return &tls.Certificate{Certificate: [][]byte{der}, Leaf: parsed, PrivateKey: key}, err
}

// buildBundle returns the content of a caBundle: the current authority, the one that this replica still
// serves under, if any, and for a while after a rotation those that other replicas may serve under.
func buildBundle(published []byte, current, serving *x509.Certificate, now time.Time) ([]byte, error) {
	var trusted []*x509.Certificate
	if now.Before(current.NotBefore.Add(clockSkew + overlap)) {
		trusted, _ = cert.ParseCertsPEM(published) // An empty or invalid bundle has nothing to keep.
	}
	for _, needed := range []*x509.Certificate{current, serving} {
		if needed != nil && !slices.ContainsFunc(trusted, needed.Equal) {
			trusted = append(trusted, needed)
		}
	}
	return cert.EncodeCertificates(trusted...)
}
