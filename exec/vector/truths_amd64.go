package vector

import "golang.org/x/sys/cpu"

// Each kernel takes a count of rows that is a positive multiple of eight.

//go:noescape
func equalIntsAVX2(out, a, b *int64, rows int, flip int64)

//go:noescape
func lessIntsAVX2(out, a, b *int64, rows int, flip int64)

//go:noescape
func equalFloatsAVX2(out, a, b *int64, rows int, flip int64)

//go:noescape
func lessFloatsAVX2(out, a, b *int64, rows int, flip int64)

//go:noescape
func chooseAVX2(out, truths, yes, no *int64, rows int)

//go:noescape
func keepAVX2(out, from *int32, truths *int64, rows int, flip int64, positions *[256][8]uint8) int

func manyOf(rows int) int { return rows &^ 7 * Bit(cpu.X86.HasAVX2) }

func compareMany(out, a, b []int64, relation Relation, floats bool, flip int64) (done int) {
	switch done = manyOf(len(out)); {
	case done == 0:
	case floats && relation == Equal:
		equalFloatsAVX2(&out[0], &a[0], &b[0], done, flip)
	case floats:
		lessFloatsAVX2(&out[0], &a[0], &b[0], done, flip)
	case relation == Equal:
		equalIntsAVX2(&out[0], &a[0], &b[0], done, flip)
	default:
		lessIntsAVX2(&out[0], &a[0], &b[0], done, flip)
	}
	return done
}

func chooseMany(out, truths, yes, no []int64) (done int) {
	if done = manyOf(len(out)); done > 0 {
		chooseAVX2(&out[0], &truths[0], &yes[0], &no[0], done)
	}
	return done
}

// BitPositions lists the set bits of each byte.
var BitPositions = func() (positions [256][8]uint8) {
	for bits := range positions {
		count := 0
		for bit := range uint8(8) {
			positions[bits][count] = bit
			count += bits >> bit & 1
		}
	}
	return positions
}()

func keepMany(out, rows []int32, truths []int64, flip int64) (done, kept int) {
	if done = manyOf(len(rows)); done > 0 {
		kept = keepAVX2(&out[0], &rows[0], &truths[0], done, -flip&0xff, &BitPositions)
	}
	return done, kept
}
