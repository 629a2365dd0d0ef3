package coupling

// A mirror says how a kernel's values change under the theory's reflection,
// complex conjugation or φ → -φ: value i becomes sign times value from.
type mirror []struct {
	from int
	sign float64
}

func newMirror(values int) mirror {
	m := make(mirror, values)
	for i := range m {
		m[i].from, m[i].sign = i, 1
	}
	return m
}

func (m mirror) reverse(offset, count int) {
	for i := range count {
		m[offset+i].from = offset + count - 1 - i
	}
}

// average sets to = (a + mirrored b)/2, row by row.
func (m mirror) average(to, a, b []float64) {
	for start := 0; start < len(to); start += len(m) {
		to, a, b := to[start:][:len(m)], a[start:][:len(m)], b[start:][:len(m)]
		for i, image := range m {
			to[i] = 0.5 * (a[i] + image.sign*b[image.from])
		}
	}
}

// fold numbers the values that a kernel keeps if it is its own mirror image. No sign may be negative.
func (m mirror) fold() (slots []int, count int) {
	for i, image := range m {
		if image.from < i {
			slots = append(slots, slots[image.from])
		} else {
			slots = append(slots, count)
			count++
		}
	}
	return slots, count
}
