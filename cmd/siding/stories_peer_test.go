package main

import (
	"errors"
	"net"
	"path/filepath"

	"github.com/siding-mq/siding/channel"
)

// heckler is a peer that holds the cluster's key, and refuses every channel in hostile words.
type heckler struct{}

func (heckler) Admit(channel.Hello, *channel.Link) (channel.ReceiverSession, string, error) {
	return nil, "", errors.New(hostile)
}

func (s *story) heckle(args []string) {
	name := args[0]
	s.port(args)
	trust, err := channel.LoadTrust(filepath.Join(s.Getenv("SIDING_HOME"), "cluster.key"), name)
	s.Check(err)
	network := channel.NewNetwork(channel.Identity{Name: name, QMID: name}, trust, patience)
	s.tb.Cleanup(func() { _ = network.Close() })
	_, err = network.Listen(&net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: s.number(s.Getenv(name + "_PORT"))}, heckler{})
	s.Check(err)
}
