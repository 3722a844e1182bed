package main

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"syscall"
	"time"
)

// floor times the least that a confirmation can take: 1 KiB sent over loopback and back, and appended to a file and synced.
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

	var times []time.Duration
	message := make([]byte, 1024)
	for until := time.Now().Add(b.turn / 3); len(times) == 0 || time.Now().Before(until); {
		began := time.Now()
		_, sendErr := conn.Write(message)
		_, receiveErr := io.ReadFull(conn, message)
		_, writeErr := file.Write(message)
		if err := errors.Join(sendErr, receiveErr, writeErr, syscall.Fdatasync(int(file.Fd()))); err != nil {
			return sample{}, err
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	return sample{p50: times[len(times)/2], p99: times[len(times)*99/100]}, nil
}
