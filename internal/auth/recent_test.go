package auth

import (
	"testing"

	"skep/internal/journal"
)

func TestARecentLoginEndsWithItsPassword(t *testing.T) {
	j, err := journal.OpenInMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer j.Close()
	users := NewUsers(j)
	for name, password := range map[string]string{"ann": "first", "bob": "other"} {
		if _, err := users.Create(t.Context(), Principal{Name: name}, password); err != nil {
			t.Fatal(err)
		}
	}
	expect := func(name, password string, want bool) {
		t.Helper()
		for range 2 {
			if _, valid, err := users.Check(t.Context(), name, password); err != nil || valid != want {
				t.Errorf("%s with %q: got %v, %v", name, password, valid, err)
			}
		}
	}
	alter := func(change Change) {
		if err := j.Update(t.Context(), func(txn *journal.Txn) error { return AlterRole(txn, "ann", change) }); err != nil {
			t.Fatal(err)
		}
	}
	expect("ann", "first", true)
	expect("ann", "firs", false)
	expect("bob", "first", false)
	expect("nobody", "first", false)
	alter(Change{Password: new("second")})
	expect("ann", "first", false)
	expect("ann", "second", true)
	alter(Change{CanLogIn: new(false)})
	expect("ann", "second", false)
}
