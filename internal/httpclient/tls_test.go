package httpclient_test

import (
	"crypto/tls"
	"fmt"
	"testing"

	"agentv/internal/httpclient"
	"agentv/internal/testkit"
)

func TestTheClientCertificateGoesOnlyToItsOrigin(t *testing.T) {
	t.Parallel()
	c, mock := testkit.NewCertificate(t), testkit.NewMock(t)
	own, other := c.Serve(t, mock, tls.RequireAnyClientCert), c.Serve(t, mock, tls.RequestClientCert)
	mock.On("POST /a", reply(303, "Location", other+"/b"))

	if err := send(t, newClient(t, httpclient.TLS{}), "POST", own+"/a"); err == nil || !httpclient.NeverSent(err) {
		t.Errorf("without the CA: %v", err)
	}
	if err := send(t, newClient(t, httpclient.TLS{CAFile: c.CertFile}), "POST", own+"/a"); err == nil {
		t.Error("the server took a client with no certificate")
	}
	err := send(t, newClient(t, httpclient.TLS{CAFile: c.CertFile, CertFile: c.CertFile, KeyFile: c.KeyFile}), "POST", own+"/a")
	testkit.Check(t, err)
	seen := mock.Seen("")
	testkit.Equal(t, "certificates shown", []int{len(seen[0].TLS.PeerCertificates), len(seen[1].TLS.PeerCertificates)}, []int{1, 0})
}

func TestUnusableCertificateFilesAreNamed(t *testing.T) {
	t.Parallel()
	c := testkit.NewCertificate(t)
	for files, want := range map[httpclient.TLS]string{
		{CAFile: c.KeyFile}:    "key.pem holds no PEM certificate",
		{CAFile: "missing"}:    "missing",
		{CertFile: c.CertFile}: "cert.pem",
		{KeyFile: c.KeyFile}:   "needs its client certificate",
	} {
		_, err := httpclient.New(httpclient.Options{TLS: files})
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}
