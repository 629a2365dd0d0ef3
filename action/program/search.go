package program

import (
	"math"
	"math/rand/v2"
	"slices"
)

// productCost is that of a product with its two more on the way back. Costs are in tenths of a product.
const productCost = 30

// A search finds a cheap grammar by annealing: it takes out a few loops that have a word in common,
// and puts each back in the cheapest way. Its random numbers are fixed, and so is the result.
type search struct {
	*grammar
	strategy
	random  *rand.PCG
	share   int // of this move, in percent
	move    int
	journal []savedWord
	spare   []*table
}

type savedWord struct {
	id int32
	word
}

func (s *search) below(n int) int { return int(s.random.Uint64() >> 32 * uint64(n) >> 32) }

// A strategy sets up one search.
type strategy struct {
	// readCost is that of a matrix from another site. It is read again on the
	// way back, and its part of the adjoint is written, read and added.
	readCost int
	// A move pays only a share of the cost of storing a further word, in the hope of other users.
	// That share is halved up to boldness times. With no boldness nothing is stored.
	boldness int
}

// searched returns a copy of the grammar with rules for its loops.
func (g *grammar) searched(how strategy, seed int) *grammar {
	// Each loop takes part in up to that many moves, and all moves together fill about budget entries of a table.
	const sweeps, budget, tolerance = 25, 12_000_000, 40
	s := &search{grammar: &grammar{words: slices.Clone(g.words), loops: slices.Clone(g.loops)},
		strategy: how, random: rand.NewPCG(1, uint64(seed)), share: 100 >> how.boldness}
	work := 1
	for i, r := range s.loops {
		s.insert(&s.loops[i])
		work += len(r.path) * len(r.path) * len(r.path)
	}
	moves := len(s.loops) * min(sweeps, budget/work)
	for s.move = 1; s.move <= moves; s.move++ {
		s.try(tolerance * (moves - s.move) / moves)
	}
	return s.grammar
}

// try makes a move, and keeps it unless it costs more than a random part of the tolerance.
func (s *search) try(tolerance int) {
	const most = 6 // loops taken out: more can share a new word, and are less often kept
	r := &s.loops[s.below(len(s.loops))]
	p, st := r.halves[s.below(2)], forLoops
	// Go down from the half to one of its factors, and stop at each with a chance of one in three.
	for s.below(3) > 0 && len(s.words[p.id].path) > 2 {
		w := &s.words[p.id]
		if w.find(st, p.at).split == 0 {
			p.at, st = w.home, forStored
		}
		p = w.find(st, p.at).factors[s.below(2)]
	}
	before, w := s.cost, &s.words[p.id]
	s.journal, s.share = s.journal[:0], 100>>s.below(s.boldness+1)
	var taken []*rule
	var former []rule
	sound := true
	// One move in three gives a stored word a new home instead.
	if w.readers > 0 && s.below(3) == 0 {
		s.release(forStored, placed{id: p.id, at: w.home})
		r = &s.loops[w.loops[0]]
		first := 0
		for r.stretch(first, len(w.path)).id != p.id {
			first++
		}
		s.defineStored(r, first, len(w.path))
		sound = w.find(forStored, w.home).split > 0 // and not a place where the word is read
	} else {
		for range 1 + s.below(most) {
			if r := &s.loops[w.loops[s.below(len(w.loops))]]; !slices.Contains(taken, r) {
				taken, former = append(taken, r), append(former, *r)
				s.release(forLoops, r.halves[0])
				s.release(forLoops, r.halves[1])
			}
		}
		for _, r := range taken {
			s.insert(r)
		}
	}
	if sound && s.cost-before <= s.below(tolerance+1)*s.below(100)/100 {
		return
	}
	for _, old := range s.journal {
		s.words[old.id] = old.word
	}
	for i, r := range taken {
		*r = former[i]
	}
	s.cost = before
}

// change returns a word that is about to change, after saving it for the move to be undone.
func (s *search) change(id int32) *word {
	w := &s.words[id]
	if w.changed != s.move {
		s.journal = append(s.journal, savedWord{id, *w})
		w.spots, w.changed = slices.Clone(w.spots), s.move
	}
	return w
}

// ownCost is that of a product in a stage. What the stored words are made of is kept for the way back.
func (s *search) ownCost(st stage) int { return productCost + int(st)*s.readCost/2 }

// release ends one use of a spot.
func (s *search) release(st stage, p placed) {
	w := s.change(p.id)
	found := w.find(st, p.at)
	if found.users--; found.users > 0 {
		return
	}
	gone := *found
	*found, w.spots = w.spots[len(w.spots)-1], w.spots[:len(w.spots)-1]
	if gone.split > 0 {
		s.cost -= s.ownCost(st)
		s.release(st, gone.factors[0])
		s.release(st, gone.factors[1])
		return
	}
	s.cost -= s.readCost
	if len(w.path) > 1 {
		if w.readers--; w.readers == 0 {
			s.release(forStored, placed{id: p.id, at: w.home})
		}
	}
}

// A table holds the cheapest way to have each stretch of a loop, at first·n + length, for one start of the loop.
type table struct {
	start        position
	price, split []int32
}

// prices are in hundredths of a cost, which leaves room for noise to break ties.
const scale = 100

