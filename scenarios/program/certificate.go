package program

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"
)

// A certificate is a sink's, from an authority that is made for it. The keys never leave this process.
type certificate struct {
	tls.Certificate
	// authority is in PEM.
	authority []byte
}

// newCertificate has an authority sign it, since some clients refuse one that is its own.
func newCertificate(hosts []string) (*certificate, error) {
	signer, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err2 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(err1, err2); err != nil {
		return nil, fmt.Errorf("making the sink's keys: %w", err)
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(0, 0, 30)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "shipwreck test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	if err == nil {
		// It now has the key's identifier, by which strict clients find it.
		authority, err = x509.ParseCertificate(der)
	}
	if err != nil {
		return nil, fmt.Errorf("making the sink's authority: %w", err)
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: hosts[0]}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			server.IPAddresses = append(server.IPAddresses, ip)
		} else {
			server.DNSNames = append(server.DNSNames, host)
		}
	}
	signed, err := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), signer)
	if err != nil {
		return nil, fmt.Errorf("making the sink's certificate: %w", err)
	}
	return &certificate{
		Certificate: tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key},
		authority:   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
	}, nil
}
