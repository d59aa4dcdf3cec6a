package regex

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// The quick matcher runs RE2's own program by backtracking, on bytes and without allocating, several times as fast as
// package regexp. It gives up on a text that takes more than so many steps for each byte, or that is not UTF-8 where that
// matters. Package regexp then answers, so the time stays linear.
const (
	stepsPerByte    = 24
	maxChoices      = 4096
	maxInstructions = 1000
)

type byteSet [256]bool

type instruction struct {
	syntax.Inst
	// reads has the ASCII characters that the instruction consumes; readsMore says that it may consume others.
	reads     byteSet
	readsMore bool
	// repeats is the character's instruction, if this one is a greedy loop round a single character.
	repeats *instruction
	// begins has at least the bytes at which the program can succeed from here.
	begins byteSet
}

// choice is a way to go on after a failure: from pc at each position from high down to low. If restores is set, it
// instead puts low back in the capture slot pc.
type choice struct {
	pc        uint32
	restores  bool
	low, high int
}

type quick struct {
	program  []instruction
	start    uint32
	prefix   string
	anchored bool
	slots    []int
	choices  []choice
	// steps is what is left of a text's allowance; it is negative once the matcher has given up.
	steps int
}

func consumes(op syntax.InstOp) bool { return op >= syntax.InstRune }

func isAlternative(op syntax.InstOp) bool { return op == syntax.InstAlt || op == syntax.InstAltMatch }

// newQuick gives nil for a large program.
func newQuick(compiled *syntax.Prog, groups int) *quick {
	if len(compiled.Inst) > maxInstructions {
		return nil
	}
	q := &quick{program: make([]instruction, len(compiled.Inst)), start: uint32(compiled.Start), slots: make([]int, 2*groups+2)}
	q.anchored = compiled.StartCond()&syntax.EmptyBeginText != 0
	q.prefix, _ = compiled.Prefix()
	for pc, inst := range compiled.Inst {
		in := &q.program[pc]
		if in.Inst = inst; consumes(inst.Op) {
			for c := range utf8.RuneSelf {
				in.reads[c] = inst.MatchRune(rune(c))
			}
			in.readsMore = len(inst.Rune) > 0 && (inst.Rune[len(inst.Rune)-1] >= utf8.RuneSelf || syntax.Flags(inst.Arg)&syntax.FoldCase != 0)
		} else if body := compiled.Inst[inst.Out]; isAlternative(inst.Op) && consumes(body.Op) && body.Out == uint32(pc) {
			in.repeats = &q.program[inst.Out]
		}
	}
	seen := make([]bool, len(q.program))
	for pc, inst := range compiled.Inst {
		if isAlternative(inst.Op) || pc == compiled.Start {
			for _, from := range []uint32{uint32(pc), inst.Out, inst.Arg}[:1+2*bit(isAlternative(inst.Op))] {
				clear(seen)
				q.addBeginnings(&q.program[from].begins, from, seen)
			}
		}
	}
	return q
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (q *quick) addBeginnings(set *byteSet, pc uint32, seen []bool) {
	in := &q.program[pc]
	if seen[pc] || in.Op == syntax.InstFail || in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg)&syntax.EmptyEndText != 0 {
		return
	}
	if seen[pc] = true; in.Op == syntax.InstMatch || consumes(in.Op) {
		for c := range set {
			set[c] = set[c] || in.Op == syntax.InstMatch || in.reads[c] || c >= utf8.RuneSelf && in.readsMore
		}
		return
	}
	if q.addBeginnings(set, in.Out, seen); isAlternative(in.Op) {
		q.addBeginnings(set, in.Arg, seen)
	}
}

func (q *quick) mayBegin(pc uint32, text string, at int) bool {
	return at == len(text) || q.program[pc].begins[text[at]]
}

// appendMatches adds the slots of up to limit matches, as regexp's FindAll finds them. It reports false if it gave up.
func (q *quick) appendMatches(found []int, text string, limit int) ([]int, bool) {
	q.steps = stepsPerByte * (len(text) + 16)
	for at, lastEnd := 0, -1; limit != 0 && at <= len(text) && q.search(text, at); lastEnd = q.slots[1] {
		// An empty match that touches the one before does not count.
		if q.slots[1] != lastEnd {
			found, limit = append(found, q.slots...), limit-1
		}
		if q.slots[1] > at {
			at = q.slots[1]
		} else {
			at += characterSize(text, at)
		}
	}
	return found, q.steps >= 0
}

