package auth

import (
	"net/netip"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

func TestARevokedCertificateIsRefusedAtEveryDoorWhateverOtherRulesSay(t *testing.T) {
	p := &Policy{rules: rulesOf([]mqsc.Object{
		{Values: map[mqsc.Attr]string{"CHLAUTH": "*", "TYPE": "SSLPEERMAP", "SSLPEER": "SERIALNUMBER=01:AB", "USERSRC": "NOACCESS"}},
		{Values: map[mqsc.Attr]string{"CHLAUTH": "*", "TYPE": "SSLPEERMAP", "SSLPEER": "CN=*", "USERSRC": "NOACCESS"}},
		{Values: map[mqsc.Attr]string{"CHLAUTH": "APP", "TYPE": "ADDRESSMAP", "ADDRESS": "127.0.0.1", "USERSRC": "CHANNEL"}},
	})}
	for _, channel := range []string{"APP", ""} {
		for serial, revoked := range map[string]bool{"01:AB": true, "01:AC": false} {
			certificate := &Certificate{Subject: Subject{"CN": {"alice"}, "SERIALNUMBER": {serial}}}
			_, err := p.Match(Caller{Channel: channel, Address: netip.MustParseAddr("127.0.0.1"), Certificate: certificate})
			if (err != nil) != revoked {
				t.Errorf("serial %s on channel %q gave %v", serial, channel, err)
			}
		}
	}
}
