package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// A node advertises an address at which nothing listens, so that the others use only the routes that they are given.
const natsCluster = "cluster { name: bench, listen: %q, advertise: %q, routes: [%s] }\n"

var natsNames = []string{"nats0", "nats1", "nats2"}

func (b *bench) startNATSTrio(w *wires) (*trio, error) {
	t := &trio{name: "JetStream, not synced", wires: w}
	var listeners [trioSize]string
	for i := range listeners {
		listeners[i], _ = freeAddress()
	}
	var n *natsNode
	for from, name := range natsNames {
		var routes []string
		for to, listener := range listeners {
			if to == from {
				continue
			}
			address, err := b.route(w, only(from), to, listener)
			if err != nil {
				return nil, err
			}
			routes = append(routes, fmt.Sprintf("%q", "nats-route://"+address))
		}
		unused, _ := freeAddress()
		var err error
		if n, err = b.newNATS(name, "", fmt.Sprintf(natsCluster, listeners[from], unused, strings.Join(routes, ", "))); err != nil {
			return nil, err
		}
		t.nodes = append(t.nodes, n)
	}
	return t, n.createQueue(trioSize)
}

func (n *natsNode) server() *process { return n.process }

func (n *natsNode) leader() (leader int, err error) {
	err = n.manage(func(ctx context.Context, js jetstream.JetStream) error {
		stream, err := js.Stream(ctx, natsSubject)
		if err != nil {
			return err
		}
		cluster := stream.CachedInfo().Cluster
		leader = slices.Index(natsNames, cluster.Leader)
		if leader < 0 || len(cluster.Replicas) != trioSize-1 || slices.ContainsFunc(cluster.Replicas, func(p *jetstream.PeerInfo) bool { return !p.Current }) {
			return errors.New("the stream lacks a leader or a current copy")
		}
		return nil
	})
	return leader, err
}
