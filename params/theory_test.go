package params

import (
	"strings"
	"testing"
)

func TestChangesTarget(t *testing.T) {
	for key, want := range map[string]bool{
		"theory.beta": true, "theory.action": true, "theory.c1": true, "theory.m2": true, "theory.lambda": true, "theory.coefficients": true,
		"theory.kind": false, "theory.group": false, "theory.theta": false, "prior.beta": false, "lattice.size": false,
	} {
		if ChangesTarget(key) != want {
			t.Errorf("%s: want %v", key, want)
		}
	}
}

func TestC1StandsInPlaceOfANamedAction(t *testing.T) {
	for keys, want := range map[string]string{
		"theory.c1=-0.2":                       "SU(3), c1 = -0.2, beta = 6",
		"theory.c1=-0.331":                     "SU(3), iwasaki action, beta = 6",
		"theory.c1=0":                          "SU(3), wilson action, beta = 6",
		"theory.c1=11":                         "theory.c1: must be",
		"theory.c1=-0.2 theory.action=iwasaki": "remove one of them",
		"theory.c1=0.1 lattice.size=[2,4]":     "needs every extent above 2",
	} {
		job, err := Parse("job.toml", nil, strings.Fields("lattice.size=[4,4] theory.group=su3 theory.beta=6 sample.method=heatbath "+keys))
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && job.Theory.String() != want {
			t.Errorf("%s gives %v and the error %v, want %q", keys, job, err, want)
		}
	}
}
