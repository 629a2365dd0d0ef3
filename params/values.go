package params

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"latflow/internal/phrase"
)

// This file reads one key as one type. A key that is left out, or refused,
// gives an unset or zero value.

func (r *reader) has(key string) bool {
	_, ok := r.given[key]
	return ok
}

func (r *reader) require(key, example string) {
	if !r.has(key) {
		section, name := splitKey(key)
		r.fail(key, "missing; under [%s], write for example %s = %s", section, name, example)
	}
}

// whole accepts an integer, and a float such as 1e4 that is exactly one.
func whole(value any) (int64, bool) {
	switch v := value.(type) {
	case int64:
		return v, true
	case float64:
		return int64(v), v == math.Trunc(v) && math.Abs(v) < 1<<53
	}
	return 0, false
}

// number accepts a float or an integer.
func number(value any) (float64, bool) {
	if n, ok := value.(int64); ok {
		return float64(n), true
	}
	x, ok := value.(float64)
	if x == 0 {
		x = 0 // -0 would make another job of the same one
	}
	return x, ok
}

func (r *reader) seed() Optional[int64] {
	s, given := r.given["seed"]
	if !given {
		return Optional[int64]{}
	}
	n, ok := whole(s.value)
	if !ok {
		r.fail("seed", "must be a whole number of 64 bits with a sign, not %s", describe(s.value))
	}
	return Some(n)
}

func (r *reader) integer(key string, lo, hi int64) Optional[int] {
	s, given := r.given[key]
	if !given {
		return Optional[int]{}
	}
	n, ok := whole(s.value)
	if !ok || n < lo || n > hi {
		r.fail(key, "must be a whole number from %d to %d, not %s", lo, hi, describe(s.value))
		return Optional[int]{}
	}
	return Some(int(n))
}

// real reads a number that satisfies valid, which want puts into words. Each
// valid is a conjunction of comparisons, so NaN fails it.
func (r *reader) real(key, want string, valid func(float64) bool) Optional[float64] {
	s, given := r.given[key]
	if !given {
		return Optional[float64]{}
	}
	x, ok := number(s.value)
	if !ok || !valid(x) {
		r.fail(key, "must be %s, not %s", want, describe(s.value))
		return Optional[float64]{}
	}
	return Some(x)
}

func (r *reader) between(key string, lo, hi float64) Optional[float64] {
	return r.real(key, fmt.Sprintf("a number from %g to %g", lo, hi), func(x float64) bool { return x >= lo && x <= hi })
}

func (r *reader) positive(key string, hi float64) Optional[float64] {
	return r.real(key, fmt.Sprintf("a number above 0 and at most %g", hi), func(x float64) bool { return x > 0 && x <= hi })
}

func (r *reader) boolean(key string) bool {
	s, given := r.given[key]
	b, ok := s.value.(bool)
	if given && !ok {
		r.fail(key, "must be true or false, not %s", describe(s.value))
	}
	return b
}

// text reads a string. From --set, whatever was typed counts as one.
func (r *reader) text(key string) (string, bool) {
	s, given := r.given[key]
	if text, ok := s.value.(string); ok {
		return text, true
	}
	if given && !s.isSet {
		r.fail(key, "must be text in quotes, not %s", describe(s.value))
	}
	return s.text, s.isSet
}

// choice reads one of an enumeration's values; the first is the default.
func choice[E ~string](r *reader, key string, values ...E) E {
	text, given := r.text(key)
	if !given {
		return values[0]
	}
	if value := E(fold(text)); slices.Contains(values, value) {
		return value
	}
	hint := "the choices are"
	if near, found := phrase.Near(fold(text), values); found {
		hint = fmt.Sprintf("did you mean %q? The choices are", near)
	}
	r.fail(key, "unknown value %.60q; %s %q", text, hint, values)
	return values[0]
}

// path reads a path and returns it as seen from the working directory.
func (r *reader) path(key string) string {
	text, given := r.text(key)
	switch {
	case !given:
		return ""
	case strings.TrimSpace(text) == "" || strings.ContainsRune(text, 0):
		r.fail(key, "must be a path, not %.60q", text)
		return ""
	}
	text, err := ExpandHome(text)
	if err != nil {
		r.fail(key, "%v", err)
	}
	if filepath.IsAbs(text) {
		return filepath.Clean(text)
	}
	return filepath.Join(r.given[key].base, text)
}

// ExpandHome replaces a leading "~/" by the home folder, as a shell would.
func ExpandHome(path string) (string, error) {
	if !strings.HasPrefix(path+"/", "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return home + path[1:], err
}

// inputPath is path made absolute, so that a stored job still finds the file.
func (r *reader) inputPath(key string) string {
	path := r.path(key)
	if path == "" {
		return ""
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		r.fail(key, "%v", err)
	} else if !utf8.ValidString(abs) {
		r.fail(key, "the path %q is not UTF-8, so job.toml cannot record it", abs)
	}
	return abs
}

// list returns a key's list of lo to hi entries, which what describes.
func (r *reader) list(key string, lo, hi int, what string) []any {
	s, given := r.given[key]
	list, ok := s.value.([]any)
	if given && (!ok || len(list) < lo || len(list) > hi) {
		r.fail(key, "must be a list of %d to %d %s, not %s", lo, hi, what, describe(s.value))
		return nil
	}
	return list
}

// integers converts a list of whole numbers from lo to MaxVolume.
func (r *reader) integers(key string, value any, lo int64, example string) []int {
	list, ok := value.([]any)
	if !ok {
		r.fail(key, "must be a list such as %s, not %s", example, describe(value))
		return nil
	}
	numbers := make([]int, len(list))
	for i, item := range list {
		n, ok := whole(item)
		if !ok || n < lo || n > MaxVolume {
			r.fail(key, "each entry must be a whole number from %d to 2^32, not %s", lo, describe(item))
			return nil
		}
		numbers[i] = int(n)
	}
	return numbers
}

// extents reads the size of a lattice.
func (r *reader) extents(key string) []int {
	if !r.has(key) {
		return nil
	}
	size := r.integers(key, r.given[key].value, 2, "[16, 16]")
	if len(size) < 2 || len(size) > 4 {
		r.fail(key, "must have 2 to 4 extents, not %d", len(size))
		return nil
	}
	volume := 1
	for _, extent := range size {
		if extent > MaxVolume/volume {
			r.fail(key, "%s has more than 2^32 sites, which is the limit", literal(size))
			return nil
		}
		volume *= extent
	}
	return size
}

// loops reads a list of [R, T] pairs.
func (r *reader) loops(key string) []Loop {
	const example = "[[1, 2], [2, 2]]"
	var loops []Loop
	for _, item := range r.list(key, 0, MaxWilsonLoops, "pairs, such as "+example) {
		if pair, _ := item.([]any); len(pair) != 2 {
			r.fail(key, "each entry must be a pair [R, T], as in %s, not %s", example, describe(item))
			return nil
		}
		sides := r.integers(key, item, 1, example)
		if sides == nil {
			return nil
		}
		loop := Loop{R: sides[0], T: sides[1]}
		if slices.Contains(loops, loop) {
			r.fail(key, "%s is given twice", literal(sides))
		}
		loops = append(loops, loop)
	}
	return loops
}
