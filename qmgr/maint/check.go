package maint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/siding-mq/siding/qmgr/internal/store"
	"github.com/siding-mq/siding/qmgr/internal/store/local"
	"github.com/siding-mq/siding/xmitq"
)

// Findings sums up a check.
type Findings struct {
	// Tally counts what is whole.
	Tally
	Problems int
}

// StoreIsDamaged reports whether an error of a queue manager is one that Check would look into.
func StoreIsDamaged(err error) bool { return errors.Is(err, store.ErrDamaged) }

// Check reads every file, record and message of a queue manager that is not open,
// and reports each problem in a line. The caller holds its folder's lock.
func Check(from Folder, report func(line string), progress Progress) (Findings, error) {
	c, err := newChecker(from, report, progress)
	if err != nil {
		return Findings{}, err
	}
	defer c.snapshot.Close()
	err = c.walk(nowhere{})
	return c.Findings, err
}

// checker is the store.Visitor that passes on what is whole, and reports the rest.
type checker struct {
	Findings
	folder    Folder
	snapshot  *store.Snapshot
	extent    store.Extent
	report    func(string)
	progress  Progress
	inventory *inventory
	next      store.Visitor
	// strays counts, by place, the messages whose queue, lane or route has no record.
	strays map[uint64]int
}

func newChecker(from Folder, report func(string), progress Progress) (c *checker, err error) {
	if _, err := os.Stat(from.storeDir()); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("it has no store: %w", err)
	}
	c = &checker{folder: from, report: report, progress: progress, inventory: newInventory(), strays: map[uint64]int{}}
	if c.snapshot, err = local.Examine(from.storeDir(), func(damage error) { c.problem("Damaged: %s", plain(damage)) }); err != nil {
		return nil, err
	}
	c.extent, err = c.snapshot.Extent()
	return c, err
}

// plain drops the words that every line of a report would repeat.
func plain(damage error) string {
	return strings.ReplaceAll(damage.Error(), store.ErrDamaged.Error()+": ", "")
}

func (c *checker) problem(format string, args ...any) {
	c.Problems++
	c.report(fmt.Sprintf(format, args...))
}

func (c *checker) walk(next store.Visitor) error {
	c.next = next
	if err := c.advance(); err != nil {
		return err
	}
	if err := c.snapshot.Walk(c, c.lost); err != nil {
		return err
	}
	switch name := c.inventory.manager; {
	case name == "":
		c.problem("Lost: the queue manager's identity")
	case name != c.folder.Name:
		return fmt.Errorf("its folder holds queue manager %s, and a queue manager cannot be renamed", name)
	}
	for _, name := range c.inventory.undefinedQueues() {
		c.problem("Lost: the definition of queue %s", name)
	}
	for _, place := range sortedKeys(c.strays) {
		c.problem("Lost: where %d messages of %s belong", c.strays[place], c.inventory.describe(place))
	}
	return nil
}

func (c *checker) advance() error {
	return c.progress(c.Tally, Tally{c.extent.Messages, c.extent.Bytes})
}

func (c *checker) lost(loss store.Loss) error {
	if !errors.Is(loss.Cause, store.ErrDamaged) {
		return loss.Cause
	}
	if loss.Place != 0 {
		loss.What += " of " + c.inventory.describe(loss.Place)
	}
	c.problem("Lost: %s: %s", loss.What, plain(loss.Cause))
	return c.advance()
}

func (c *checker) Record(name string, value []byte) error {
	if err := c.inventory.addRecord(name, value); err != nil {
		c.problem("Lost: record %q: %v", name, err)
		return nil
	}
	return c.next.Record(name, value)
}

func (c *checker) Progress(lane uint64, p xmitq.Progress) error { return c.next.Progress(lane, p) }

func (c *checker) Message(m store.Message, body, note []byte) error {
	if !c.inventory.hasPlaceFor(m) {
		c.strays[m.Place]++
	}
	if err := c.next.Message(m, body, note); err != nil {
		return err
	}
	c.add(body)
	return c.advance()
}
