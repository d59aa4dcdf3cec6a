package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"sync"
	"time"

	"github.com/xdg-go/scram"

	"skep/internal/codec"
	"skep/internal/journal"
)

const (
	// TokenPrefix starts the login of a token.
	TokenPrefix = "token/"
	userPrefix  = "auth/user/"
	// iterations is PostgreSQL's count, which every driver accepts.
	iterations    = 4096
	recordVersion = 1
)

// FailedLoginDelay slows down the guessing of passwords.
const FailedLoginDelay = 250 * time.Millisecond

type user struct {
	Version    int      `cbor:"1,keyasint"`
	Name       string   `cbor:"2,keyasint"`
	Admin      bool     `cbor:"3,keyasint"`
	Salt       string   `cbor:"4,keyasint"`
	Iterations int      `cbor:"5,keyasint"`
	StoredKey  []byte   `cbor:"6,keyasint"`
	ServerKey  []byte   `cbor:"7,keyasint"`
	NoLogin    bool     `cbor:"8,keyasint,omitempty"`
	MemberOf   []string `cbor:"9,keyasint,omitempty"`
}

func (u user) mayLogIn() bool { return !u.NoLogin && len(u.StoredKey) > 0 }

func newUser(who Principal, password string) (user, error) {
	return saltedUser(who, password, scram.KeyFactors{Salt: rand.Text(), Iters: iterations})
}

func saltedUser(who Principal, password string, factors scram.KeyFactors) (user, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		// Drivers send a password that SASLprep refuses as it is.
		client, err = scram.SHA256.NewClientUnprepped("", password, "")
	}
	if err != nil {
		return user{}, err
	}
	keys, err := client.GetStoredCredentialsWithError(factors)
	return user{
		Version: recordVersion, Name: who.Name, Admin: who.Admin,
		Salt: keys.Salt, Iterations: keys.Iters, StoredKey: keys.StoredKey, ServerKey: keys.ServerKey,
	}, err
}

// Users is the register of users, kept in the journal. It is safe for concurrent use.
type Users struct {
	journal *journal.Journal
	// decoySecret gives names that do not exist a steady salt, so that a login does not tell them from real ones.
	decoySecret string
	recent      recentLogins

	mu     sync.Mutex
	tokens map[string]user
}

// NewUsers opens the register.
func NewUsers(j *journal.Journal) *Users {
	return &Users{journal: j, decoySecret: rand.Text(), tokens: map[string]user{}}
}

// NewPassword makes a random password.
func NewPassword() string { return rand.Text() }

// Exists reports whether there is such a user.
func (u *Users) Exists(ctx context.Context, name string) (bool, error) {
	_, found, err := u.find(ctx, name)
	return found, err
}

// Create adds a user, unless the name is taken, and reports whether it did.
func (u *Users) Create(ctx context.Context, who Principal, password string) (created bool, err error) {
	record, err := newUser(who, password)
	if err != nil {
		return false, err
	}
	err = u.journal.Update(ctx, func(txn *journal.Txn) error {
		_, taken := txn.Get(userPrefix + who.Name)
		if created = !taken; created {
			txn.Put(userPrefix+who.Name, codec.Encode(record))
		}
		return nil
	})
	return created, err
}

// IssueToken makes a login and a password that act as the principal for as long as this process lives.
func (u *Users) IssueToken(who Principal) (login, password string, err error) {
	login, password = TokenPrefix+rand.Text(), NewPassword()
	record, err := newUser(who, password)
	if err != nil {
		return "", "", err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tokens[login] = record
	return login, password, nil
}

// Check verifies a password that was sent as it is, as over HTTP. An unknown login takes as long as a wrong password.
func (u *Users) Check(ctx context.Context, login, password string) (who Principal, valid bool, err error) {
	record, found, err := u.find(ctx, login)
	if err != nil {
		return Principal{}, false, err
	}
	if !found {
		record = u.decoy(login)
	}
	if !u.recent.has(record, password) || !found {
		offered, err := saltedUser(Principal{}, password, scram.KeyFactors{Salt: record.Salt, Iters: record.Iterations})
		if err != nil || subtle.ConstantTimeCompare(offered.StoredKey, record.StoredKey) != 1 || !found {
			return Principal{}, false, err
		}
		u.recent.add(record, password)
	}
	return Principal{Name: record.Name, Admin: record.Admin}, true, nil
}

// Current describes a login as it is now. stamp changes with its password, and is "" if it can no longer log in.
func (u *Users) Current(ctx context.Context, login string) (who Principal, stamp string, err error) {
	record, found, err := u.find(ctx, login)
	if !found {
		return Principal{}, "", err
	}
	return Principal{Name: record.Name, Admin: record.Admin}, record.Salt, err
}

// find looks for a user who can log in.
func (u *Users) find(ctx context.Context, login string) (user, bool, error) {
	u.mu.Lock()
	record, found := u.tokens[login]
	u.mu.Unlock()
	if found {
		return record, true, nil
	}
	view, err := u.journal.Sync(ctx)
	if err != nil {
		return user{}, false, err
	}
	record, found, err = loadUser(view, login)
	return record, found && record.mayLogIn(), err
}
