package durable

import (
	"encoding/binary"
	"hash/crc32"
)

// SealBytes is how much longer a sealed value is.
const SealBytes = crc32.Size

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum is the CRC-32C of some bytes.
func Checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }

func sealOf(name, value []byte) uint32 { return crc32.Update(Checksum(name), castagnoli, value) }

// AppendSealed appends a value and then a checksum of its name and itself, so that it cannot pass for another's.
func AppendSealed(dst, name, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(dst, value...), sealOf(name, value))
}

// Unseal returns the value within what AppendSealed made, if it passes its checksum.
func Unseal(name, sealed []byte) (value []byte, ok bool) {
	n := len(sealed) - SealBytes
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != sealOf(name, sealed[:n]) {
		return nil, false
	}
	return sealed[:n], true
}
