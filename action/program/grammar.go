package program

import (
	"slices"

	"latflow/action/loop"
)

// A grammar says how to compute some loops. A loop is the trace of two halves, and a longer path
// the product of two shorter ones. Paths that are shifts or reverses of each other are one word.
//
// A site that needs a word at some place either multiplies it out there, or reads it from the
// site that has stored it. Storing saves products, but a matrix that goes out to the cache
// and back, with its part of the adjoint, costs more than a product. See search.
type grammar struct {
	words []word
	loops []rule
	cost  int
}

type word struct {
	path  loop.Path
	loops []int32 // that contain it
	spots []spot
	// While readers is not 0 the word is stored, by the site that has it at home.
	readers int
	home    position
	changed int // the last move that changed it
}

// Loops, and the stored words, are computed in different phases.
type stage uint8

const (
	forLoops stage = iota
	forStored
)

// A spot is a word at a place, as one stage has it.
type spot struct {
	at    position
	stage stage
	users int32
	// split is the length of the first factor, or 0 if the word is read.
	split   int32
	factors [2]placed
}

// A position is an Offset in one integer, so that adding and comparing are quick.
type position int64

func positionOf(o Offset) (p position) {
	for mu, x := range o {
		p += position(x) << (16 * mu)
	}
	return p
}

func (p position) offset() (o Offset) {
	for mu := range o {
		o[mu] = int(int16(p))
		p = (p - position(o[mu])) >> 16
	}
	return o
}

// A placed word is a word that starts at a site, walked forwards or in reverse.
type placed struct {
	at       position
	id       int32
	reversed bool
}

// A rule is a loop, where it starts, and its halves.
type rule struct {
	path     loop.Path
	vertices []Offset
	// stretches holds the parts of the loop, at first·n + length, if it starts at the origin.
	stretches []placed
	start     position
	halves    [2]placed
}

func (r *rule) stretch(first, length int) placed {
	return r.stretches[first%len(r.path)*len(r.path)+length]
}

// orient picks the sense of a path that is its word. All paths between two sites
// then run the same way, so that a loop is tr A B†.
func orient(p loop.Path) loop.Path {
	end := p.End()
	sign := slices.Compare(end[:], make([]int, len(end)))
	if back := p.Reverse(); sign < 0 || sign == 0 && back < p {
		return back
	}
	return p
}

// newGrammar lists the words of the loops. It has no rules for them yet.
func newGrammar(paths []loop.Path) *grammar {
	g, index := &grammar{}, map[loop.Path]int32{}
	for i, path := range paths {
		n := len(path)
		r := rule{path: path, vertices: make([]Offset, n), stretches: make([]placed, n*n)}
		for j := 1; j < n; j++ {
			r.vertices[j] = r.vertices[j-1].Move(path.At(j - 1))
		}
		twice := path + path
		for first := range n {
			for length := 1; length <= longestHalf(n); length++ {
				p := twice[first:][:length]
				id, ok := index[p]
				if !ok {
					id = int32(len(g.words))
					g.words, index[p], index[p.Reverse()] = append(g.words, word{path: orient(p)}), id, id
				}
				w := &g.words[id]
				if len(w.loops) == 0 || w.loops[len(w.loops)-1] != int32(i) {
					w.loops = append(w.loops, int32(i))
				}
				r.stretches[first*n+length] = placed{positionOf(r.vertices[first]), id, false}
				if w.path != p {
					r.stretches[first*n+length] = placed{positionOf(r.vertices[(first+length)%n]), id, true}
				}
			}
		}
		g.loops = append(g.loops, r)
	}
	return g
}

// longestHalf bounds the halves of a loop of n links. More unequal ones are seldom cheaper.
func longestHalf(n int) int { return min(n-1, n/2+2) }

func (w *word) find(st stage, at position) *spot {
	for i := range w.spots {
		if s := &w.spots[i]; s.at == at && s.stage == st {
			return s
		}
	}
	return nil
}
