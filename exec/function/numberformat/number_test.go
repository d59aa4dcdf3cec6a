package numberformat

import "testing"

func TestLayouts(t *testing.T) {
	for _, c := range []struct {
		compile               func(string) (Layout, error)
		pattern, number, want string
	}{
		{Java, "#,##0.00", "-1234567.125", "-1,234,567.12"},
		{Java, "#,##0.00", "999.995", "1,000.00"},
		{Java, "$000.#", "5.04", "$005"},
		{Java, "###.###", "0.5", "0.5"},
		{Java, "#.00", "0.5", ".50"},
		{Java, "0%", "0.125", "12%"},
		{Postgres, "99.99", "-0.1", "  -.10"},
		{Postgres, "FM90.99", "-0.1", "-0.1"},
		{Postgres, "9990999.9", "12", "    0012.0"},
		{Postgres, "9G999", "1485", " 1,485"},
		{Postgres, "999D999", "148.5", " 148.500"},
		{Postgres, "S999", "485", "+485"},
		{Postgres, "99", "100", " ##"},
	} {
		layout, err := c.compile(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := layout(Parse(c.number)); got != c.want {
			t.Errorf("%s by %s: got %q, want %q", c.number, c.pattern, got, c.want)
		}
	}
	if _, err := Postgres("999RN"); err == nil {
		t.Error("an unknown pattern was accepted")
	}
}
