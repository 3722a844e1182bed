package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/siding-mq/siding/qmgr"
)

// ReadFile returns a file as the body of one message.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := io.ReadAll(io.LimitReader(file, qmgr.MaxMessageBytes+1))
	if len(body) > qmgr.MaxMessageBytes {
		return nil, errTooBig(path)
	}
	return body, err
}

// ReadLines sends each line, without its LF or CRLF, as soon as it is whole.
func ReadLines(ctx context.Context, input io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReaderSize(input, 64<<10)
	for number, last := 1, false; !last; number++ {
		line, err := readLine(reader)
		last = errors.Is(err, io.EOF)
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			return errTooBig(fmt.Sprintf("line %d", number))
		case err != nil && !last:
			return fmt.Errorf("cannot read line %d: %w", number, err)
		case number > 1:
		case bytes.HasPrefix(line, []byte("\xff\xfe")), bytes.HasPrefix(line, []byte("\xfe\xff")):
			return errors.New("the input is UTF-16, whose lines cannot be split as bytes; convert it with iconv -f UTF-16 -t UTF-8, or send it whole with --file")
		default:
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if len(line) == 0 {
			break
		}
		if text, ended := bytes.CutSuffix(line, []byte("\n")); ended {
			line = bytes.TrimSuffix(text, []byte("\r"))
		}
		select {
		case lines <- line:
		case <-ctx.Done():
			return errInterrupted
		}
	}
	return nil
}

// readLine returns a line with its ending, or bufio.ErrBufferFull once it is too long for a message.
func readLine(reader *bufio.Reader) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) || len(line) > qmgr.MaxMessageBytes {
			return line, err
		}
	}
}
