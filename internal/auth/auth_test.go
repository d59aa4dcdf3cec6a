package auth

import (
	"testing"

	"github.com/xdg-go/scram"

	"skep/internal/journal"
	"skep/sql/sqlerr"
)

func logIn(t *testing.T, users *Users, name, password string) (Principal, error) {
	t.Helper()
	login, err := users.StartLogin(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	client, _ := scram.SHA256.NewClient("", password, "")
	conversation := client.NewConversation()
	var reply []byte
	for range 2 {
		message, err := conversation.Step(string(reply))
		if err != nil {
			t.Fatal(err)
		}
		if reply, err = login.Step([]byte(message)); err != nil {
			break
		}
	}
	if who, ok := login.Principal(); ok {
		return who, nil
	}
	_, err = login.Step(nil)
	return Principal{}, err
}

func TestLogin(t *testing.T) {
	j, err := journal.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	users, ann := NewUsers(j), Principal{Name: "ann"}
	for i, password := range []string{"first", "second"} {
		if created, err := users.Create(t.Context(), ann, password); err != nil || created != (i == 0) {
			t.Fatalf("creation %d: %t, %v", i, created, err)
		}
	}
	login, secret, err := users.IssueToken(ann)
	if err != nil {
		t.Fatal(err)
	}
	for name, password := range map[string]string{"ann": "first", login: secret} {
		if who, err := logIn(t, users, name, password); who.Name != ann.Name {
			t.Errorf("%s logged in as %v: %v", name, who, err)
		}
	}
	for name, password := range map[string]string{"ann": "second", "bob": "first", login: "first"} {
		if _, err := logIn(t, users, name, password); !sqlerr.HasCode(err, sqlerr.InvalidPassword) {
			t.Errorf("%s with the wrong password: %v", name, err)
		}
	}
}

func TestAuthorize(t *testing.T) {
	ann, hers := Principal{Name: "ann"}, Object{Name: "t", Owner: "ann"}
	for _, c := range []struct {
		who     Principal
		action  Action
		object  Object
		allowed bool
	}{
		{ann, Insert | Define, hers, true},
		{ann, Select, Object{Name: "t", Owner: "bob"}, false},
		{ann, See, Object{Name: "t", Owner: "bob"}, false},
		{ann, See, Object{Grants: Grants{Public: Insert}}, true},
		{ann, Insert | Delete, Object{Grants: Grants{"ann": Insert}}, false},
		{Principal{Name: "ann", Roles: []string{"staff"}}, Insert | Select, Object{Grants: Grants{"ann": Insert}, Inherited: Grants{"staff": Select}}, true},
		{ann, UseServerDisk, hers, false},
		{Principal{}, Select, Object{Name: "t"}, false},
		{Principal{Name: Administrator, Admin: true}, RunProgram, Object{Name: "cat"}, true},
	} {
		if err := Authorize(c.who, c.action, c.object); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
