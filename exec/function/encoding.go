package function

import (
	"bytes"
	"crypto/aes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"

	"skep/exec/convert"
	"skep/sql/types"
)

var encodings = []declaration{
	{
		Manual: Manual{"hex(n)", "A bigint in hexadecimal.", "hex(255)", "FF"},
		typing: takes(anInteger).gives(types.String),
		body:   func(r *row) { r.setText(strings.ToUpper(strconv.FormatUint(uint64(r.int(0)), 16))) },
	},
	{
		Manual:  Manual{"hex(bytes)", "Text or a binary in hexadecimal.", "hex('Hi')", "4869"},
		variant: "bytes", typing: takes(textOrBinary).gives(types.String),
		body: func(r *row) {
			const digits = "0123456789ABCDEF"
			buffer := r.buffer()
			for _, c := range r.bytes(0) {
				buffer = append(buffer, digits[c>>4], digits[c&15])
			}
			r.setAppended(buffer)
		},
	},
	{
		Manual: Manual{"to_hex(n)", "An integer in small hexadecimal digits.", "to_hex(-1)", "ffffffff"},
		typing: takes(anyInteger).gives(types.String),
		body: func(r *row) {
			n := uint64(r.int(0))
			if r.args[0].Type.Kind != types.KindBigInt {
				n = uint64(uint32(n))
			}
			r.setText(strconv.FormatUint(n, 16))
		},
	},
	{
		Manual: Manual{"unhex(text)", "The binary that hexadecimal digits spell, or NULL.", "unhex('4869')", "Hi"},
		typing: takes(aText).gives(types.Binary),
		body:   func(r *row) { r.setOrNull(hex.DecodeString(strings.Repeat("0", len(r.text(0))%2) + r.text(0))) },
	},
	{
		Manual: Manual{"base64(bytes)", "In Base64.", "base64('Hi')", "SGk="},
		typing: takes(textOrBinary).gives(types.String),
		body:   func(r *row) { r.setAppended(base64.StdEncoding.AppendEncode(r.buffer(), r.bytes(0))) },
	},
	{
		Manual: Manual{"unbase64(text)", "The binary that Base64 spells, or NULL.", "unbase64('SGk=')", "Hi"},
		typing: takes(aText).gives(types.Binary), body: func(r *row) { r.setOrNull(fromBase64(r.text(0))) },
	},
	encodeCharacters("encode").in(inHive),
	decodeCharacters("decode").in(inHive),
	encodeCharacters("convert_to"),
	decodeCharacters("convert_from"),
	{
		Manual: Manual{"encode(binary, format)", "A binary as text in the format hex or base64.", "encode('Hi', 'hex')", "4869"},
		only:   inPostgres, typing: takes(aBinary, aText).gives(types.String),
		kernel: compiling(1, binaryFormatNamed, func(r *row, format binaryFormat) { r.setText(format.encode(r.bytes(0))) }),
	},
	{
		Manual: Manual{"decode(text, format)", "The binary that text spells in hex or base64.", "decode('SGk=', 'base64')", `\x4869`},
		only:   inPostgres, typing: takes(aText, aText).gives(types.Binary),
		kernel: compiling(1, binaryFormatNamed, func(r *row, format binaryFormat) {
			decoded, err := format.decode(r.text(0))
			if r.setText(convert.View(decoded)); err != nil {
				r.invalid("invalid %s data", r.text(1))
			}
		}),
	},
	{
		Manual: Manual{"aes_encrypt(bytes, key)", "As in Hive: AES in ECB mode, so equal blocks stay equal. NULL unless the key has 16, 24 or 32 bytes.",
			"base64(aes_encrypt('ABC', '1234567890123456'))", "y6Ss+zCYObpCbgfWfyNWTw=="},
		typing: takes(textOrBinary, textOrBinary).gives(types.Binary),
		body: func(r *row) {
			padding := aes.BlockSize - len(r.bytes(0))%aes.BlockSize
			data := append(bytes.Clone(r.bytes(0)), bytes.Repeat([]byte{byte(padding)}, padding)...)
			r.setOrNull(data, eachBlock(data, r.bytes(1), false))
		},
	},
	{
		Manual: Manual{"aes_decrypt(binary, key)", "Undoes aes_encrypt; NULL if it cannot.",
			"aes_decrypt(unbase64('y6Ss+zCYObpCbgfWfyNWTw=='), '1234567890123456')", "ABC"},
		typing: takes(textOrBinary, textOrBinary).gives(types.Binary),
		body: func(r *row) {
			data := bytes.Clone(r.bytes(0))
			if len(data) == 0 || len(data)%aes.BlockSize != 0 || eachBlock(data, r.bytes(1), true) != nil {
				r.setNull()
				return
			}
			padding := data[len(data)-1]
			plain, padded := bytes.CutSuffix(data, bytes.Repeat([]byte{padding}, int(padding)))
			if r.setText(convert.View(plain)); !padded || padding == 0 || padding > aes.BlockSize {
				r.setNull()
			}
		},
	},
}

func (r *row) setOrNull(data []byte, err error) {
	if err != nil {
		r.setNull()
	} else {
		r.setText(convert.View(data))
	}
}

func fromBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}

type binaryFormat struct {
	encode func([]byte) string
	decode func(string) ([]byte, error)
}

func binaryFormatNamed(name string) (binaryFormat, error) {
	switch strings.ToLower(name) {
	case "hex":
		return binaryFormat{hex.EncodeToString, hex.DecodeString}, nil
	case "base64":
		return binaryFormat{base64.StdEncoding.EncodeToString, fromBase64}, nil
	}
	return binaryFormat{}, badArgument("unrecognized encoding %q: use hex or base64", convert.Excerpt(name))
}

func characterSet(name string) (encoding.Encoding, error) {
	if strings.EqualFold(name, "utf8") {
		name = "UTF-8"
	}
	set, err := ianaindex.IANA.Encoding(name)
	if err != nil || set == nil {
		return nil, badArgument("unknown character set %q", convert.Excerpt(name))
	}
	return set, nil
}

func encodeCharacters(name string) declaration {
	return declaration{
		Manual: Manual{name + "(text, charset)", "Text as bytes of a character set.", "hex(" + name + "('é', 'ISO-8859-1'))", "E9"},
		typing: takes(aText, aText).gives(types.Binary),
		kernel: compiling(1, characterSet, func(r *row, set encoding.Encoding) {
			encoded, err := set.NewEncoder().String(r.text(0))
			if r.setText(encoded); err != nil {
				r.invalid("%q cannot be written in %s", convert.Excerpt(r.text(0)), r.text(1))
			}
		}),
	}
}

func decodeCharacters(name string) declaration {
	return declaration{
		Manual: Manual{name + "(binary, charset)", "The text that bytes of a character set spell.", name + "(unhex('E9'), 'ISO-8859-1')", "é"},
		typing: takes(aBinary, aText).gives(types.String),
		kernel: compiling(1, characterSet, func(r *row, set encoding.Encoding) { r.setOrNull(set.NewDecoder().Bytes(r.bytes(0))) }),
	}
}

// eachBlock works in place.
func eachBlock(data, key []byte, decrypt bool) error {
	block, err := aes.NewCipher(key)
	for ; err == nil && len(data) > 0; data = data[aes.BlockSize:] {
		if decrypt {
			block.Decrypt(data, data)
		} else {
			block.Encrypt(data, data)
		}
	}
	return err
}
