//go:build !linux

package disk

import "errors"

var errNotLinux = errors.New("a disk whose power can be cut needs Linux")

// Disk cannot be made on this system.
type Disk struct{}

// New fails.
func New(string) (*Disk, error) { return nil, errNotLinux }

// Dir is empty.
func (*Disk) Dir() string { return "" }

// Cut fails.
func (*Disk) Cut(Loss, uint64) error { return errNotLinux }

// Close fails.
func (*Disk) Close() error { return errNotLinux }
