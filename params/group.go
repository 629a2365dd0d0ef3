package params

import (
	"fmt"
	"regexp"
	"strconv"

	"latflow/internal/lie"
)

// Group is SU(N) if Special, else U(N).
type Group = lie.Group

var groupName = regexp.MustCompile(`(?i)^\s*(s?)u\s*(?:(\d+)|\(\s*(\d+)\s*\))\s*$`)

// ParseGroup reads a name such as "SU(3)", "su3" or "u1".
func ParseGroup(name string) (Group, error) { return parseGroup(name, MaxN) }

// ParseMatrixGroup is ParseGroup for one matrix, whose N may reach MaxMatrixN.
func ParseMatrixGroup(name string) (Group, error) { return parseGroup(name, MaxMatrixN) }

func parseGroup(name string, maxN int) (Group, error) {
	m := groupName.FindStringSubmatch(name)
	if m == nil {
		return Group{}, fmt.Errorf("%.60q is not a group; write U(1), SU(N) or U(N), such as \"SU(3)\"", name)
	}
	n, err := strconv.Atoi(m[2] + m[3])
	if err != nil || n < 1 || n > maxN {
		return Group{}, fmt.Errorf("%.60q needs an N from 1 to %d", name, maxN)
	}
	g := Group{N: n, Special: m[1] != ""}
	if g.Special && n == 1 {
		return Group{}, fmt.Errorf("SU(1) has one element; did you mean %q?", "U(1)")
	}
	return g, nil
}
