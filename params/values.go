package params

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"latflow/internal/phrase"
)

// setting is a key's value as the user gave it.
type setting struct {
	value any    // as decoded from TOML
	text  string // as typed, if it came from --set
	base  string // the folder that a relative path starts from
	isSet bool   // it came from --set
}

// typed is the setting that --set makes of a text: TOML, or else a bare string.
func typed(text string) setting {
	s := setting{value: text, text: text, isSet: true}
	var line map[string]any
	if toml.Unmarshal([]byte("value = "+text), &line) == nil && len(line) == 1 {
		s.value = line["value"]
	} else if x, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") {
		s.value = x // "6." and ".5" are no TOML
	}
	return s
}

// must returns nil if ok, and otherwise the refusal that says what the setting must be.
func (s setting) must(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf("must be %s, not %s", fmt.Sprintf(format, args...), describe(s.value))
}

// describe shows a decoded TOML value in a message.
func describe(value any) string {
	switch v := value.(type) {
	case string:
		return fmt.Sprintf("the text %.60q", v)
	case []any:
		return fmt.Sprintf("a list of %d", len(v))
	case map[string]any, []map[string]any:
		return "a table"
	default:
		return strings.ToLower(fmt.Sprint(v))
	}
}

// A parser turns a setting into a field's type, or says why it cannot.
type parser[T any] func(setting) (T, error)

// some is parse for an Optional.
func some[T any](parse parser[T]) parser[Optional[T]] {
	return func(s setting) (Optional[T], error) {
		value, err := parse(s)
		return Some(value), err
	}
}

// whole accepts an integer, and a float such as 1e4 that is exactly one.
func whole(value any) (int64, bool) {
	const exact = 1 << 53 // a float64 holds every integer below this
	switch v := value.(type) {
	case int64:
		return v, true
	case float64:
		return int64(v), v == math.Trunc(v) && math.Abs(v) < exact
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
		return 0, ok // for -0 too, which would make another job of the same one
	}
	return x, ok
}

func seed(s setting) (int64, error) {
	n, ok := whole(s.value)
	return n, s.must(ok, "a whole number of 64 bits with a sign")
}

func integer(lo, hi int64) parser[int] {
	return func(s setting) (int, error) {
		n, ok := whole(s.value)
		return int(n), s.must(ok && lo <= n && n <= hi, "a whole number from %d to %d", lo, hi)
	}
}

func between(lo, hi float64) parser[float64] {
	return func(s setting) (float64, error) {
		x, ok := number(s.value)
		return x, s.must(ok && lo <= x && x <= hi, "a number from %g to %g", lo, hi)
	}
}

func positive(hi float64) parser[float64] {
	return func(s setting) (float64, error) {
		x, ok := number(s.value)
		return x, s.must(ok && 0 < x && x <= hi, "a number above 0 and at most %g", hi)
	}
}

func fraction(s setting) (float64, error) {
	x, ok := number(s.value)
	return x, s.must(ok && 0 < x && x < 1, "a number above 0 and below 1")
}

func boolean(s setting) (bool, error) {
	b, ok := s.value.(bool)
	return b, s.must(ok, "true or false")
}

// text reads a string. From --set, whatever was typed counts as one.
func text(s setting) (string, error) {
	if quoted, ok := s.value.(string); ok {
		return quoted, nil
	}
	return s.text, s.must(s.isSet, "text in quotes")
}

var spellings = strings.NewReplacer("ü", "u", "\u0308", "", "luescher", "luscher", "_", "-", " ", "-")

// fold maps the ways to type an enumeration's value to one.
func fold(value string) string {
	return spellings.Replace(strings.ToLower(strings.TrimSpace(value)))
}

// oneOf reads a value of an enumeration.
func oneOf[E ~string](values ...E) parser[E] {
	return func(s setting) (E, error) {
		word, err := text(s)
		if value := E(fold(word)); err != nil || slices.Contains(values, value) {
			return value, err
		}
		hint := "the choices are"
		if near, found := phrase.Near(fold(word), values); found {
			hint = fmt.Sprintf("did you mean %q? The choices are", near)
		}
		return "", fmt.Errorf("unknown value %.60q; %s %q", word, hint, values)
	}
}

// path reads a path and returns it as seen from the working directory.
func path(s setting) (string, error) {
	name, err := text(s)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(name) == "" || strings.ContainsRune(name, 0) {
		return "", fmt.Errorf("must be a path, not %.60q", name)
	}
	if name, err = ExpandHome(name); filepath.IsAbs(name) {
		return filepath.Clean(name), err
	}
	return filepath.Join(s.base, name), err
}

// ExpandHome replaces a leading "~/" by the home folder, as a shell would.
func ExpandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return home + path[1:], err
}

// inputPath is path made absolute, so that a stored job still finds the file.
func inputPath(s setting) (string, error) {
	name, err := path(s)
	if err != nil {
		return "", err
	}
	abs, err := filepath.Abs(name)
	if !utf8.ValidString(abs) {
		return "", fmt.Errorf("the path %q is not UTF-8, so job.toml cannot record it", abs)
	}
	return abs, err
}

// list returns a setting's lo to hi entries, which what describes.
func (s setting) list(lo, hi int, what string) ([]any, error) {
	items, ok := s.value.([]any)
	return items, s.must(ok && lo <= len(items) && len(items) <= hi, "a list of %d to %d %s", lo, hi, what)
}

// listOf reads a list whose entries parse reads.
func listOf[T any](parse parser[T], lo, hi int, what string) parser[[]T] {
	return func(s setting) ([]T, error) {
		items, err := s.list(lo, hi, what)
		if err != nil {
			return nil, err
		}
		return each(items, parse)
	}
}

func each[T any](items []any, parse parser[T]) ([]T, error) {
	values := make([]T, len(items))
	for i, item := range items {
		var err error
		if values[i], err = parse(setting{value: item}); err != nil {
			return nil, fmt.Errorf("each entry %w", err)
		}
	}
	return values, nil
}

// perAxis reads a list of whole numbers from lo to MaxVolume.
func perAxis(lo int64, example string) parser[[]int] {
	return func(s setting) ([]int, error) {
		items, ok := s.value.([]any)
		if !ok {
			return nil, s.must(ok, "a list such as %s", example)
		}
		return each(items, func(item setting) (int, error) {
			n, ok := whole(item.value)
			return int(n), item.must(ok && lo <= n && n <= MaxVolume, "a whole number from %d to 2^32", lo)
		})
	}
}

// extents reads the size of a lattice.
func extents(s setting) ([]int, error) {
	size, err := perAxis(2, "[16, 16]")(s)
	switch {
	case err != nil:
		return nil, err
	case len(size) < 2 || len(size) > 4:
		return nil, fmt.Errorf("must have 2 to 4 extents, not %d", len(size))
	case !Lattice{Size: size}.Within(MaxVolume):
		return nil, fmt.Errorf("%s has more than 2^32 sites, which is the limit", literal(size))
	}
	return size, nil
}
