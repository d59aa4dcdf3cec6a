package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"sync"
	"time"
)

// recentFor is how long a right password is recognised without being salted again.
const recentFor = time.Minute

// recentLogins spares a client that sends its password with every request the slow salting of each. It holds only keyed
// digests of right passwords, tied to the keys that they matched, so a guess is as slow as ever and a change counts at once.
type recentLogins struct {
	mu     sync.Mutex
	secret string
	// digests is nil while nothing is remembered.
	digests map[string]bool
}

func (r *recentLogins) digest(record user, password string) string {
	mac := hmac.New(sha256.New, []byte(r.secret))
	stored := sha256.Sum256(record.StoredKey)
	mac.Write(append(stored[:], password...))
	return string(mac.Sum(nil))
}

func (r *recentLogins) has(record user, password string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.digests[r.digest(record, password)]
}

func (r *recentLogins) add(record user, password string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.digests == nil {
		r.secret, r.digests = rand.Text(), map[string]bool{}
		time.AfterFunc(recentFor, r.forget)
	}
	r.digests[r.digest(record, password)] = true
}

func (r *recentLogins) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secret, r.digests = "", nil
}
