package archive

import (
	"cmp"
	"regexp"
	"slices"

	"latflow/measure/interleaving"
)

// chainsOf gives the chain of each of a run's files, which are in order. The doubt is the reason if there may be more
// chains than they can show.
func chainsOf(run []origin) (chains []int, doubt string, err error) {
	var indices []int
	for _, o := range run {
		indices = append(indices, o.index)
	}
	n := cmp.Or(run[0].chains, chainsInGaps(indices))
	if n == 0 {
		if n, err = chainsInRepeats(run); err != nil {
			return nil, "", err
		}
		if n == 0 && hidesChains(indices) {
			doubt = "these copies may alternate between chains, and are too few or have too many gaps to show it: measure them in their run's folder"
		}
		for i := range indices {
			indices[i] = i
		}
	}
	for _, index := range indices {
		chains = append(chains, index%max(n, 1))
	}
	return chains, doubt, nil
}

// hidesChains reports whether sorted indices could be those of several chains, which the observables would fail to show.
func hidesChains(indices []int) bool {
	const filesPerGap = 50 // a gap shifts the turn of the chains
	gaps := 0
	for i, index := range indices[1:] {
		if index != indices[i]+1 {
			gaps++
		}
	}
	return gaps < len(indices)-1 && len(indices) < max(interleaving.FewFiles, filesPerGap*gaps)
}

// chainsInGaps returns the number of chains if the sorted indices of a run's configurations show several, or else 0.
// A run of n chains saves n consecutive indices at a time, from a multiple of n, and then leaves out multiples of n.
func chainsInGaps(indices []int) int {
	var starts []int // of the runs of consecutive indices
	longest, last := 1, -2
	for _, index := range indices {
		if index < 0 || index <= last {
			return 0
		}
		if index > last+1 {
			starts = append(starts, index)
		}
		longest, last = max(longest, index-starts[len(starts)-1]+1), index
	}
	// The first run may have lost its beginning. One gap alone may be files that are missing from a single chain.
	if longest == 1 || len(starts) < 3 || slices.ContainsFunc(starts[1:], func(start int) bool { return start%longest != 0 }) {
		return 0
	}
	return longest
}

var digits = regexp.MustCompile(`\d+`)

// chainsInRepeats returns the number of chains that rejected steps show, or 0 if there are too few. In n chains that alternate,
// such a step repeats the file n places before it, here and there. Any other repeat is a copy, and is refused.
func chainsInRepeats(run []origin) (int, error) {
	last, lag, regular := map[uint64]int{}, 0, true
	var repeats []int
	var furthest error
	for i, o := range run {
		j, repeated := last[o.signature]
		if last[o.signature] = i; !repeated || o.signature == 0 {
			continue
		}
		if numbers := digits.FindAllString(o.path, -1); numbers != nil && slices.Equal(numbers, digits.FindAllString(run[j].path, -1)) {
			return 0, sameConfiguration(run[j].path, o.path)
		}
		if repeats, regular = append(repeats, i), regular && (lag == 0 || i-j == lag); i-j > lag {
			lag, furthest = i-j, sameConfiguration(run[j].path, o.path)
		}
	}
	switch block := lag > 1 && repeats[len(repeats)-1]-repeats[0] < len(repeats); {
	case block && regular && len(repeats) <= 2 && interleaving.Teeth*lag <= len(run):
		return 0, nil // rare rejections, which are too few to rely on
	case block || !regular:
		return 0, furthest
	}
	return lag, nil
}
