package httpclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// TLS names PEM files. CAFile adds to the system's roots; KeyFile may be empty if CertFile holds the key too.
type TLS struct {
	CAFile   string
	CertFile string
	KeyFile  string
}

// Config loads the files.
func (t TLS) Config() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		pem, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read the CA certificate: %w", err)
		}
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			return nil, fmt.Errorf("read the system's CA certificates: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", t.CAFile)
		}
	}
	if t.CertFile == "" {
		if t.KeyFile != "" {
			return nil, errors.New("a client key needs its client certificate")
		}
		return config, nil
	}
	certificate, err := tls.LoadX509KeyPair(t.CertFile, cmp.Or(t.KeyFile, t.CertFile))
	if err != nil {
		return nil, fmt.Errorf("load the client certificate %s: %w", t.CertFile, err)
	}
	config.Certificates = []tls.Certificate{certificate}
	return config, nil
}
