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

	"github.com/siding-mq/siding/channel"
	"github.com/siding-mq/siding/cmd/chaos/internal/proxy"
	"github.com/siding-mq/siding/qmgr/simulation/stores"
)

// introduce gives a group's instances their homes, the cluster key, and the flags by which they meet through the proxy.
// Each listens on a loopback address of its own and so calls from it, which tells the proxy who is calling.
func (m *member) introduce(network *proxy.Proxy) error {
	keyFile := filepath.Join(m.instances[0].scratch, "cluster.key")
	if _, err := channel.LoadTrust(keyFile, m.name); err != nil {
		return err
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return err
	}
	callers := map[netip.Addr]string{}
	for _, i := range m.instances {
		callers[i.ownAddress().Addr()] = i.String()
	}
	var list []string
	for _, i := range m.instances {
		front, err := network.FrontStreams(i.String(), i.ownAddress().String(), callers)
		if err = errors.Join(err, os.MkdirAll(i.home, 0o700), os.WriteFile(filepath.Join(i.home, "cluster.key"), key, 0o600)); err != nil {
			return err
		}
		list = append(list, i.letter+"="+front)
	}
	for _, i := range m.instances {
		i.flags = []string{"--instance", i.letter, "--instances", strings.Join(list, ","), "--instance-bind", i.ownAddress().String()}
	}
	return nil
}

func (i *instance) ownAddress() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 1, i.letter[0]}), uint16(i.port))
}

func (m *member) allBut(one *instance) []*instance {
	return slices.DeleteFunc(slices.Clone(m.instances), func(i *instance) bool { return i == one })
}

// checkInSync asks every instance but one, which may be nil, whether it is in sync.
func (m *member) checkInSync(ctx context.Context, but *instance) error {
	for _, i := range m.allBut(but) {
		if err := i.checkInSync(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (i *instance) checkInSync(ctx context.Context) error {
	records, err := i.runThrough(ctx, i.folder.DialInstance, "DISPLAY QMSTATUS TYPE(NATIVEHA)")
	for _, r := range records {
		if r["LOCAL"] == "YES" && r["INSYNC"] != "YES" {
			return fmt.Errorf("%v is not in sync, with HASTATUS(%s) EXPLAIN(%s)", i, r["HASTATUS"], r["EXPLAIN"])
		}
	}
	return err
}

// compareStores reads the stores of a group that has been killed, and checks that those whose logs end at the same entry
// hold the same. It returns the instance with the latest log, which has all that was confirmed.
func (m *member) compareStores(t *tally) (latest *instance, err error) {
	var read []*stores.Copy
	var best *stores.Copy
	for _, i := range m.allBut(m.suspect) {
		c, err := stores.Read(i.folder.Dir())
		if errors.Is(err, stores.ErrNone) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("the store of %v: %w", i, err)
		}
		if n := slices.IndexFunc(read, func(other *stores.Copy) bool { return other.End == c.End }); n >= 0 {
			if difference := c.Difference(read[n]); difference != "" {
				return nil, fmt.Errorf("%v and another instance differ at entry %d, in %s", i, c.End.Index, difference)
			}
			t.add(equalStores)
		}
		if read = append(read, c); best == nil || c.End.IsAfter(best.End) {
			latest, best = i, c
		}
	}
	if latest == nil {
		return nil, fmt.Errorf("no instance of %s has a store", m.name)
	}
	return latest, nil
}

// recoverFromOne does as the manual says for a group that has lost its majority, and leaves all stopped. It returns
// the one that has a store. That had the latest log, so the audit excuses no loss.
func (m *member) recoverFromOne(t *tally, flags ...string) (survivor *instance, err error) {
	killAll(m.instances)
	if survivor, err = m.compareStores(t); err != nil {
		return nil, err
	}
	for _, i := range m.allBut(survivor) {
		if err := m.wipe(i); err != nil {
			return nil, err
		}
	}
	return survivor, survivor.siding(append([]string{"instance", "recover", m.name, "--force"}, flags...)...)
}
