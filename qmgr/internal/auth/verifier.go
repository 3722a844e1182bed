package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"net/netip"
	"sync"
	"time"
)

const (
	// maxHashing bounds the memory and processors that logins can take from messages.
	maxHashing = 2
	// maxLoginWait bounds the wait for a turn.
	maxLoginWait = 10 * time.Second
)

// Why Verify fails.
var (
	ErrPassword = errors.New("the user or password is wrong")
	ErrBusy     = errors.New("too many logins are waiting")
)

// decoy is checked for a user without a password, so that the time taken does not tell who exists.
var decoy = &Hash{Passes: hashPasses, MemoryKiB: hashMemoryKiB, Salt: make([]byte, 16)}

// Verifier checks passwords. It remembers each user's last right one, as a MAC
// under a key that never leaves memory, since HTTP sends it with every request.
//
// One host's attempts on one name take turns, and a wrong one keeps the turn for
// the failure delay. So guesses cannot be hurried by making them side by side or
// by hanging up, and they do not lock the user out of other hosts.
type Verifier struct {
	key     []byte
	hashing chan struct{}

	mu       sync.Mutex
	verified map[string][]byte
	queues   map[attempt]*attemptQueue
}

type attempt struct {
	from netip.Addr
	user string
}

// attemptQueue makes one host's attempts on one name take turns. It exists while any has the turn or waits for it.
type attemptQueue struct {
	turn    chan struct{}
	waiting int
}

// NewVerifier returns a verifier that remembers nobody.
func NewVerifier() *Verifier {
	return &Verifier{
		key: []byte(rand.Text()), hashing: make(chan struct{}, maxHashing),
		verified: map[string][]byte{}, queues: map[attempt]*attemptQueue{},
	}
}

// Verify checks a password against a user's hash, which is nil if there is none.
func (v *Verifier) Verify(ctx context.Context, from netip.Addr, user, password string, hash *Hash, delay time.Duration) error {
	if CheckName(user) != nil || len(password) > MaxPasswordBytes {
		return ErrPassword
	}
	ctx, cancel := context.WithTimeout(ctx, maxLoginWait)
	defer cancel()
	leave, err := v.awaitTurn(ctx, attempt{from, user})
	if err != nil {
		return err
	}
	if err = v.check(ctx, user, password, hash); err != nil {
		time.AfterFunc(delay, leave)
		return err
	}
	leave()
	return nil
}

func (v *Verifier) awaitTurn(ctx context.Context, a attempt) (leave func(), err error) {
	v.mu.Lock()
	l := v.queues[a]
	if l == nil {
		l = &attemptQueue{turn: make(chan struct{}, 1)}
		v.queues[a] = l
	}
	l.waiting++
	v.mu.Unlock()
	quit := func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		l.waiting--
		if l.waiting == 0 {
			delete(v.queues, a)
		}
	}
	select {
	case l.turn <- struct{}{}:
		return func() { <-l.turn; quit() }, nil
	case <-ctx.Done():
		quit()
		return nil, ErrBusy
	}
}

func (v *Verifier) check(ctx context.Context, user, password string, hash *Hash) error {
	if hash == nil {
		hash = decoy
	}
	// The stored key is part of the MAC, so a change of password forgets the old one.
	mac := hmac.New(sha256.New, v.key)
	mac.Write(hash.Key)
	mac.Write([]byte(password))
	proof := mac.Sum(nil)
	v.mu.Lock()
	verified := v.verified[user]
	v.mu.Unlock()
	if hmac.Equal(verified, proof) {
		return nil
	}
	select {
	case v.hashing <- struct{}{}:
		defer func() { <-v.hashing }()
	case <-ctx.Done():
		return ErrBusy
	}
	if !hash.matches(password) {
		return ErrPassword
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.verified[user] = proof
	return nil
}
