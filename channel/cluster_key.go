package channel

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The key file may hold several keys, while one replaces another. A queue manager has a certificate from
// each, all for one key pair of its own, and shows them all. So two ends trust each other if they share any key.

// maxKeys bounds the keys in the file, each of which adds to every handshake.
const maxKeys = 8

// KeyID names a cluster key, and gives nothing away.
type KeyID string

// Keys returns those in use, in the order of their file. There are none under an operator's authorities.
func (t *Trust) Keys() (ids []KeyID) {
	for _, authority := range t.inUse.Load().authorities {
		digest := sha256.Sum256(authority.RawSubjectPublicKeyInfo)
		ids = append(ids, KeyID(fmt.Sprintf("%X", digest[:4])))
	}
	return ids
}

func (t *Trust) useKeys(keys []ed25519.PrivateKey) error {
	if old := t.inUse.Load(); old != nil && slices.EqualFunc(old.keys, keys, func(a, b ed25519.PrivateKey) bool { return a.Equal(b) }) {
		return nil
	}
	next := &credentials{keys: keys}
	next.certificate.PrivateKey = t.ownKey
	for _, key := range keys {
		// Every holder of the key derives the same authority, so the key is all that hosts share.
		template := certificateFor("Siding cluster")
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		authority, err := issue(template, template, key, key)
		if err != nil {
			return err
		}
		own, err := issue(certificateFor(t.name), authority, t.ownKey, key)
		if err != nil {
			return err
		}
		next.authorities = append(next.authorities, authority)
		next.certificate.Certificate = append(next.certificate.Certificate, own.Raw)
	}
	t.use(next)
	return nil
}

// sharesKey reports whether one of the keys has certified the name and the key pair that the handshake proved.
func (c *credentials) sharesKey(chain []*x509.Certificate) bool {
	for _, shown := range chain[:min(len(chain), 2*maxKeys)] {
		same := bytes.Equal(shown.RawSubject, chain[0].RawSubject) && bytes.Equal(shown.RawSubjectPublicKeyInfo, chain[0].RawSubjectPublicKeyInfo)
		if same && slices.ContainsFunc(c.authorities, func(a *x509.Certificate) bool { return shown.CheckSignatureFrom(a) == nil }) {
			return true
		}
	}
	return false
}

// showCertificates sends those from several keys, so that the link outlives the key that it was opened under.
func (l *Link) showCertificates(c *credentials) {
	if len(c.keys) > 1 && l.version >= certificatesVersion {
		l.sendFrame(frameCertificates, slices.Concat(c.certificate.Certificate...))
	}
}

func (l *Link) readCertificates(payload []byte) error {
	if len(payload) > maxCertificatesFrame {
		return tooLong(uint32(len(payload)), maxCertificatesFrame)
	}
	shown, err := x509.ParseCertificates(payload)
	if err != nil {
		return protocolError("certificates that cannot be read")
	}
	l.shownSince.Store(&shown)
	return nil
}

// certificateFor has no useful dates: a certificate lives as long as its process,
// and a wrong clock should not part a cluster.
func certificateFor(name string) *x509.Certificate {
	return &x509.Certificate{
		SerialNumber: big.NewInt(1),
		Subject:      pkix.Name{CommonName: name},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
	}
}

func issue(template, issuer *x509.Certificate, key, issuerKey crypto.Signer) (*x509.Certificate, error) {
	der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	return x509.ParseCertificate(der)
}

// readKeys takes files that were joined with cat, whatever they begin and end with.
func readKeys(file string) (keys []ed25519.PrivateKey, err error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	const begin = "-----BEGIN "
	for _, rest := range bytes.Split(bytes.ReplaceAll(text, []byte("\uFEFF"), nil), []byte(begin))[1:] {
		var parsed any
		if block, _ := pem.Decode(append([]byte(begin), rest...)); block != nil {
			parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
		}
		key, ok := parsed.(ed25519.PrivateKey)
		switch {
		case ok:
			keys = append(keys, key)
		case len(keys) > 0 && !bytes.HasPrefix(rest, []byte("PUBLIC KEY")):
			return nil, fmt.Errorf("what follows key %d in %s is not an Ed25519 private key in PEM form; remove it, or copy it again", len(keys), file)
		}
	}
	switch {
	case len(keys) == 0:
		return nil, fmt.Errorf("%s is not an Ed25519 private key in PEM form; copy it again, unchanged, from another member", file)
	case len(keys) > maxKeys:
		return nil, fmt.Errorf("%s has %d keys, and the limit is %d; remove the old ones", file, len(keys), maxKeys)
	}
	return keys, nil
}

// createKey links a finished file into place, so that of several queue managers
// that start together all read the same whole key.
func createKey(file string) error {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), ".cluster.key-*")
	if err != nil {
		return err
	}
	err = errors.Join(pem.Encode(draft, &pem.Block{Type: "PRIVATE KEY", Bytes: der}), draft.Sync(), draft.Close())
	if err == nil {
		if err = os.Link(draft.Name(), file); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	// If a power cut took the name away, the next start would make another key, which no copy of this one matches.
	return errors.Join(err, os.Remove(draft.Name()), syncFolder(filepath.Dir(file)))
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
