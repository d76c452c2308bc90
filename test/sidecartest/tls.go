package sidecartest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"time"
)

// ServeTLS is Serve with TLS and HTTP/2. It also returns the server's self-signed certificate, as
// PEM, which is good for 127.0.0.1 and for the given names.
func (n *Network) ServeTLS(name string, handler http.Handler, dnsNames ...string) (url, certificate string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		n.tb.Fatal(err)
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: dnsNames,
		IsCA: true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		n.tb.Fatal(err)
	}
	server, listener := n.newServer(handler), n.Listen()
	server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}}
	go func() { _ = server.ServeTLS(listener, "", "") }()
	return n.registerURL(name, "https://"+listener.Addr().String()), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
