package calendar

import (
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // the binary must not depend on the host's zone files
)

// javaZones are the three-letter names that Java, and so Hive, accepts beside the tz database's.
var javaZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // Java's name
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",
}

// knownZones holds only names that were found, so it is bounded by the tz database.
var knownZones sync.Map

// Zone finds a time zone by its tz name, its Java abbreviation, or an offset east of UTC such as +05:30 or GMT-8.
func Zone(name string) (*time.Location, bool) {
	upper := strings.ToUpper(name)
	offset := strings.TrimPrefix(strings.TrimPrefix(upper, "UTC"), "GMT")
	switch {
	case name == "" || name == "Local":
		return nil, false
	case offset == "" || upper == "Z":
		return time.UTC, true
	case offset[0] == '+' || offset[0] == '-':
		return fixedZone(name, offset)
	}
	if full, ok := javaZones[upper]; ok {
		name = full
	}
	if zone, ok := knownZones.Load(name); ok {
		return zone.(*time.Location), true
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, false
	}
	if !strings.Contains(name, "//") && !strings.Contains(name, ".") {
		knownZones.Store(strings.Clone(name), zone)
	}
	return zone, true
}

func fixedZone(name, offset string) (*time.Location, bool) {
	parts := strings.Split(offset[1:], ":")
	if digits := parts[0]; len(parts) == 1 && len(digits) > 2 {
		parts = []string{digits[:len(digits)-2], digits[len(digits)-2:]}
	}
	if len(parts) > 3 {
		return nil, false
	}
	seconds, unit := 0, 3600
	for _, part := range parts {
		n, err := strconv.ParseUint(part, 10, 8)
		if err != nil || n > 59 {
			return nil, false
		}
		seconds, unit = seconds+int(n)*unit, unit/60
	}
	if seconds > 18*3600 {
		return nil, false
	}
	if offset[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone(strings.Clone(name), seconds), true
}
