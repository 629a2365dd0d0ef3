package program

import (
	"math"
	"math/rand/v2"
	"slices"

	"latflow/action/loop"
)

// A grammar says how to compute some loops with few matrix products. A loop is the trace of
// two halves, and a longer path the product of two shorter ones. Paths that are shifts or
// reverses of each other are one word, and cost one product per site.
type grammar struct {
	words []word
	index map[loop.Path]int32
	loops []rule
	cost  int // words in use, beyond the links
}

type word struct {
	path    loop.Path
	split   int // the length of the first factor
	factors [2]int32
	users   int
	loops   []int32 // that contain it
}

// A rule cuts a loop in two: the first half has the given start and length.
type rule struct {
	path          loop.Path
	start, length int
	words         []int32 // of each stretch of the loop, at start·n + length
}

// orient picks the sense of a path that is its word. All paths between two sites
// then run the same way, so that a loop is tr A B†.
func orient(p loop.Path) (oriented loop.Path, reversed bool) {
	end := p.End()
	sign := slices.Compare(end[:], make([]int, len(end)))
	if back := p.Reverse(); sign < 0 || sign == 0 && back < p {
		return back, true
	}
	return p, false
}

func (g *grammar) word(p loop.Path) int32 {
	id, ok := g.index[p]
	if !ok {
		id = int32(len(g.words))
		oriented, _ := orient(p)
		g.words = append(g.words, word{path: oriented})
		g.index[p], g.index[p.Reverse()] = id, id
	}
	return id
}

func (r *rule) stretch(start, length int) loop.Path {
	return (r.path + r.path)[start%len(r.path):][:length]
}

func (r *rule) word(start, length int) int32 { return r.words[start%len(r.path)*len(r.path)+length] }

func (r *rule) halves() [2]int32 {
	return [2]int32{r.word(r.start, r.length), r.word(r.start+r.length, len(r.path)-r.length)}
}

// newGrammar finds a cheap grammar by annealing: it takes out a few loops that have a word in
// common, and puts each back in the cheapest way. Its random numbers are fixed, and so is the result.
func newGrammar(paths []loop.Path) *grammar {
	g := &grammar{index: map[loop.Path]int32{}}
	work := 1
	for i, p := range paths {
		n := len(p)
		r := rule{path: p, words: make([]int32, n*n)}
		for start := range n {
			for length := 1; length < n; length++ {
				id := g.word(r.stretch(start, length))
				r.words[start*n+length] = id
				if w := &g.words[id]; len(w.loops) == 0 || w.loops[len(w.loops)-1] != int32(i) {
					w.loops = append(w.loops, int32(i))
				}
			}
		}
		g.loops = append(g.loops, r)
		work += n * n * n
	}
	s := &search{grammar: g, random: rand.NewPCG(1, 2)}
	for i := range g.loops {
		s.insert(&g.loops[i])
	}
	const sweeps, budget = 60, 60_000_000
	moves := len(paths) * min(sweeps, max(1, budget/work))
	for move := range moves {
		s.move(0.5 * (1 - float64(move)/float64(moves)))
	}
	return g
}

func (g *grammar) use(id int32, change int) {
	w := &g.words[id]
	w.users += change
	if len(w.path) > 1 && w.users == max(change, 0) {
		g.cost += change
		g.use(w.factors[0], change)
		g.use(w.factors[1], change)
	}
}

func (g *grammar) useLoop(r *rule, change int) {
	for _, half := range r.halves() {
		g.use(half, change)
	}
}

type search struct {
	*grammar
	random  *rand.PCG
	price   []int
	split   []int
	journal []rewrite
}

// A rewrite is the former state of a word.
type rewrite struct {
	id      int32
	split   int
	factors [2]int32
}

func (s *search) below(n int) int { return int(s.random.Uint64() >> 32 * uint64(n) >> 32) }

// move keeps a change that costs one more product with the given probability.
func (s *search) move(tolerance float64) {
	const most = 6
	seed := &s.loops[s.below(len(s.loops))]
	id := seed.halves()[s.below(2)]
	for s.below(2) == 0 && len(s.words[id].path) > 1 {
		id = s.words[id].factors[s.below(2)]
	}
	var taken []*rule
	var former []rule
	for range 1 + s.below(most) {
		sharing := s.words[id].loops
		if r := &s.loops[sharing[s.below(len(sharing))]]; !slices.Contains(taken, r) {
			taken, former = append(taken, r), append(former, *r)
		}
	}
	before := s.cost
	s.journal = s.journal[:0]
	for _, r := range taken {
		s.useLoop(r, -1)
	}
	for _, r := range taken {
		s.insert(r)
	}
	if s.cost <= before || s.cost == before+1 && s.below(1000) < int(200*tolerance) {
		return
	}
	for _, r := range taken {
		s.useLoop(r, -1)
	}
	for _, old := range slices.Backward(s.journal) {
		s.words[old.id].split, s.words[old.id].factors = old.split, old.factors
	}
	for i, r := range taken {
		*r = former[i]
		s.useLoop(r, +1)
	}
}

// insert adds a loop at the least price, by dynamic programming over its stretches.
// A new word is a little cheaper if many loops could use it, and noise breaks ties.
func (s *search) insert(r *rule) {
	n := len(r.path)
	s.price, s.split = slices.Grow(s.price[:0], 2*n*n)[:2*n*n], slices.Grow(s.split[:0], n*n)[:n*n]
	for length := 1; length < n; length++ {
		for start := range n {
			price := 0
			if w := &s.words[r.words[start*n+length]]; length > 1 && w.users == 0 {
				price = math.MaxInt
				for k := 1; k < length; k++ {
					if p := s.price[start*n+k] + s.price[(start+k)*n+length-k]; p < price {
						price, s.split[start*n+length] = p, k
					}
				}
				price += 1000 + 500/len(w.loops) + s.below(150)
			}
			s.price[start*n+length], s.price[(start+n)*n+length] = price, price
		}
	}
	best := math.MaxInt
	for start := range n {
		for length := 1; length <= n/2; length++ {
			if p := s.price[start*n+length] + s.price[(start+length)*n+n-length] + s.below(50); p < best {
				best, r.start, r.length = p, start, length
			}
		}
	}
	s.define(r, r.start, r.length)
	s.define(r, r.start+r.length, n-r.length)
}

// define takes a stretch of the loop into use, split as insert found best if it is new.
func (s *search) define(r *rule, start, length int) {
	id := r.word(start, length)
	w := &s.words[id]
	if length > 1 && w.users == 0 {
		s.journal = append(s.journal, rewrite{id, w.split, w.factors})
		k := s.split[start%len(r.path)*len(r.path)+length]
		w.split, w.factors = k, [2]int32{r.word(start, k), r.word(start+k, length-k)}
		if r.stretch(start, length) != w.path {
			w.split, w.factors = length-k, [2]int32{w.factors[1], w.factors[0]}
		}
		s.define(r, start, k)
		s.define(r, start+k, length-k)
		s.cost++
	}
	w.users++
}
