package channel

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/quic-go/quic-go"
)

// The TLS alerts that tell the other end why its certificate is refused.
const (
	alertBadCertificate   tls.AlertError = 42
	alertRevoked          tls.AlertError = 44
	alertExpired          tls.AlertError = 45
	alertUnknownAuthority tls.AlertError = 48
)

// distrust is the refusal of a certificate, at either end.
type distrust struct {
	cause error
	alert tls.AlertError
}

func (d *distrust) Error() string { return d.cause.Error() }

// Unwrap is where quic-go finds the alert to send.
func (d *distrust) Unwrap() []error { return []error{d.cause, d.alert} }

var errStranger error = &distrust{
	errors.New("the two ends do not share a cluster.key; copy that file from one host to the other, and run REFRESH SECURITY TYPE(SSL) there"),
	alertBadCertificate,
}

// IsDistrust reports whether a dial failed because one end would not take the other's certificate. So the other end is there.
func IsDistrust(err error) bool {
	failed, ok := errors.AsType[*quic.TransportError](err)
	return ok && failed.ErrorCode.IsCryptoError() || errors.As(err, new(*distrust))
}

// unverified says why a peer's certificate does not lead to an operator's authority.
func unverified(leaf *x509.Certificate, err error) error {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return &distrust{fmt.Errorf("the certificate of %q %s", invalid.Cert.Subject.CommonName, outOfDate(invalid.Cert)), alertExpired}
	}
	return &distrust{fmt.Errorf("the certificate of %q does not pass channel-ca.crt: %w", leaf.Subject.CommonName, err), alertUnknownAuthority}
}

// outOfDate says why a certificate is not valid now, or is blank.
func outOfDate(c *x509.Certificate) string {
	switch now := time.Now(); {
	case now.After(c.NotAfter):
		return "expired at " + c.NotAfter.UTC().Format(time.RFC3339) + "; renew it, and run REFRESH SECURITY TYPE(SSL) on its queue manager"
	case now.Before(c.NotBefore):
		return "is not valid until " + c.NotBefore.UTC().Format(time.RFC3339) + "; check the clocks"
	}
	return ""
}

// explainAlert says why the other end has refused this one's certificate, if that is the error.
func (t *Trust) explainAlert(err error) error {
	failed, ok := errors.AsType[*quic.TransportError](err)
	if !ok || !failed.Remote || !failed.ErrorCode.IsCryptoError() {
		return err
	}
	alert, own := tls.AlertError(failed.ErrorCode&0xff), t.inUse.Load().certificate.Leaf // which is nil under the cluster key
	var why string
	switch {
	case own != nil && outOfDate(own) != "":
		// The first release sends the same alert for every cause.
		why = "it " + outOfDate(own)
	case alert == alertRevoked:
		why = "it is on a revocation list there"
	case alert == alertExpired:
		why = "by the clock there, it or its authority's has expired or is not valid yet"
	case alert == alertUnknownAuthority || alert == alertBadCertificate:
		why = "it is not from an authority in channel-ca.crt there, or from a cluster.key in use there"
	default:
		return err
	}
	return &distrust{fmt.Errorf("the other end refuses the certificate of %q: %s", t.name, why), alert}
}
