package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"

	"github.com/xdg-go/scram"

	"skep/sql/sqlerr"
)

// Mechanism is the SASL mechanism of a Login.
const Mechanism = "SCRAM-SHA-256"

// Login is the server's side of one SCRAM exchange.
type Login struct {
	name         string
	principal    Principal
	conversation *scram.ServerConversation
}

// StartLogin begins an exchange. For an unknown name it runs its course and then fails, like a wrong password.
func (u *Users) StartLogin(ctx context.Context, name string) (*Login, error) {
	record, found, err := u.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if !found {
		record = u.decoy(name)
	}
	// The name inside the exchange is ignored, as in PostgreSQL.
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		factors := scram.KeyFactors{Salt: record.Salt, Iters: record.Iterations}
		return scram.StoredCredentials{KeyFactors: factors, StoredKey: record.StoredKey, ServerKey: record.ServerKey}, nil
	})
	if err != nil {
		return nil, err
	}
	return &Login{name, Principal{Name: record.Name, Admin: record.Admin}, server.NewConversation()}, nil
}

func (u *Users) decoy(name string) user {
	salt, key := sha256.Sum256([]byte(u.decoySecret+name)), sha256.Sum256([]byte(rand.Text()))
	return user{Salt: base32.StdEncoding.EncodeToString(salt[:])[:len(u.decoySecret)], Iterations: iterations, StoredKey: key[:]}
}

// Step answers one message of the client.
func (l *Login) Step(message []byte) ([]byte, error) {
	reply, err := l.conversation.Step(string(message))
	if err != nil {
		return nil, sqlerr.New(sqlerr.InvalidPassword, "password authentication failed for user %q", l.name)
	}
	return []byte(reply), nil
}

// Principal returns who has logged in, once the client has proved its password.
func (l *Login) Principal() (Principal, bool) {
	if !l.conversation.Valid() {
		return Principal{}, false
	}
	return l.principal, true
}
