package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/siding-mq/siding/qmgr/maint"
)

const (
	// Whoever connects to backupSocket is sent a backup.
	backupSocket = "backup.sock"
	maxBackups   = 4
	// A backup keeps deleted messages on disk, so one that is not being read is given up.
	backupWriteTimeout = 5 * time.Minute
)

func (f Folder) maintFolder() maint.Folder {
	return maint.Folder{Name: f.name, Dir: f.Dir(), KeyFile: f.keyFile()}
}

// serveBackups returns once ctx has ended, and with it every backup.
func (p *process) serveBackups(ctx context.Context, f Folder, listener net.Listener) {
	var backups sync.WaitGroup
	defer backups.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	slots := make(chan struct{}, maxBackups)
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil && err != nil {
			return
		} else if err != nil {
			// Descriptors come back as other clients leave.
			p.log.Warn("cannot accept a request for a backup", "error", err)
			time.Sleep(time.Second)
			continue
		}
		select {
		case slots <- struct{}{}:
			backups.Go(func() {
				defer func() { <-slots }()
				p.sendBackup(ctx, f, conn)
			})
		default:
			maint.Decline(deadlineWriter{conn}, fmt.Errorf("%d backups or checks are under way, which is the limit; wait for one to end", maxBackups))
			_ = conn.Close()
		}
	}
}

func (p *process) sendBackup(ctx context.Context, f Folder, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	began := time.Now()
	if err := maint.Backup(deadlineWriter{conn}, f.maintFolder(), p.manager); err != nil {
		p.log.Warn("a backup or check was not finished", "error", err)
		return
	}
	p.log.Info("store read for a backup or check", "took", time.Since(began).Round(time.Millisecond))
}

// deadlineWriter fails a write that the other end does not take.
type deadlineWriter struct{ net.Conn }

func (c deadlineWriter) Write(data []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(backupWriteTimeout)) // if the connection has gone, the write says so
	return c.Conn.Write(data)
}

// Backup writes a backup of the queue manager, running or not, and verifies it as it passes.
func (f Folder) Backup(out io.Writer, progress maint.Progress) (maint.Summary, error) {
	summary, err := f.backupFromRunning(out, progress)
	if !errors.Is(err, ErrNotRunning) {
		return summary, err
	}
	lock, err := f.lockUnreachable()
	if err != nil {
		return summary, err
	}
	defer lock.release()
	in, pipe := io.Pipe()
	var writer sync.WaitGroup
	defer writer.Wait()
	defer func() { _ = in.Close() }()
	writer.Go(func() { pipe.CloseWithError(maint.BackupStopped(pipe, f.maintFolder())) })
	return maint.Verify(io.TeeReader(in, out), f.name, progress)
}

func (f Folder) backupFromRunning(out io.Writer, progress maint.Progress) (maint.Summary, error) {
	conn, err := f.dial(backupSocket)
	if err != nil {
		return maint.Summary{}, err
	}
	defer func() { _ = conn.Close() }()
	summary, err := maint.Verify(io.TeeReader(conn, out), f.name, progress)
	if errors.Is(err, maint.ErrCut) {
		err = fmt.Errorf("queue manager %s ended meanwhile, or waited %v for its output to be read; try again", f.name, backupWriteTimeout)
	}
	return summary, err
}
