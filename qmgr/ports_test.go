package qmgr

import (
	"net"
	"testing"

	"github.com/siding-mq/siding/mqsc"
)

// No socket is opened: the addresses are only judged.
func TestBeyondLoopbackAPortNeedsTLSOrAWaiver(t *testing.T) {
	for _, c := range []struct {
		address string
		values  map[mqsc.Attr]string
		allowed bool
	}{
		{"127.0.0.1", nil, true},
		{"::1", nil, true},
		{"0.0.0.0", nil, false},
		{"::", nil, false},
		{"192.0.2.1", nil, false},
		{"192.0.2.1", map[mqsc.Attr]string{"SSLCIPH": "ANY"}, true},
		{"192.0.2.1", map[mqsc.Attr]string{"PLAINTXT": "YES"}, true},
	} {
		err := checkPrivacy(mqsc.Object{Kind: mqsc.KindAMQP, Values: c.values}, &net.TCPAddr{IP: net.ParseIP(c.address)})
		if (err == nil) != c.allowed {
			t.Errorf("%s with %v: %v", c.address, c.values, err)
		}
	}
}
