package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// The lock is a POSIX record lock, because the kernel drops it when its holder
// dies, and tells others who holds it without their taking it: a look at the
// status can never make a start fail, and there is no stale process id. The
// price is that it belongs to the process, which loses it by closing any
// descriptor of the file. So a process that runs a queue manager must not call
// Status, Stop or Delete on the same folder.
//
// The file is one byte long from the end of start-up until a clean end.
const (
	ownerByte   = 0 // locked by whoever may change the folder
	servingByte = 1 // locked too once start-up is complete, and on an instance only while it is active
	standbyByte = 2 // locked by an instance once it has started
)

// Status says whether a queue manager runs, in the words of dspmq.
type Status string

// The states of a queue manager.
const (
	Starting Status = "Starting"
	Running  Status = "Running"
	// Replica is an instance of a replicated queue manager that runs and is not active.
	Replica           Status = "Replica"
	EndedNormally     Status = "Ended normally"
	EndedUnexpectedly Status = "Ended unexpectedly"
)

type busyError struct{ name string }

func (e *busyError) Error() string {
	return fmt.Sprintf("queue manager %s is already running; end it with: siding stop %[1]s", e.name)
}

type lock struct{ file *os.File }

func (f Folder) openLock() (*lock, error) {
	file, err := os.OpenFile(f.path(lockFile), os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.notFound()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open queue manager %s: %w", f.name, err)
	}
	return &lock{file}, nil
}

// lock makes this process the folder's owner.
func (f Folder) lock() (*lock, error) {
	l, err := f.openLock()
	if err != nil {
		return nil, err
	}
	err = l.take(ownerByte)
	switch {
	case errors.Is(err, syscall.EAGAIN), errors.Is(err, syscall.EACCES):
		err = &busyError{f.name}
	case err != nil:
		err = fmt.Errorf("cannot lock queue manager %s: %w", f.name, err)
	case !l.isAt(f.path(lockFile)):
		err = f.notFound() // deleted between the open and the lock
	default:
		return l, nil
	}
	l.release()
	return nil, err
}

func (l *lock) take(offset int64) error { return l.set(offset, syscall.F_WRLCK) }

func (l *lock) set(offset int64, kind int16) error {
	return syscall.FcntlFlock(l.file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: kind, Start: offset, Len: 1})
}

// holder reports whether another process has locked a byte. The id is not
// positive if that process is on another host or in another PID namespace.
func (l *lock) holder(offset int64) (pid int, locked bool, err error) {
	probe := syscall.Flock_t{Type: syscall.F_WRLCK, Start: offset, Len: 1}
	if err := syscall.FcntlFlock(l.file.Fd(), syscall.F_GETLK, &probe); err != nil {
		return 0, false, fmt.Errorf("cannot test the lock %q: %w", l.file.Name(), err)
	}
	return int(probe.Pid), probe.Type != syscall.F_UNLCK, nil
}

func (l *lock) isAt(path string) bool {
	opened, errOpened := l.file.Stat()
	named, errNamed := os.Stat(path)
	return errOpened == nil && errNamed == nil && os.SameFile(opened, named)
}

func (l *lock) markServing() error { return errors.Join(l.file.Truncate(1), l.take(servingByte)) }

func (l *lock) markStandingBy() error { return errors.Join(l.file.Truncate(1), l.take(standbyByte)) }

func (l *lock) markNotServing() error { return l.set(servingByte, syscall.F_UNLCK) }

func (l *lock) markEnded() error { return l.file.Truncate(0) }

func (l *lock) release() { _ = l.file.Close() }

// Status reports the queue manager's state without disturbing it.
func (f Folder) Status() (Status, error) {
	l, err := f.openLock()
	if err != nil {
		return "", err
	}
	defer l.release()
	if _, locked, err := l.holder(servingByte); err != nil || locked {
		return Running, err
	}
	if _, locked, err := l.holder(standbyByte); err != nil || locked {
		return Replica, err
	}
	if _, locked, err := l.holder(ownerByte); err != nil || locked {
		return Starting, err
	}
	info, err := l.file.Stat()
	if err != nil || info.Size() > 0 {
		return EndedUnexpectedly, err
	}
	return EndedNormally, nil
}

// Stop asks the queue manager to end, and waits until it has.
func (f Folder) Stop(ctx context.Context) error {
	l, err := f.openLock()
	if err != nil {
		return err
	}
	defer l.release()
	pid, locked, err := l.holder(ownerByte)
	switch {
	case err != nil:
		return err
	case !locked:
		return fmt.Errorf("queue manager %s %w", f.name, ErrNotRunning)
	case pid <= 0:
		return fmt.Errorf("queue manager %s runs in another container or on another host; stop it there", f.name)
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot stop queue manager %s (process %d): %w", f.name, pid, err)
	}

	// Waiting for the lock itself would take it, and could refuse a restart.
	tick := time.NewTicker(5 * time.Millisecond)
	defer tick.Stop()
	for {
		if now, locked, err := l.holder(ownerByte); err != nil || !locked || now != pid {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("queue manager %s (process %d) was told to end but has not yet: %w", f.name, pid, ctx.Err())
		case <-tick.C:
		}
	}
}
