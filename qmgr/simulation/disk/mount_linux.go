package disk

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// mountOptions keep ext4 from making safe what a program has not synced: by a timer, or because a file replaces
// another. Without barriers a sync does not wait for the real disk, and all that reaches the image survives a cut anyway.
var mountOptions = []string{"commit=600", "noauto_da_alloc", "nobarrier", "noinit_itable"}

// mount mounts an image nowhere. It returns a descriptor of the root, and the loop device, which is freed with the mount.
func mount(image string) (root int, device string, err error) {
	loop, err := attach(image)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = loop.Close() }()
	config, err := unix.Fsopen("ext4", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, "", fmt.Errorf("mount %s: %w", image, err)
	}
	defer func() { _ = unix.Close(config) }()
	err = unix.FsconfigSetString(config, "source", loop.Name())
	for _, option := range mountOptions {
		if name, value, hasValue := strings.Cut(option, "="); hasValue {
			err = errors.Join(err, unix.FsconfigSetString(config, name, value))
		} else {
			err = errors.Join(err, unix.FsconfigSetFlag(config, name))
		}
	}
	if err = errors.Join(err, unix.FsconfigCreate(config)); err == nil {
		root, err = unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	}
	if err != nil {
		return 0, "", fmt.Errorf("mount %s: %w", image, err)
	}
	return root, loop.Name(), nil
}

// attach opens a free loop device and puts an image behind it, until the device is last closed.
func attach(image string) (*os.File, error) {
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer func() { _ = control.Close() }()
	file, err := os.OpenFile(image, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	config := unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	for {
		number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
		if err != nil {
			return nil, fmt.Errorf("find a free loop device: %w", err)
		}
		loop, err := os.OpenFile(fmt.Sprint("/dev/loop", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = unix.IoctlLoopConfigure(int(loop.Fd()), &config); err == nil {
			return loop, nil
		}
		_ = loop.Close()
		if tookItFirst := errors.Is(err, unix.EBUSY); !tookItFirst {
			return nil, fmt.Errorf("attach %s to %s: %w", image, loop.Name(), err)
		}
	}
}

// awaitRelease waits until a loop device has let go of an image. A child that is being started holds its parent's descriptors for a moment.
func awaitRelease(device, image string) error {
	for deadline := time.Now().Add(30 * time.Second); backingFile(device) == image; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s is still mounted from %s, since a process has a file open there", image, device)
		}
	}
	return nil
}

// backingFile is the image behind a loop device, or "" if that is free.
func backingFile(device string) string {
	name, _ := os.ReadFile("/sys/block/" + strings.TrimPrefix(device, "/dev/") + "/loop/backing_file")
	return strings.TrimSuffix(string(name), "\n")
}
