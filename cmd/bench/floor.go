package main

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// floor times the least that a confirmation can take: 1 KiB sent over loopback and back, and written and synced.
// The file has its blocks already, so the sync has no new size to record.
func (b *bench) floor() (sample, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = listener.Close() }()
	go func() {
		if echo, err := listener.Accept(); err == nil {
			_, _ = io.Copy(struct{ io.Writer }{echo}, struct{ io.Reader }{echo})
			_ = echo.Close()
		}
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = conn.Close() }()
	file, err := os.CreateTemp(b.dir, "floor")
	if err != nil {
		return sample{}, err
	}
	defer func() { _ = file.Close() }()

	const fileBytes = 4 << 20
	// Page by page, lest the kernel cache the file in large units and write a whole one for each sync.
	for range fileBytes / os.Getpagesize() {
		if _, err := file.Write(make([]byte, os.Getpagesize())); err != nil {
			return sample{}, err
		}
	}
	if err := file.Sync(); err != nil {
		return sample{}, err
	}

	var times []time.Duration
	message := make([]byte, 1024)
	for until := time.Now().Add(b.turn / 3); len(times) == 0 || time.Now().Before(until); {
		began := time.Now()
		_, sendErr := conn.Write(message)
		_, receiveErr := io.ReadFull(conn, message)
		_, writeErr := file.WriteAt(message, int64(len(times)*len(message)%fileBytes))
		if err := errors.Join(sendErr, receiveErr, writeErr, syscall.Fdatasync(int(file.Fd()))); err != nil {
			return sample{}, err
		}
		times = append(times, time.Since(began))
	}
	return percentiles(times), nil
}