// characterSize is 1 at the end of the text.
func characterSize(text string, at int) int {
	if at >= len(text) || text[at] < utf8.RuneSelf {
		return 1
	}
	_, size := utf8.DecodeRuneInString(text[at:])
	return size
}

// search puts the first match from a position in slots.
func (q *quick) search(text string, at int) bool {
	for i := range q.slots {
		q.slots[i] = -1
	}
	if q.anchored {
		return at == 0 && q.run(text, 0)
	}
	for begins := &q.program[q.start].begins; at <= len(text) && q.steps >= 0; at += characterSize(text, at) {
		if len(q.prefix) > 1 {
			skipped := strings.Index(text[at:], q.prefix)
			if skipped < 0 {
				return false
			}
			at += skipped
		}
		for at < len(text) && !begins[text[at]] {
			at++
		}
		if q.run(text, at) {
			return true
		}
	}
	return false
}

// readOther gives the size of the character at a position, which is not ASCII, if the instruction consumes it.
func (q *quick) readOther(in *instruction, text string, at int) int {
	c, size := utf8.DecodeRuneInString(text[at:])
	if size == 1 {
		q.steps = -1
	}
	return size * bit(in.MatchRune(c))
}

// runEnd is where the characters that an instruction consumes end.
func (q *quick) runEnd(in *instruction, text string, at int) int {
	for {
		for at < len(text) && in.reads[text[at]] {
			at++
		}
		if at == len(text) || text[at] < utf8.RuneSelf || !in.readsMore {
			return at
		}
		size := q.readOther(in, text, at)
		if at += size; size == 0 {
			return at
		}
	}
}

// holds tests an assertion. No byte of a longer character is a line break or part of a word, so bytes will do.
func holds(assertion syntax.EmptyOp, text string, at int) bool {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(text[at-1])
	}
	if at < len(text) {
		after = rune(text[at])
	}
	return assertion&^syntax.EmptyOpContext(before, after) == 0
}

// run tries for a match that starts at a position. If there is none, it leaves the groups' slots as they were.
func (q *quick) run(text string, at int) bool {
	q.slots[0], q.choices = at, q.choices[:0]
	for pc := q.start; ; {
		if q.steps--; q.steps < 0 || len(q.choices) > maxChoices {
			q.steps = -1
			return false
		}
		in, ok := &q.program[pc], true
		pc = in.Out
		switch {
		case consumes(in.Op):
			if ok = at < len(text); ok && in.reads[text[at]] {
				at++
			} else if ok = ok && text[at] >= utf8.RuneSelf && in.readsMore; ok {
				size := q.readOther(in, text, at)
				at, ok = at+size, size > 0
			}
		case in.repeats != nil:
			end := q.runEnd(in.repeats, text, at)
			if end > at {
				q.choices = append(q.choices, choice{pc: in.Arg, low: at, high: end - 1})
			}
			q.steps -= end - at
			pc, at = in.Arg, end
		case in.Op == syntax.InstMatch:
			q.slots[1] = at
			return true
		case in.Op == syntax.InstCapture:
			q.choices = append(q.choices, choice{pc: in.Arg, restores: true, low: q.slots[in.Arg]})
			q.slots[in.Arg] = at
		case isAlternative(in.Op):
			if !q.mayBegin(in.Out, text, at) {
				pc = in.Arg
			} else if q.mayBegin(in.Arg, text, at) {
				q.choices = append(q.choices, choice{pc: in.Arg, low: at, high: at})
			}
		case in.Op == syntax.InstEmptyWidth:
			ok = holds(syntax.EmptyOp(in.Arg), text, at)
		default:
			ok = in.Op == syntax.InstNop
		}
		if !ok {
			if pc, at, ok = q.backtrack(text); !ok {
				return false
			}
		}
	}
}

func (q *quick) backtrack(text string) (pc uint32, at int, ok bool) {
	for ; len(q.choices) > 0; q.choices = q.choices[:len(q.choices)-1] {
		last := &q.choices[len(q.choices)-1]
		if last.restores {
			q.slots[last.pc] = last.low
			continue
		}
		for at = last.high; at >= last.low; at-- {
			if q.mayBegin(last.pc, text, at) && (at == last.low || utf8.RuneStart(text[at])) {
				last.high = at - 1
				return last.pc, at, true
			}
		}
	}
	return 0, 0, false
}
