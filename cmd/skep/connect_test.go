package main

import "testing"

func TestAPasswordGoesToAnotherHostOnlyOverTLS(t *testing.T) {
	for address, want := range map[string]string{
		"127.0.0.1:9870": "http", "http://localhost:9870": "http", "[::1]:9870": "http",
		"master:9870": "https", "https://master:9870": "https", "http://master:9870": "refused", "HTTP://192.0.2.1": "refused",
	} {
		got := "refused"
		if location, err := serverURL(address); err == nil {
			got = location.Scheme
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", address, got, want)
		}
	}
}
