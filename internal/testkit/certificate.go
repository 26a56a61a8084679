package testkit

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is self-signed and valid for loopback. It serves as the CA, the server's and the client's.
type Certificate struct{ CertFile, KeyFile string }

// NewCertificate writes one, as PEM files.
func NewCertificate(t testing.TB) Certificate {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	Check(t, err)
	dir := t.TempDir()
	c := Certificate{filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	Check(t, os.WriteFile(c.CertFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600))
	Check(t, os.WriteFile(c.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return c
}

// Serve serves HTTPS and HTTP/2 with the certificate, and returns the URL.
func (c Certificate) Serve(t testing.TB, handler http.Handler, clients tls.ClientAuthType) string {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	Check(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients}, true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}
