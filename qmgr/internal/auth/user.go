package auth

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/crypto/argon2"
)

// MaxPasswordBytes bounds a password.
const MaxPasswordBytes = 1024

// User is one of a queue manager's own users, as it is stored.
type User struct {
	Name   string
	Admin  bool     `json:",omitempty"`
	Groups []string `json:",omitempty"`
	// Password is nil for a user that only a certificate or an MCAUSER can name.
	Password *Hash `json:",omitempty"`
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}$`)

// CheckName says what is wrong with the name of a user or group.
func CheckName(name string) error {
	if !plainName.MatchString(name) {
		return fmt.Errorf("%.80q cannot name a user or group; use up to 64 letters, digits and _ . @ -, and start with a letter, digit or _", name)
	}
	return nil
}

// Hash is an Argon2id hash. It carries its costs, so that a later release can raise them.
type Hash struct {
	Passes, MemoryKiB uint32
	Salt, Key         []byte
}

const (
	hashPasses    = 2
	hashMemoryKiB = 19 << 10
	hashBytes     = 32
)

// NewHash hashes a new password, which takes tens of milliseconds.
func NewHash(password string) (*Hash, error) {
	switch {
	case password == "":
		return nil, errors.New("the password is empty")
	case len(password) > MaxPasswordBytes:
		return nil, fmt.Errorf("the password is longer than the limit of %d bytes", MaxPasswordBytes)
	case strings.ContainsRune(password, 0):
		return nil, errors.New("the password holds a NUL, which SASL cannot carry")
	}
	h := &Hash{Passes: hashPasses, MemoryKiB: hashMemoryKiB, Salt: []byte(rand.Text())}
	h.Key = h.derive(password)
	return h, nil
}

func (h *Hash) derive(password string) []byte {
	return argon2.IDKey([]byte(password), h.Salt, h.Passes, h.MemoryKiB, 1, hashBytes)
}

func (h *Hash) matches(password string) bool {
	return subtle.ConstantTimeCompare(h.derive(password), h.Key) == 1
}
