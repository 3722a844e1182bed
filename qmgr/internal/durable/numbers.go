package durable

import (
	"encoding/binary"
	"fmt"
)

// AppendNumbers appends each as a varint.
func AppendNumbers(dst []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, n)
	}
	return dst
}

// CutNumbers fills numbers from the varints that data starts with.
func CutNumbers(data []byte, numbers []uint64) (rest []byte, err error) {
	for i := range numbers {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			return nil, fmt.Errorf("%w: a record is cut short", ErrDamaged)
		}
		numbers[i], data = n, data[size:]
	}
	return data, nil
}
