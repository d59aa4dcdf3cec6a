package bytesize

import "testing"

func TestParseAndFormat(t *testing.T) {
	for text, want := range map[string]string{"67": "67", "2k": "2 K", "1536": "1.5 K", "1.5GB": "1.5 G", "128 MiB": "128 M", "1048575": "1.0 M"} {
		if size, err := Parse(text); err != nil || Format(size) != want {
			t.Errorf("%s gave %s and %v, want %s", text, Format(size), err, want)
		}
	}
	for _, text := range []string{"", "k", "-1", "-1k", "1x", "nanK", "8e"} {
		if size, err := Parse(text); err == nil {
			t.Errorf("%q gave %d", text, size)
		}
	}
}
