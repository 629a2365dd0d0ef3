package params

import "testing"

func TestChangesTarget(t *testing.T) {
	for key, want := range map[string]bool{
		"theory.beta": true, "theory.action": true, "theory.m2": true, "theory.lambda": true, "theory.coefficients": true,
		"theory.kind": false, "theory.group": false, "theory.theta": false, "prior.beta": false, "lattice.size": false,
	} {
		if ChangesTarget(key) != want {
			t.Errorf("%s: want %v", key, want)
		}
	}
}
