package main

import (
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
"queues": [{"name": "Q", "vhost": "/", "durable": true, "auto_delete": false, "arguments": {"x-queue-type": "quorum"}}],
"parameters": [%[3]s]}`
	rabbitShovel = `{"component": "shovel", "vhost": "/", "name": "hop", "value": {
"src-protocol": "amqp091", "src-uri": "amqp://", "src-queue": "Q", "src-prefetch-count": 1000,
"dest-protocol": "amqp091", "dest-uri": "amqp://%s:%s@%s", "dest-queue": "Q", "ack-mode": "on-confirm", "reconnect-delay": 1}}`
)

// rabbitNode has one quorum queue, which syncs before it confirms.
type rabbitNode struct {
	*process
	queue amqpQueue
	env   []string
	dir   string
}

// startRabbit starts a node, which shovels its queue to another's if one is given.
func (b *bench) startRabbit(name string, shovelTo *rabbitNode) (*rabbitNode, error) {
	address, _ := freeAddress()
	_, distributionPort := freeAddress()
	_, mapperPort := freeAddress()
	n := &rabbitNode{queue: amqpQueue{address, "/queues/Q"}, dir: filepath.Join(b.dir, name)}
	shovel, plugins := "", "[]."
	if shovelTo != nil {
		shovel, plugins = fmt.Sprintf(rabbitShovel, user, password, shovelTo.queue.server), "[rabbitmq_shovel]."
	}
	in := func(file string) string { return filepath.Join(n.dir, file) }
	err := os.Mkdir(n.dir, 0o700)
	for file, text := range map[string]string{
		"rabbitmq.conf": fmt.Sprintf(rabbitSettings, address, in("definitions.json")), "advanced.config": rabbitAdvanced,
		"definitions.json": fmt.Sprintf(rabbitDefinitions, user, password, shovel), "plugins": plugins,
	} {
		err = errors.Join(err, os.WriteFile(in(file), []byte(text), 0o600))
	}
	if err != nil {
		return nil, err
	}
	n.env = []string{
		"HOME=" + n.dir, "ERL_EPMD_ADDRESS=" + loopback, "ERL_EPMD_PORT=" + mapperPort,
		"RABBITMQ_NODENAME=" + name + "@localhost", "RABBITMQ_DIST_PORT=" + distributionPort,
		"RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"), "RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + in("plugins"), "RABBITMQ_MNESIA_BASE=" + in("data"),
		"RABBITMQ_LOG_BASE=" + in("log"), "RABBITMQ_PID_FILE=" + in("pid"),
	}
	// Erlang would otherwise start its port mapper as a daemon that outlives us.
	if _, err := b.start(name+"-epmd", n.env, "epmd", "-address", loopback, "-port", mapperPort); err != nil {
		return nil, err
	}
	if err := n.run(b, name); err != nil {
		return nil, err
	}
	return n, b.await(n.process, func() error {
		if err := b.canPut(n.queue); err != nil {
			return err
		}
		pid, err := os.ReadFile(in("pid"))
		n.pid = number(pid)
		return err
	})
}

func (n *rabbitNode) run(b *bench, name string) (err error) {
	n.process, err = b.start(name, n.env, b.rabbit)
	return err
}
