package daemon

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/siding-mq/siding/qmgr/web"
)

// listenHTTP opens the REST API's port. It returns nil if there is to be none.
func (r *running) listenHTTP(listen func(web.Config) (*web.Server, error)) (*web.Server, error) {
	if r.opts.HTTP == 0 || r.opts.Isolated {
		return nil, nil
	}
	host, err := netip.ParseAddr(r.opts.bind())
	if err != nil {
		return nil, err
	}
	server, err := listen(web.Config{Address: netip.AddrPortFrom(host, uint16(r.opts.HTTP)), Plaintext: r.opts.HTTPPlaintext})
	if errors.Is(err, web.ErrNeedsTLS) {
		return nil, fmt.Errorf("%w; put server.crt and server.key in %s, or go without by --http-plaintext", err, r.tlsDir())
	}
	return server, err
}

func closeHTTP(server *web.Server) {
	if server != nil {
		server.Close()
	}
}
