package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A state is the place of its row in automaton.moves, or one of these.
const (
	notWorkedOut = iota
	matched
	hopeless
	unknown
	firstState = 256
	maxStates  = 255
)

// automaton says whether an ASCII text holds a match, with one look-up for each byte. A state stands for all the
// instructions that a match may have reached. States are made as texts need them.
type automaton struct {
	program []instruction
	start   uint32
	initial uint16
	// moves has a row for each state, with the next state for each byte.
	moves  []uint16
	states []state
	known  map[string]uint16
}

type state struct {
	// waiting are the instructions that consume a character or ask for the end of the text.
	waiting      []rune
	matchesAtEnd bool
}

// newAutomaton gives nil for a pattern that asserts anything but the ends of the text.
func newAutomaton(q *quick) *automaton {
	if q == nil || slices.ContainsFunc(q.program, func(in instruction) bool {
		return in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg)&^(syntax.EmptyBeginText|syntax.EmptyEndText) != 0
	}) {
		return nil
	}
	return &automaton{program: q.program, start: q.start}
}

// match is not sure of a text that is empty or not ASCII, or that needs too many states.
func (a *automaton) match(text string) (matches, sure bool) {
	if a.known == nil {
		a.moves, a.states, a.known = make([]uint16, firstState), make([]state, 1), map[string]uint16{}
		a.initial = a.stateOf([]rune{rune(a.start)}, syntax.EmptyBeginText)
	}
	at, moves := int(a.initial), a.moves
	for i := 0; i < len(text) && at >= firstState; i++ {
		next := moves[at+int(text[i])]
		if next == notWorkedOut {
			next = a.move(at, text[i])
			moves, a.moves[at+int(text[i])] = a.moves, next
		}
		at = int(next)
	}
	return at == matched || a.states[at/firstState].matchesAtEnd, at != unknown && text != ""
}

func (a *automaton) move(from int, c byte) uint16 {
	if c >= utf8.RuneSelf {
		return unknown
	}
	// A match may start anywhere.
	next := []rune{rune(a.start)}
	for _, pc := range a.states[from/firstState].waiting {
		if a.program[pc].reads[c] {
			next = append(next, rune(a.program[pc].Out))
		}
	}
	return a.stateOf(next, 0)
}

func (a *automaton) stateOf(pcs []rune, context syntax.EmptyOp) uint16 {
	waiting, matches := a.advance(pcs, context)
	switch known, isKnown := a.known[string(waiting)]; {
	case matches:
		return matched
	case len(waiting) == 0:
		return hopeless
	case isKnown:
		return known
	case len(a.states) > maxStates:
		return unknown
	}
	_, matchesAtEnd := a.advance(slices.Clone(waiting), syntax.EmptyEndText)
	made := uint16(len(a.moves))
	a.known[string(waiting)], a.states, a.moves = made, append(a.states, state{waiting, matchesAtEnd}), append(a.moves, make([]uint16, firstState)...)
	return made
}

// advance follows the instructions that consume nothing, and uses up pcs.
func (a *automaton) advance(pcs []rune, context syntax.EmptyOp) (waiting []rune, matches bool) {
	for seen := make([]bool, len(a.program)); len(pcs) > 0; {
		pc := pcs[len(pcs)-1]
		if pcs = pcs[:len(pcs)-1]; seen[pc] {
			continue
		}
		seen[pc] = true
		switch in := &a.program[pc]; {
		case in.Op == syntax.InstMatch:
			return nil, true
		case isAlternative(in.Op):
			pcs = append(pcs, rune(in.Out), rune(in.Arg))
		case in.Op == syntax.InstCapture, in.Op == syntax.InstNop, in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg)&^context == 0:
			pcs = append(pcs, rune(in.Out))
		case consumes(in.Op), in.Op == syntax.InstEmptyWidth && syntax.EmptyOp(in.Arg) == syntax.EmptyEndText:
			waiting = append(waiting, pc)
		}
	}
	slices.Sort(waiting)
	return waiting, false
}
