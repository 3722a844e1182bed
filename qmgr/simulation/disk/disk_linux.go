package disk

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// imageBytes is the disk's size. The image is sparse.
const imageBytes = 2 << 30

// Disk is a mounted file system. It is for one goroutine.
type Disk struct {
	image string
	// root is the only hold on the mount. It keeps its number from one mount to the next.
	root   int
	device string
}

// New makes an empty disk in a new file.
func New(image string) (_ *Disk, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("a disk whose power can be cut needs root, loop devices and mkfs.ext4: %w", err)
		}
	}()
	if err := errors.Join(os.WriteFile(image, nil, 0o600), os.Truncate(image, imageBytes)); err != nil {
		return nil, err
	}
	mkfs := exec.Command("mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1", image)
	if out, err := mkfs.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w %s", err, out)
	}
	// This is the name by which the kernel will know it.
	if image, err = filepath.Abs(image); err == nil {
		image, err = filepath.EvalSymlinks(image)
	}
	if err != nil {
		return nil, err
	}
	d := &Disk{image: image}
	if d.root, d.device, err = mount(image); err != nil {
		return nil, err
	}
	return d, nil
}

// Dir is the file system's root. Other processes can use it too.
func (d *Disk) Dir() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), d.root) }

// Cut cuts the power and brings it back. The processes that used the disk must have ended, as by SIGKILL.
// The seed decides what LoseSomeData keeps.
func (d *Disk) Cut(loss Loss, seed uint64) (err error) {
	var spared pages
	if loss == LoseSomeData {
		if spared, err = samplePages(d.Dir(), rand.New(rand.NewPCG(seed, 0))); err != nil {
			return err
		}
	}
	if err := d.shutDown(loss != LoseAll); err != nil {
		return fmt.Errorf("shut down %s: %w", d.image, err)
	}
	if err := d.replaceRoot(unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)); err != nil {
		return err
	}
	if err := awaitRelease(d.device, d.image); err != nil {
		return err
	}
	root, device, err := mount(d.image)
	d.device = device
	if err := d.replaceRoot(root, err); err != nil {
		return err
	}
	return spared.restore()
}

// replaceRoot takes the results of a call that opens a descriptor, and gives that descriptor the root's number.
func (d *Disk) replaceRoot(fd int, err error) error {
	if err != nil {
		return err
	}
	return errors.Join(unix.Dup3(fd, d.root, unix.O_CLOEXEC), unix.Close(fd))
}

// shutDown has ext4 write nothing more, after it has written its journal or not.
func (d *Disk) shutDown(writeJournal bool) error {
	// These are EXT4_IOC_SHUTDOWN, EXT4_GOING_FLAGS_LOGFLUSH and EXT4_GOING_FLAGS_NOLOGFLUSH.
	const request, withJournal, withoutJournal = 0x8004587D, 1, 2
	fd, err := unix.Openat(d.root, ".", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	flag := withoutJournal
	if writeJournal {
		flag = withJournal
	}
	return errors.Join(unix.IoctlSetPointerInt(fd, request, flag), unix.Close(fd))
}

// Close unmounts the disk, which nobody may be using, and leaves its image.
func (d *Disk) Close() error { return errors.Join(unix.Close(d.root), awaitRelease(d.device, d.image)) }
