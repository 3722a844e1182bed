package auth

import (
	"crypto/x509"
	"encoding/pem"
	"time"
)

// Expiry says when one of the operator's certificates ends.
type Expiry struct {
	File, Subject string
	At            time.Time
	// Authority marks one in a file of authorities.
	Authority bool
}

func (k *Keyring) noteExpiry(file string, der []byte, authority bool) {
	// Bytes that are not a certificate are not in use, so they have no expiry to report.
	if c, err := x509.ParseCertificate(der); err == nil {
		k.Expiries = append(k.Expiries, Expiry{file, c.Subject.CommonName, c.NotAfter, authority})
	}
}

func (k *Keyring) noteAuthorities(file string, text []byte) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		k.noteExpiry(file, block.Bytes, true)
	}
}
