// Package web is the HTTP front door: MQSC and messaging, in the shape of IBM MQ's REST API, and the console.
//
// Invariants: each request logs in afresh, so a revocation needs no help from
// here; a put is answered only once it is safe; a message leaves its queue only
// after its whole answer has been written; and whatever a client can make the
// server hold or wait for has a bound in this file.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/siding-mq/siding/mqsc"
	"github.com/siding-mq/siding/qmgr"
	"github.com/siding-mq/siding/qmgr/admin"
	"github.com/siding-mq/siding/qmgr/internal/budget"
	"github.com/siding-mq/siding/qmgr/internal/standby"
)

const (
	maxHeaderBytes = 32 << 10
	// maxMessageHeaderBytes bounds the headers that describe one message. A client
	// that gave up on a longer answer would lose the message, and some stop at 16 KiB.
	maxMessageHeaderBytes = 12 << 10
	maxLoginBytes         = 16 << 10
	maxCommandBytes       = 2 * mqsc.MaxCommandBytes // room for JSON's escapes
	maxWait               = 5 * time.Minute
	maxListed             = 10_000
	maxSessionsEach       = 256
	sessionLifetime       = 2 * time.Hour
	idleTimeout           = 2 * time.Minute
	// paceBytes is how much of a body must pass within limits.stall.
	paceBytes = 64 << 10
	// shutdownGrace is how long an ending server lets answers finish.
	shutdownGrace = 2 * time.Second
)

// limits are the bounds that tests lower.
type limits struct {
	// connections bounds those that are served. Up to refusing more are told
	// that the server is full, and the rest are just closed.
	connections, refusing int
	// bodyBytes bounds the bodies of all requests together, apart from messages.
	bodyBytes     int64
	header, stall time.Duration
	// scrapes bounds the requests for metrics, each of which holds every series in memory.
	scrapes int64
}

var standardLimits = limits{connections: 1024, refusing: 256, bodyBytes: 32 << 20, header: 10 * time.Second, stall: 30 * time.Second, scrapes: 4}

// Config says where and how to listen.
type Config struct {
	Address netip.AddrPort
	// Plaintext turns TLS off. Otherwise it is used if the queue manager has a certificate, and needed beyond loopback.
	Plaintext bool
}

// ErrNeedsTLS is wrapped by Listen's error for an address beyond loopback with neither a certificate nor a waiver.
var ErrNeedsTLS = errors.New("other hosts can reach it")

// Server answers HTTP requests for one queue manager.
type Server struct {
	log      *slog.Logger
	listener net.Listener
	url      string
	limits   limits

	connections, bodyBytes, scrapes atomic.Int64

	// only is the backend of a queue manager that is not replicated. Otherwise the fields after it are set.
	only         *backend
	standby      *standby.Instance
	standbyAdmin *admin.Admin
	mu           sync.Mutex
	tenure       *tenure // under mu; nil on a replica
}

// A backend is an open queue manager, with what the server keeps for as long as it is open.
type backend struct {
	manager    *qmgr.QueueManager
	admin      *admin.Admin
	sessions   sessions
	plans      plans
	queueMeter queueMeter
	surveyor   surveyor
}

// Listen opens the port. Clients wait until Serve is called.
func Listen(config Config, manager *qmgr.QueueManager, commands *admin.Admin, log *slog.Logger) (*Server, error) {
	s, err := listen(config, func() (*tls.Config, error) { return manager.ServerTLS("") }, log)
	if err == nil {
		s.only = &backend{manager: manager, admin: commands}
	}
	return s, err
}

func listen(config Config, serverTLS func() (*tls.Config, error), log *slog.Logger) (*Server, error) {
	var secure *tls.Config
	host := config.Address.Addr().Unmap()
	if !config.Plaintext {
		var err error
		if secure, err = serverTLS(); err != nil && !errors.Is(err, qmgr.ErrNoCertificate) {
			return nil, err
		}
		if secure == nil && !host.IsLoopback() {
			return nil, fmt.Errorf("HTTP on %s needs TLS, since %w", config.Address, ErrNeedsTLS)
		}
	}
	listener, err := net.Listen("tcp", config.Address.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("TCP port %d on %s is in use; end what holds it, or choose another for HTTP", config.Address.Port(), host)
	} else if err != nil {
		return nil, fmt.Errorf("cannot listen for HTTP: %w", err)
	}
	s := &Server{log: log, listener: listener, limits: standardLimits, url: "http://" + listener.Addr().String()}
	s.limits.connections, s.limits.refusing = budget.HTTP.Fit(s.limits.connections, s.limits.refusing)
	if secure != nil {
		s.listener, s.url = tls.NewListener(listener, secure), "https://"+listener.Addr().String()
	}
	return s, nil
}

// URL returns the scheme, address and port that the server listens on.
func (s *Server) URL() string { return s.url }

// Close gives up the port of a server that is not serving.
func (s *Server) Close() { _ = s.listener.Close() }

// Serve answers until ctx ends. It returns once every request has.
func (s *Server) Serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var open sync.WaitGroup
	server := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: s.limits.header,
		WriteTimeout:      s.limits.stall, // renewed for each paceBytes
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			open.Add(1)
			return context.WithValue(ctx, clientConnKey{}, s.admit(conn))
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				s.connections.Add(-1)
				open.Done()
			}
		},
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		<-ctx.Done()
		grace, stop := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
		defer stop()
		if server.Shutdown(grace) != nil {
			_ = server.Close()
		}
	}()
	s.log.Info("REST API listening", "url", s.url)
	err := server.Serve(s.listener)
	cancel()
	<-ended
	open.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) admit(conn net.Conn) clientConn {
	over := int(s.connections.Add(1)) - s.limits.connections
	if over > s.limits.refusing {
		_ = conn.Close()
	}
	return clientConn{conn: conn, overLimit: over > 0}
}
