package auth

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// RevocationList names the certificates that one authority has withdrawn. It lies beside
// the authorities' own files and is trusted as they are, so its signature is not checked.
type RevocationList struct {
	File, Issuer string
	// NextUpdate is when a newer list is due, or zero. The list holds after that too.
	NextUpdate time.Time
	serials    map[string]bool
}

// Revocations are all the lists in a folder.
type Revocations []RevocationList

// Revoked is the refusal of a certificate that is on a list.
type Revoked struct{ Subject, Serial, File string }

func (r Revoked) Error() string {
	return fmt.Sprintf("the certificate of %q, number %s, is revoked by %s", r.Subject, r.Serial, r.File)
}

const beginList = "-----BEGIN X509 CRL-----"

// LoadRevocations reads the files named *.crl, in PEM or DER, and any lists within those named *.pem or *.crt.
func LoadRevocations(folder string) (all Revocations, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		file, extension := filepath.Join(folder, entry.Name()), strings.ToLower(filepath.Ext(entry.Name()))
		if entry.IsDir() || !slices.Contains([]string{".crl", ".pem", ".crt"}, extension) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil && extension == ".crl" {
			return nil, err
		}
		encoded := listsInPEM(text)
		if len(encoded) == 0 && extension == ".crl" {
			encoded = [][]byte{text}
		}
		for _, der := range encoded {
			list, ok := parseList(file, der)
			if !ok {
				return nil, fmt.Errorf("%s does not hold a whole revocation list, in PEM or DER form", file)
			}
			all = append(all, list)
		}
	}
	return all, nil
}

// listsInPEM returns the bytes of each list that a text begins, or nil for one that is cut or spoilt.
func listsInPEM(text []byte) (encoded [][]byte) {
	for _, rest := range bytes.Split(text, []byte(beginList))[1:] {
		var der []byte
		if block, _ := pem.Decode(append([]byte(beginList), rest...)); block != nil {
			der = block.Bytes
		}
		encoded = append(encoded, der)
	}
	return encoded
}

// parseList reads version 1 too, which openssl writes by default and x509.ParseRevocationList refuses.
func parseList(file string, der []byte) (list RevocationList, ok bool) {
	var signed struct {
		Content struct {
			Version    int `asn1:"optional"`
			Algorithm  pkix.AlgorithmIdentifier
			Issuer     pkix.RDNSequence
			ThisUpdate time.Time
			NextUpdate time.Time                 `asn1:"optional"`
			Revoked    []pkix.RevokedCertificate `asn1:"optional"`
		}
		Algorithm pkix.AlgorithmIdentifier
		Signature asn1.BitString
	}
	if _, err := asn1.Unmarshal(der, &signed); err != nil {
		return list, false
	}
	var issuer pkix.Name
	issuer.FillFromRDNSequence(&signed.Content.Issuer)
	list = RevocationList{File: file, Issuer: issuer.String(), NextUpdate: signed.Content.NextUpdate, serials: map[string]bool{}}
	for _, entry := range signed.Content.Revoked {
		list.serials[formatSerial(entry.SerialNumber)] = true
	}
	return list, true
}

// Check refuses a certificate unless one of its verified chains is free of revoked ones.
func (lists Revocations) Check(chains [][]*x509.Certificate) (refusal error) {
	for _, chain := range chains {
		var revoked error
		for _, c := range chain {
			revoked = cmp.Or(revoked, lists.checkOne(c))
		}
		if revoked == nil {
			return nil
		}
		refusal = revoked
	}
	return refusal
}

func (lists Revocations) checkOne(c *x509.Certificate) error {
	for _, list := range lists {
		if serial := formatSerial(c.SerialNumber); list.serials[serial] && list.Issuer == c.Issuer.String() {
			return Revoked{c.Subject.CommonName, serial, filepath.Base(list.File)}
		}
	}
	return nil
}
