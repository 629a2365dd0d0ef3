// Package reference holds known values for tests to compare with.
package reference

import (
	"fmt"

	"latflow/params"
)

// Torus is a 2D lattice with the Wilson action and its exact values, to nine
// decimals. Z uses the normalised Haar measure; a loop is ⟨Re tr W⟩/N.
type Torus struct {
	Group params.Group
	Beta  float64
	Size  []int

	LogZ      float64
	Plaquette float64
	Wilson1x2 float64
	Wilson2x2 float64
	Q2        float64 // ⟨Q²⟩; 0 for SU(N), which has no charge in 2D
}

// String returns a name for a subtest, such as "SU(3)_beta6_16x16".
func (t Torus) String() string {
	return fmt.Sprintf("%s_beta%g_%dx%d", t.Group, t.Beta, t.Size[0], t.Size[1])
}

// Observables returns the values by the names that a run gives them.
func (t Torus) Observables() map[string]float64 {
	values := map[string]float64{"plaquette": t.Plaquette, "wilson_1x2": t.Wilson1x2, "wilson_2x2": t.Wilson2x2}
	if !t.Group.Special {
		values["q2"] = t.Q2
	}
	return values
}

// Tori returns the table.
func Tori() []Torus {
	u1 := params.Group{N: 1}
	su2 := params.Group{N: 2, Special: true}
	su3 := params.Group{N: 3, Special: true}
	su4 := params.Group{N: 4, Special: true}
	return []Torus{
		{u1, 1, []int{16, 16}, 60.394075778, 0.446389966, 0.199264002, 0.039706142, 10.402876443},
		{u1, 2, []int{16, 16}, 210.942346620, 0.697774658, 0.486889473, 0.237061359, 4.957195681},
		{u1, 3, []int{16, 16}, 405.838751184, 0.809985294, 0.656076176, 0.430435949, 2.831564720},
		{u1, 4, []int{16, 16}, 620.793035652, 0.863522611, 0.745671300, 0.556025687, 1.933878542},
		{u1, 5, []int{16, 16}, 845.998534611, 0.893383137, 0.798133430, 0.637016971, 1.473486660},
		{u1, 6, []int{16, 16}, 1077.295392020, 0.912359304, 0.832399500, 0.692888928, 1.194701448},
		{u1, 7, []int{16, 16}, 1312.638186266, 0.925532211, 0.856609873, 0.733780476, 1.006414158},
		{u1, 2, []int{8, 8}, 52.735586655, 0.697774658, 0.486889473, 0.237061360, 1.239298911},
		{u1, 3, []int{4, 4}, 25.431329133, 0.815850973, 0.673255610, 0.480783391, 0.105701122},
		{su2, 1.8, []int{16, 16}, 97.496040611, 0.399372380, 0.159498298, 0.025439707, 0},
		{su2, 2.2, []int{16, 16}, 141.807248313, 0.464479025, 0.215740765, 0.046544078, 0},
		{su2, 2.7, []int{16, 16}, 205.788816471, 0.532970734, 0.284057803, 0.080688835, 0},
		{su2, 8, []int{4, 4}, 73.718209082, 0.820306823, 0.674810306, 0.462786068, 0},
		{su3, 4, []int{16, 16}, 135.659112137, 0.279619149, 0.078186869, 0.006113186, 0},
		{su3, 5, []int{16, 16}, 216.846542186, 0.353954437, 0.125283743, 0.015696016, 0},
		{su3, 6, []int{16, 16}, 316.387863449, 0.422531740, 0.178533071, 0.031874057, 0},
		{su3, 8, []int{16, 16}, 563.127922546, 0.535753990, 0.287032338, 0.082387563, 0},
		{su3, 12, []int{16, 16}, 1192.235107303, 0.677672037, 0.459239390, 0.210900818, 0},
		{su3, 6, []int{8, 8}, 79.096965862, 0.422531740, 0.178533071, 0.031874057, 0},
		{su3, 18, []int{4, 4}, 145.244244895, 0.782424070, 0.613143764, 0.379420556, 0},
		{su4, 10, []int{8, 8}, 108.922514691, 0.356514765, 0.127102778, 0.016155116, 0},
	}
}
