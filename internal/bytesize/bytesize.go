// Package bytesize reads and writes sizes with binary prefixes, as Hadoop does.
package bytesize

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const prefixes = "KMGTPE"

// Parse reads a size such as "512", "128m", "1.5GB" or "4 GiB". Every prefix is a power of 1024.
func Parse(text string) (int64, error) {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I")
	if whole, err := strconv.ParseInt(number, 10, 64); err == nil && whole >= 0 {
		return whole, nil
	}
	if last := len(number) - 1; last > 0 && strings.IndexByte(prefixes, number[last]) >= 0 {
		value, err := strconv.ParseFloat(strings.TrimSpace(number[:last]), 64)
		value = math.Ldexp(value, 10*(1+strings.IndexByte(prefixes, number[last])))
		if err == nil && value >= 0 && value < math.MaxInt64 {
			return int64(value), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size, such as 512, 128m or 4GB", text)
}

// Format writes a size such as "67", "2 K" or "1.5 G".
func Format(size int64) string {
	value, power := math.Abs(float64(size)), 0
	for ; value >= 1023.95 && power < len(prefixes); power++ {
		value /= 1024
	}
	if power == 0 {
		return strconv.FormatInt(size, 10)
	}
	decimals := 1
	if value == math.Trunc(value) {
		decimals = 0
	}
	return fmt.Sprintf("%.*f %c", decimals, math.Copysign(value, float64(size)), prefixes[power-1])
}