// fill prices the stretches that lie within the given one, by dynamic programming. The whole loop is (0, 2n).
func (s *search) fill(t *table, r *rule, st stage, from, within int, storing []int32) {
	n := len(r.path)
	t.price, t.split = slices.Grow(t.price[:0], 3*n*n)[:3*n*n], slices.Grow(t.split[:0], n*n)[:n*n]
	noise := s.random.Uint64()
	for length := 1; length <= min(within, longestHalf(n)); length++ {
		for first := from; first <= min(from+within-length, from+n-1); first++ {
			i := first%n*n + length
			p := r.stretches[i]
			w, price, split := &s.words[p.id], int32(0), 0
			if w.find(st, p.at+t.start) == nil {
				noise = noise*6364136223846793005 + 1 // a linear congruential step, whose top bytes break ties
				price = math.MaxInt32 / 4
				for k := 1; k < length; k++ {
					if sum := t.price[first*n+k] + t.price[(first+k)*n+length-k]; sum < price {
						price, split = sum, k
					}
				}
				price += int32(scale*s.ownCost(st)) + int32(noise>>56)
				read := int32(scale*s.readCost) + storing[i] + int32(noise>>48&0xff)
				if length == 1 || s.boldness > 0 && length < within && read < price {
					price, split = read, 0
				}
			}
			t.split[i], t.price[i], t.price[i+n*n], t.price[i+2*n*n] = int32(split), price, price, price
		}
	}
}

// storingPrices estimates, for each stretch of a loop, this move's share of the cost of storing it.
func (s *search) storingPrices(r *rule) []int32 {
	n := len(r.path)
	whole, share := make([]int32, n*n), make([]int32, n*n)
	for length := 1; length <= longestHalf(n); length++ {
		for first := range n {
			i := first*n + length
			w := &s.words[r.stretches[i].id]
			if whole[i] = scale * int32(s.readCost) / 2; length == 1 || w.readers > 0 {
				continue
			}
			whole[i] = math.MaxInt32
			for k := 1; k < length; k++ {
				whole[i] = min(whole[i], whole[first*n+k]+whole[(first+k)%n*n+length-k]+scale*int32(s.ownCost(forStored)))
			}
			share[i] = whole[i] / 100 * int32(max(s.share, 100/len(w.loops)))
		}
	}
	return share
}

// best fills tables for a few starts of the loop that put a corner of the given stretch at the site that
// computes it, and returns the one with the least price. Keeping words so near bounds the depth of the halo.
func (s *search) best(r *rule, st stage, from, within int, price func(*table) int32) *table {
	const tries = 5
	n, storing := len(r.path), s.storingPrices(r)
	var tables [2]*table
	for i := range tables {
		if tables[i] = new(table); len(s.spare) > 0 {
			tables[i], s.spare = s.spare[len(s.spare)-1], s.spare[:len(s.spare)-1]
		}
	}
	tried, least := make([]position, 0, tries), int32(math.MaxInt32)
	for range tries {
		t := tables[1]
		if t.start = -positionOf(r.vertices[(from+s.below(min(within+1, n)))%n]); len(tried) == 0 && st == forLoops {
			t.start = r.start
		}
		if slices.Contains(tried, t.start) {
			continue
		}
		tried = append(tried, t.start)
		s.fill(t, r, st, from, within, storing)
		if p := price(t); p < least {
			least, tables[0], tables[1] = p, t, tables[0]
		}
	}
	s.spare = append(s.spare, tables[1])
	return tables[0]
}

func (s *search) insert(r *rule) {
	n := len(r.path)
	cut := func(t *table) (price int32, first, length int) {
		price = math.MaxInt32
		for f := range n {
			for l := n - longestHalf(n); l <= n/2; l++ {
				if p := t.price[f*n+l] + t.price[(f+l)*n+n-l]; p < price {
					price, first, length = p, f, l
				}
			}
		}
		return price, first, length
	}
	t := s.best(r, forLoops, 0, 2*n, func(t *table) int32 {
		price, _, _ := cut(t)
		return price
	})
	_, first, length := cut(t)
	r.start = t.start
	r.halves = [2]placed{s.define(t, r, forLoops, first, length), s.define(t, r, forLoops, first+length, n-length)}
	s.spare = append(s.spare, t)
}

// defineStored gives a stretch of a loop its home.
func (s *search) defineStored(r *rule, first, length int) {
	first %= len(r.path)
	t := s.best(r, forStored, first, length, func(t *table) int32 { return t.price[first*len(r.path)+length] })
	home := s.define(t, r, forStored, first, length)
	s.change(home.id).home = home.at
	s.spare = append(s.spare, t)
}

// define takes a stretch of a loop into use, as the table says if it is new.
func (s *search) define(t *table, r *rule, st stage, first, length int) placed {
	p := r.stretch(first, length)
	p.at += t.start
	w := s.change(p.id)
	if found := w.find(st, p.at); found != nil {
		found.users++
		return p
	}
	k := int(t.split[first%len(r.path)*len(r.path)+length])
	added := spot{at: p.at, stage: st, users: 1, split: int32(k)}
	switch {
	case k > 0:
		s.cost += s.ownCost(st)
		a, b := s.define(t, r, st, first, k), s.define(t, r, st, first+k, length-k)
		if added.factors = [2]placed{a, b}; p.reversed {
			added.factors = [2]placed{{b.at, b.id, !b.reversed}, {a.at, a.id, !a.reversed}}
		}
	case length > 1 && w.readers == 0:
		s.defineStored(r, first, length)
		if found := w.find(st, p.at); found != nil {
			return p // its home is just where it is needed, so nothing reads it
		}
		fallthrough
	default:
		s.cost += s.readCost
		if length > 1 {
			w.readers++
		}
	}
	w.spots = append(w.spots, added)
	return p
}
