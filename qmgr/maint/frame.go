package maint

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

// A backup is a line that names its format, then frames: a kind, the payload's
// length, a checksum, the payload and another checksum. Each checksum is of all
// the backup so far but the checksums, so no frame can be dropped, repeated or
// moved, and a damaged length is found before it is believed.
const (
	firstWords    = "siding backup "
	backupVersion = 2

	// maxPayload leaves room for the largest message with its note.
	maxPayload  = 128 << 20
	bufferBytes = 256 << 10
)

// frameKind says what a frame holds. Frames come in this order.
type frameKind byte

const (
	frameHeader   frameKind = iota + 1 // JSON header
	frameFile                          // a name, then the content
	frameRecord                        // a name, then JSON
	frameProgress                      // a lane's id and numbering
	frameMessage                       // its record, note and body
	frameEnd                           // empty
	frameFailure                       // why the writer could not go on; it may come anywhere
)

// ErrDamaged marks a backup that is not as it was written.
var ErrDamaged = errors.New("the backup is damaged")

// ErrCut marks one that stops before its end.
var ErrCut = fmt.Errorf("%w: it is cut short", ErrDamaged)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type frameWriter struct {
	out *bufio.Writer
	sum uint32
}

func newFrameWriter(out io.Writer) *frameWriter {
	w := &frameWriter{out: bufio.NewWriterSize(out, bufferBytes)}
	w.write(fmt.Appendf(nil, "%s%d\n", firstWords, backupVersion))
	return w
}

func (w *frameWriter) write(data []byte) {
	w.sum = crc32.Update(w.sum, castagnoli, data)
	_, _ = w.out.Write(data) // the buffer keeps an error for seal to find
}

func (w *frameWriter) seal() error {
	_, err := w.out.Write(binary.BigEndian.AppendUint32(w.out.AvailableBuffer(), w.sum))
	return err
}

func (w *frameWriter) frame(kind frameKind, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > maxPayload {
		return fmt.Errorf("an entry has %d bytes, and the limit in a backup is %d MiB", size, maxPayload>>20)
	}
	w.write(binary.BigEndian.AppendUint32([]byte{byte(kind)}, uint32(size)))
	if err := w.seal(); err != nil {
		return err
	}
	for _, part := range parts {
		w.write(part)
	}
	return w.seal()
}

// finish writes the last frame, which tells the reader of any failure, and returns that.
func (w *frameWriter) finish(failure error) error {
	if failure != nil {
		_ = w.frame(frameFailure, []byte(failure.Error())) // the failure may be that nobody reads
		_ = w.out.Flush()
		return failure
	}
	if err := w.frame(frameEnd); err != nil {
		return err
	}
	return w.out.Flush()
}

type frameReader struct {
	in      *bufio.Reader
	version int
	sum     uint32
	// start is where the frame in hand begins, and offset how much has been read.
	start, offset int
}

func newFrameReader(in io.Reader) (*frameReader, error) {
	r := &frameReader{in: bufio.NewReaderSize(in, bufferBytes)}
	opening, err := r.in.Peek(len(firstWords) + 8)
	if err != nil && err != io.EOF {
		return nil, err
	}
	line, _, whole := strings.Cut(string(opening), "\n")
	number, ours := strings.CutPrefix(line, firstWords)
	version, err := strconv.Atoi(number)
	switch {
	case !whole && strings.HasPrefix(firstWords+strconv.Itoa(backupVersion), line):
		return nil, fmt.Errorf("%w, at byte %d", ErrCut, len(line))
	case ours && strings.HasSuffix(line, "\r"):
		return nil, fmt.Errorf("%w: its line ends have been converted; copy it again, as binary", ErrDamaged)
	case !ours || !whole || err != nil || version < 1:
		return nil, fmt.Errorf("it is not a Siding backup, which begins %q; if it is compressed or archived, unpack it first", strings.TrimSpace(firstWords))
	case version > backupVersion:
		return nil, fmt.Errorf("the backup has format %d, and this siding reads format %d; use a newer siding", version, backupVersion)
	}
	r.version = version
	_, err = r.read(len(line) + 1)
	return r, err
}

func (r *frameReader) fill(data []byte) error {
	n, err := io.ReadFull(r.in, data)
	if r.offset += n; err == io.EOF || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("%w, at byte %d", ErrCut, r.offset)
	}
	return err
}

func (r *frameReader) read(size int) ([]byte, error) {
	data := make([]byte, size)
	if err := r.fill(data); err != nil {
		return nil, err
	}
	r.sum = crc32.Update(r.sum, castagnoli, data)
	return data, nil
}

func (r *frameReader) readSealed(size int) ([]byte, error) {
	var sum [crc32.Size]byte
	data, err := r.read(size)
	if err == nil {
		err = r.fill(sum[:])
	}
	if err == nil && binary.BigEndian.Uint32(sum[:]) != r.sum {
		err = r.damaged("fails its checksum")
	}
	return data, err
}

// next returns a frame whose payload is the caller's to keep.
func (r *frameReader) next() (frameKind, []byte, error) {
	r.start = r.offset
	head, err := r.readSealed(5)
	if err != nil {
		return 0, nil, err
	}
	kind, size := frameKind(head[0]), binary.BigEndian.Uint32(head[1:])
	if size > maxPayload {
		return 0, nil, r.damaged(fmt.Sprintf("is over the limit of %d MiB", maxPayload>>20))
	}
	payload, err := r.readSealed(int(size))
	if err == nil && kind == frameFailure {
		err = fmt.Errorf("the queue manager could not finish: %.1000s", payload)
	}
	return kind, payload, err
}

// atEnd demands that nothing follows.
func (r *frameReader) atEnd() error {
	switch _, err := r.in.Peek(1); err {
	case io.EOF:
		return nil
	case nil:
		return fmt.Errorf("%w: something follows its end, at byte %d", ErrDamaged, r.offset)
	default:
		return err
	}
}

func (r *frameReader) damaged(how string) error {
	return fmt.Errorf("%w: the entry at byte %d %s", ErrDamaged, r.start, how)
}
