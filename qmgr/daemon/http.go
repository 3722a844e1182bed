package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"

	"github.com/siding-mq/siding/qmgr/web"
)

// listenHTTP opens the REST API's port, if there is to be one.
func (p *process) listenHTTP(opts Options, dir string) error {
	if opts.HTTP == 0 || opts.Isolated {
		return nil
	}
	host, err := netip.ParseAddr(cmp.Or(opts.Bind, "127.0.0.1"))
	if err != nil {
		return err
	}
	config := web.Config{Address: netip.AddrPortFrom(host, uint16(opts.HTTP)), Plaintext: opts.HTTPPlaintext}
	p.web, err = web.Listen(config, p.manager, p.admin, p.log)
	if errors.Is(err, web.ErrNeedsTLS) {
		return fmt.Errorf("%w; put server.crt and server.key in %s, or go without by --http-plaintext", err, filepath.Join(dir, "tls"))
	}
	return err
}

func (p *process) closeHTTP() {
	if p.web != nil {
		p.web.Close()
	}
}
