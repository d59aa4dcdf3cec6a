package metadata

import "github.com/parquet-go/parquet-go/format"

// Page is a page's header and its stored bytes.
type Page struct {
	Type   format.PageType
	Stored []byte
	// Size is the length of Stored once it is decompressed.
	Size   int
	HasCRC bool
	CRC    uint32

	// Values counts NULLs too.
	Values   int
	Encoding format.Encoding
	// The levels of a version 1 page have encodings; those of a version 2 page have lengths, and are not compressed.
	DefinitionEncoding, RepetitionEncoding format.Encoding
	DefinitionBytes, RepetitionBytes       int
	Uncompressed                           bool
}

// ReadPage reads the page that begins data, and returns what follows it.
func ReadPage(data []byte) (p Page, rest []byte, err error) {
	r := reader{data: data, kind: typeStruct}
	stored := -1
	r.fields(func(id int) {
		switch id {
		case 1:
			p.Type = format.PageType(r.int())
		case 2:
			p.Size = r.int()
		case 3:
			stored = r.int()
		case 4:
			p.HasCRC, p.CRC = true, uint32(r.int64())
		case 5, 7:
			r.fields(func(field int) { r.pageField(id == 5, field, &p) })
		case 8:
			r.fields(func(field int) { r.secondVersionField(field, &p) })
		default:
			r.skip()
		}
	})
	levels := p.DefinitionBytes + p.RepetitionBytes
	if min(stored, p.Size, p.Values, p.DefinitionBytes, p.RepetitionBytes) < 0 || levels > min(stored, p.Size) ||
		stored > len(r.data) || r.err != nil {
		return p, nil, errMalformed
	}
	// The capacity is kept, because unpacking reads a little past the end.
	p.Stored = r.data[:stored]
	return p, r.data[stored:], nil
}

func (r *reader) pageField(hasLevels bool, id int, p *Page) {
	switch {
	case id == 1:
		p.Values = r.int()
	case id == 2:
		p.Encoding = format.Encoding(r.int())
	case id == 3 && hasLevels:
		p.DefinitionEncoding = format.Encoding(r.int())
	case id == 4 && hasLevels:
		p.RepetitionEncoding = format.Encoding(r.int())
	default:
		r.skip()
	}
}

func (r *reader) secondVersionField(id int, p *Page) {
	switch id {
	case 1:
		p.Values = r.int()
	case 4:
		p.Encoding = format.Encoding(r.int())
	case 5:
		p.DefinitionBytes = r.int()
	case 6:
		p.RepetitionBytes = r.int()
	case 7:
		p.Uncompressed = !r.bool()
	default:
		r.skip()
	}
}
