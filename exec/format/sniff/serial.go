package sniff

import (
	"skep/exec/format/cell"
	"skep/sql/sqlerr"
	"skep/sql/types"
)

// settleSerials decides whether a column's numbers are a spreadsheet's dates.
func (s *sniffer) settleSerials(c *column, first *file) error {
	const hint = "Give serial_dates => '1900' for a spreadsheet's dates ('1904' for an old Mac's), or serial_dates => 'none'."
	serials, field := c.shape.Serials(), &c.field
	likely := field.Guessed && serials.Plausible && cell.IsNamedLikeDates(c.name)
	switch {
	case s.SerialDates != nil && *s.SerialDates == 0, !likely && !field.Type.IsDatetime():
	case s.SerialDates != nil && likely:
		if field.Serials, field.Type = *s.SerialDates, types.Date; serials.HasClock {
			field.Type = types.Timestamp
		}
	case s.SerialDates != nil:
		field.Serials = *s.SerialDates
	case serials.Example == "":
	case !field.Guessed && serials.Recent:
		field.Serials = 1900
		first.note("numbers such as %s in column %s were read as a spreadsheet's dates, counted from 1900", serials.Example, field.Name)
	default:
		return first.fault(sqlerr.InvalidParameterValue, "is ambiguous: %s in column %s may be a number, or a date as a spreadsheet counts days", serials.Example, field.Name).
			WithHint(hint)
	}
	return nil
}
