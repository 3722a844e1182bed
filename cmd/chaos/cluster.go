//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
)

const (
	clusterName = "CHAOS"
	// quickRetries lets a round settle in seconds.
	quickRetries  = " SHORTTMR(1) SHORTRTY(999999999)"
	greatestDepth = " MAXDEPTH(999999999)"
)

// A cluster is members whose channels all pass through a proxy. The first two are its repositories.
type cluster struct {
	members []*member
	proxy   *proxy.Proxy
	// addresses has the CONNAME of each member, which lists ports of the proxy.
	addresses map[string]string
}

// add gives the cluster a member with so many instances, none of which is started.
func (c *cluster) add(name string, instances int, scratch string, program []string, died func(error)) error {
	m := &member{name: name}
	c.members = append(c.members, m)
	letters := []string{""}
	if instances > 1 {
		letters = strings.Split("abcde"[:instances], "")
	}
	var addresses []string
	for _, letter := range letters {
		i, err := newInstance(name, letter, scratch, program, died)
		if err != nil {
			return err
		}
		m.instances = append(m.instances, i)
		port, err := c.proxy.Front(name, i.port)
		if err != nil {
			return err
		}
		addresses = append(addresses, fmt.Sprintf("127.0.0.1(%d)", port))
	}
	c.addresses[name] = "CONNAME('" + strings.Join(addresses, ",") + "')"
	if m.isReplicated() {
		return m.introduce(c.proxy)
	}
	return nil
}

func (c *cluster) instances() (all []*instance) {
	for _, m := range c.members {
		all = append(all, m.instances...)
	}
	return all
}

func (c *cluster) replicated() []*member {
	return slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return !m.isReplicated() })
}

func newCluster(seed uint64) *cluster {
	c := &cluster{addresses: map[string]string{}}
	c.proxy = proxy.New(seed, c.ownerOfPort)
	return c
}

func (c *cluster) close() {
	for _, i := range c.instances() {
		i.kill()
		_ = i.portGuard.Close()
	}
	c.proxy.Close()
}

func (c *cluster) member(name string) *member {
	return c.members[slices.IndexFunc(c.members, func(m *member) bool { return m.name == name })]
}

// ownerOfPort names the member that has a UDP port open. Senders dial from a port that
// the kernel picks, and the datagrams are encrypted, so only the kernel can tell.
func (c *cluster) ownerOfPort(address netip.AddrPort) string {
	table, _ := os.ReadFile("/proc/net/udp") // without it no channel runs, and the cluster does not form
	for line := range strings.Lines(string(table)) {
		const local, inode = 1, 9
		columns := strings.Fields(line)
		if len(columns) <= inode || !strings.HasSuffix(columns[local], fmt.Sprintf(":%04X", address.Port())) {
			continue
		}
		for _, i := range c.instances() {
			if p := i.process.Load(); p != nil && hasOpen(p.Pid, "socket:["+columns[inode]+"]") {
				return i.name
			}
		}
	}
	return ""
}

func hasOpen(pid int, file string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is sound
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		target, _ := os.Readlink(descriptor) // it may have been closed
		return target == file
	})
}

// defineChannel returns the command that defines a cluster channel to a member.
func (c *cluster) defineChannel(kind string, to *member, suffix string) string {
	return fmt.Sprintf("DEFINE CHANNEL(TO.%s%s) CHLTYPE(%s) CLUSTER(%s) %s", to.name, suffix, kind, clusterName, c.addresses[to.name]) + quickRetries + longMessages
}

// form starts and joins the members, and waits until each knows every other's
// queues. Script returns a member's own commands.
func (c *cluster) form(ctx context.Context, script func(*member) []string) error {
	instances := 0
	for i, m := range c.members {
		commands := []string{c.defineChannel("CLUSRCVR", m, ""), c.defineChannel("CLUSSDR", c.members[1-i%2], "")}
		if i < 2 {
			commands = append(commands, "ALTER QMGR REPOS("+clusterName+")")
		}
		commands = append(commands, script(m)...)
		if err := startAll(ctx, m.instances); err != nil {
			return err
		}
		own, err := m.run(ctx, append(commands, "DISPLAY QUEUE(*) CLUSTER")...)
		if err != nil {
			return err
		}
		instances += len(slices.DeleteFunc(own, func(r record) bool { return r["CLUSTER"] != clusterName }))
		// A SUB is advertised as a queue is.
		instances += strings.Count(strings.Join(commands, "\n"), "DEFINE SUB(")
	}
	return eventually(ctx, func() error {
		for _, m := range c.members {
			if known, err := m.run(ctx, "DISPLAY QCLUSTER(*)"); len(known) != instances {
				return errors.Join(fmt.Errorf("the cluster did not form: %s knows %d of %d queues", m.name, len(known), instances), err)
			}
		}
		return nil
	})
}

// unsettled lists what a settled cluster would not have: a message, a channel
// in trouble, an instance that is not in sync, or members that disagree about the cluster.
func (c *cluster) unsettled(ctx context.Context) (complaints []string, err error) {
	var firstView []string
	for _, m := range c.members {
		note := func(format string, args ...any) {
			complaints = append(complaints, m.name+": "+fmt.Sprintf(format, args...))
		}
		records, err := m.run(ctx, "DISPLAY QSTATUS(*) CURDEPTH UNCOM", "DISPLAY CHSTATUS(*) CURMSGS", "DISPLAY QCLUSTER(*) CLUSQMGR PUT CLWLRANK", "DISPLAY CLUSQMGR(*) SUSPEND")
		if err != nil {
			return nil, err
		}
		if m.isReplicated() {
			if err := m.checkInSync(ctx, nil); err != nil {
				note("%v", err)
			}
		}
		var view []string
		for _, r := range records {
			switch status := r["STATUS"]; {
			case r["CLUSQMGR"] != "":
				view = append(view, r["QUEUE"]+"@"+r["CLUSQMGR"]+" "+r["PUT"]+r["CLWLRANK"]+r["SUSPEND"])
			case r["QUEUE"] == standingQueue && r.number("CURDEPTH") == standingDepth:
			case r["QUEUE"] == standingQueue, r.number("CURDEPTH")+r.number("UNCOM") > 0:
				note("queue %s has CURDEPTH(%s) UNCOM(%s)", r["QUEUE"], r["CURDEPTH"], r["UNCOM"])
			case status != "" && status != "RUNNING" && status != "INACTIVE", r.number("CURMSGS")+r.number("UNRESOLV") > 0:
				note("channel %s is %s with CURMSGS(%s) LASTERR(%s)", r["CHANNEL"], status, r["CURMSGS"], r["LASTERR"])
			}
		}
		slices.Sort(view)
		if firstView == nil {
			firstView = view
		} else if !slices.Equal(view, firstView) {
			note("knows the cluster as %q, and %s as %q", view, c.members[0].name, firstView)
		}
	}
	return complaints, nil
}
