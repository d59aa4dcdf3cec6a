package metadata

import (
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"skep/exec/calendar"
)

// noteCalendars marks the columns that Hive or Spark counted otherwise than the specification does.
func (f *Footer) noteCalendars(properties map[string]string) {
	if len(f.Schema) == 0 {
		return
	}
	julian, julianInt96 := calendar.SparkCountedJulian(properties)
	zone, known := calendar.Zone(strings.TrimSpace(properties["writer.time.zone"]))
	if f.Schema[0].Name == "hive_schema" {
		// Hive itself reads a file that does not say so as Julian. It turns INT96 into dates by the Julian calendar always.
		julian, julianInt96 = properties["writer.date.proleptic"] != "true", true
	}
	for i := range f.Schema {
		e := &f.Schema[i]
		isInt96 := e.IsLeaf && e.Type == format.Int96
		// Hive's 64-bit timestamps came after its change of calendar.
		e.Julian = isInt96 && julianInt96 || julian && (e.Meaning == Date || e.Meaning == Timestamp && e.UTC && f.Schema[0].Name != "hive_schema")
		if isInt96 && known && properties["writer.time.zone"] != "" {
			e.Zone = zone
		}
	}
}

func (r *reader) property(into map[string]string) {
	var key, value []byte
	r.fields(func(id int) {
		switch id {
		case 1:
			key = r.bytes()
		case 2:
			value = r.bytes()
		default:
			r.skip()
		}
	})
	// Whole schemas are stored here too, and only their keys matter.
	const longest = 64
	into[string(key)] = string(value[:min(len(value), longest)])
}
