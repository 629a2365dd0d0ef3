package nn

import "latflow/internal/kernel/conv"

// A transform makes each of its rows from count rows of another matrix.
type transform struct {
	terms       []conv.Term
	rows, count int
}

// A sparse matrix lists the terms of each row.
type sparse [][]conv.Term

func (m sparse) add(to, from int, factor float64) {
	if factor != 0 {
		m[to] = append(m[to], conv.Term{Index: int32(from), Factor: float32(factor)})
	}
}

func (m sparse) transposed(columns int) sparse {
	t := make(sparse, columns)
	for r, terms := range m {
		for _, term := range terms {
			t.add(int(term.Index), r, float64(term.Factor))
		}
	}
	return t
}

// transform pads the rows to one length. It fails if one is too long.
func (m sparse) transform() (t transform, ok bool) {
	t.rows, t.count = len(m), 2
	for _, terms := range m {
		t.count = max(t.count, (len(terms)+1)/2*2)
	}
	for _, terms := range m {
		t.terms = append(append(t.terms, terms...), make([]conv.Term, t.count-len(terms))...)
	}
	return t, t.count <= 4
}
