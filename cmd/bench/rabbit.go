package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// rabbitAdvanced widens the flow control, so that it cannot be what holds 256 messages in flight back.
const (
	rabbitSettings = `listeners.tcp.1 = %s
distribution.listener.interface = 127.0.0.1
definitions.import_backend = local_filesystem
definitions.local.path = %s
log.console = true
log.console.level = warning
log.file = false
`
	rabbitAdvanced = `[{rabbit, [{max_link_credit, 1024}, {max_queue_credit, 1024}, {max_incoming_window, 2048}, {quorum_commands_soft_limit, 1024}]}].`

	rabbitDefinitions = `{
"vhosts": [{"name": "/"}],
"users": [{"name": %[1]q, "password": %[2]q, "tags": []}],
"permissions": [{"user": %[1]q, "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}],
"queues": [%[3]s],
"parameters": [%[4]s]}`
	rabbitQueue  = `{"name": "Q", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "quorum"}}`
	rabbitShovel = `{"component": "shovel", "vhost": "/", "name": "hop", "value": {
"src-protocol": "amqp091", "src-uri": "amqp://", "src-queue": "Q", "src-prefetch-count": 1000,
"dest-protocol": "amqp091", "dest-uri": "amqp://%s:%s@%s", "dest-queue": "Q", "ack-mode": "on-confirm", "reconnect-delay": 1}}`
)

// rabbitCookie lets the nodes of one run into each other, and nobody else.
var rabbitCookie = rand.Text()

// rabbitNode has one quorum queue, which syncs before it confirms.
type rabbitNode struct {
	*process
	b     *bench
	queue amqpQueue
	env   []string
	dir   string
	// distribution is where it listens for other nodes, which it finds through a port mapper of its own.
	distribution  string
	mapper        *process
	mapperAddress string
}

// rabbitSetup is what a node has beyond the usual settings and its user.
type rabbitSetup struct{ settings, queue, shovel string }

func erlangName(name string) string { return name + "@localhost" }

// startRabbit starts a node, which shovels its queue to another's if one is given.
func (b *bench) startRabbit(name string, shovelTo *rabbitNode) (*rabbitNode, error) {
	setup := rabbitSetup{queue: rabbitQueue}
	if shovelTo != nil {
		setup.shovel = fmt.Sprintf(rabbitShovel, user, password, shovelTo.queue.server)
	}
	n, err := b.newRabbit(name)
	if err != nil {
		return nil, err
	}
	return n, n.boot(setup)
}

// newRabbit gives a node its ports, and starts only its port mapper.
func (b *bench) newRabbit(name string) (_ *rabbitNode, err error) {
	address, _ := freeAddress()
	distribution, distributionPort := freeAddress()
	mapperAddress, mapperPort := freeAddress()
	n := &rabbitNode{b: b, queue: amqpQueue{address, "/queues/Q"}, dir: filepath.Join(b.dir, name), distribution: distribution, mapperAddress: mapperAddress}
	n.env = []string{
		"HOME=" + n.dir, "ERL_EPMD_ADDRESS=" + loopback, "ERL_EPMD_PORT=" + mapperPort,
		"RABBITMQ_NODENAME=" + erlangName(name), "RABBITMQ_DIST_PORT=" + distributionPort,
		"RABBITMQ_CONFIG_FILE=" + n.path("rabbitmq.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + n.path("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + n.path("plugins"), "RABBITMQ_MNESIA_BASE=" + n.path("data"),
		"RABBITMQ_LOG_BASE=" + n.path("log"), "RABBITMQ_PID_FILE=" + n.path("pid"),
	}
	// Erlang would otherwise start its port mapper as a daemon that outlives us.
	n.mapper, err = b.start(name+"-epmd", n.env, "epmd", "-address", loopback, "-port", mapperPort)
	return n, err
}

func (n *rabbitNode) path(file string) string { return filepath.Join(n.dir, file) }

// boot starts it for the first time, and waits until it takes clients.
func (n *rabbitNode) boot(setup rabbitSetup) error {
	plugins := "[]."
	if setup.shovel != "" {
		plugins = "[rabbitmq_shovel]."
	}
	err := os.Mkdir(n.dir, 0o700)
	for file, text := range map[string]string{
		"rabbitmq.conf": fmt.Sprintf(rabbitSettings, n.queue.server, n.path("definitions.json")) + setup.settings, "advanced.config": rabbitAdvanced,
		"definitions.json": fmt.Sprintf(rabbitDefinitions, user, password, setup.queue, setup.shovel), "plugins": plugins, ".erlang.cookie": rabbitCookie,
	} {
		err = errors.Join(err, os.WriteFile(n.path(file), []byte(text), 0o600))
	}
	if err = errors.Join(err, n.restart()); err != nil {
		return err
	}
	return n.b.await(n.process, func() error {
		c := new(amqpClient)
		defer c.close()
		_, err := c.dial(n.b.ctx, n.queue.server)
		if err == nil && setup.queue != "" {
			err = n.b.canPut(n.queue)
		}
		if err != nil {
			return err
		}
		pid, err := os.ReadFile(n.path("pid"))
		n.pid = number(pid)
		return err
	})
}

func (n *rabbitNode) restart() (err error) {
	n.process, err = n.b.start(filepath.Base(n.dir), n.env, n.b.rabbit)
	return err
}
