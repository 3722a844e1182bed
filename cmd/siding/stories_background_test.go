package main

import (
	"context"
	"io"
	"strings"
	"time"
)

// A backgroundCommand is a siding whose input a story writes as it goes on.
type backgroundCommand struct {
	lines chan []string
	ended chan outcome
}

func (s *story) background(args []string) {
	ctx, kill := context.WithCancel(context.Background())
	s.Defer(kill)
	var stdout, stderr strings.Builder
	cmd := s.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	input, err := cmd.StdinPipe()
	s.Check(err)
	s.Check(cmd.Start())
	b := backgroundCommand{make(chan []string, 100), make(chan outcome, 1)}
	s.behind = b
	go func() {
		b.write(ctx, input)
		_ = input.Close()
		err := cmd.Wait()
		b.ended <- outcome{stdout.String(), stderr.String(), err}
	}()
}

// write paces the lines, so that what the story does next happens among them.
func (b backgroundCommand) write(ctx context.Context, input io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case lines, more := <-b.lines:
			if !more {
				return
			}
			for _, line := range lines {
				_, _ = io.WriteString(input, line+"\n") // its outcome says why it has ended
				time.Sleep(time.Millisecond)
			}
		}
	}
}

func (s *story) feed(args []string) { s.behind.lines <- s.numbered(args[0]) }

func (s *story) tell(args []string) { s.behind.lines <- []string{strings.Join(args, " ")} }

func (s *story) foreground([]string) {
	close(s.behind.lines)
	select {
	case o := <-s.behind.ended:
		s.report(o)
	case <-time.After(patience):
		s.Fatalf("the command in the background hung")
	}
}
