package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"time"
)

// issueCertificate writes STEM.crt and STEM.key, valid for loopback. The files of
// the issuer's stem sign them; with no issuer they are an authority's. A nil serial is drawn at random.
func issueCertificate(stem, issuer string, subject pkix.Name, serial *big.Int) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		SerialNumber: serial, Subject: subject, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: issuer == "", BasicConstraintsValid: true,
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if issuer != "" {
		if signer, err = tls.LoadX509KeyPair(issuer+".crt", issuer+".key"); err != nil {
			return err
		}
	}
	certificate, errCertificate := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	private, errPrivate := x509.MarshalPKCS8PrivateKey(key)
	return errors.Join(errCertificate, errPrivate, os.MkdirAll(filepath.Dir(stem), 0o700),
		os.WriteFile(stem+".crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), 0o600),
		os.WriteFile(stem+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
}

func (s *story) certify(args []string) {
	issuer := ""
	if len(args) > 2 {
		issuer = s.MkAbs(args[2])
	}
	var serial *big.Int
	if len(args) > 3 {
		serial, _ = new(big.Int).SetString(args[3], 16)
	}
	s.Check(issueCertificate(s.MkAbs(args[0]), issuer, pkix.Name{CommonName: args[1], Organization: []string{"Example"}}, serial))
}

func (s *story) revoke(args []string) {
	issuer, err := tls.LoadX509KeyPair(s.MkAbs(args[1]+".crt"), s.MkAbs(args[1]+".key"))
	s.Check(err)
	issuer.Leaf.KeyUsage |= x509.KeyUsageCRLSign
	serial, _ := new(big.Int).SetString(args[2], 16)
	list, err := x509.CreateRevocationList(rand.Reader, &x509.RevocationList{
		Number: big.NewInt(1), ThisUpdate: time.Now(), NextUpdate: time.Now().Add(time.Hour),
		RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: serial, RevocationTime: time.Now()}},
	}, issuer.Leaf, issuer.PrivateKey.(*ecdsa.PrivateKey))
	s.Check(errors.Join(err, os.WriteFile(s.MkAbs(args[0]), list, 0o600)))
}
