package spelling

import "testing"

func TestDistance(t *testing.T) {
	for pair, want := range map[[2]string]int{{"kitten", "sitting"}: 3, {"", "né"}: 2, {"né", ""}: 2, {"flaw", "lawn"}: 2, {"é", "e"}: 1} {
		if got := Distance(pair[0], pair[1]); got != want {
			t.Errorf("%q: got %d, want %d", pair, got, want)
		}
	}
}

func TestClosest(t *testing.T) {
	for name, want := range map[string]string{"QUANTTY": "quantity", "prise": "price", "x": "", "discount": ""} {
		if got, _ := Closest(name, []string{"id", "prices", "price", "quantity"}); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
