package cpu

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
)

// A plan is all that can be worked out about a program before its arguments are known.
type plan struct {
	*sweep
	places             [][]program.Place // by phase
	ghostReads, writes []program.Place
	hasShell           bool
	shares             []share // by worker
}

// A share is one worker's part of a plan.
type share struct {
	interior, shell []*boxPlan
	ringBytes       int
	phases          []*boundPhase // made by the worker
}

type boxPlan struct {
	decomp.Box
	rings
	phases []phasePlan
}

// A phasePlan lists the sheets of a phase's region, with z fastest.
type phasePlan struct {
	region decomp.Box
	sheets [][]*visit
}

// A visit is a patch of a sheet, with a table for each of the phase's places.
type visit struct {
	*patch
	tables []*table
	rim    bool // its sites belong to another box, which counts them in the outputs
}

func (b *Backend) newPlan(p *program.Program) *plan {
	pl := &plan{sweep: b.newSweep(p), shares: make([]share, b.Threads)}
	for i := range p.Phases {
		phase := &p.Phases[i]
		pl.places = append(pl.places, places(phase))
		for _, in := range phase.Code {
			if in.Dst.Space == program.InField {
				pl.writes = append(pl.writes, in.Dst)
			}
			for _, arg := range in.Args {
				for mu, ranks := range b.Grid {
					outside := arg.Offset[mu] != 0 || phase.Lo[mu] > 0 || phase.Hi[mu] > 0
					read := program.Place{Index: arg.Index, Component: arg.Component}
					if arg.Space == program.InField && ranks > 1 && outside && !slices.Contains(pl.ghostReads, read) {
						pl.ghostReads = append(pl.ghostReads, read)
					}
				}
			}
		}
	}
	planned := func(sh *share, box decomp.Box) (plans []*boxPlan) {
		for _, strip := range pl.strips(box) {
			bp := b.newBoxPlan(pl, strip)
			plans, sh.ringBytes = append(plans, bp), max(sh.ringBytes, int(bp.bytes))
		}
		return plans
	}
	interior, shell := pl.peel()
	pl.hasShell = len(shell) > 0
	for w, box := range interior.Share(b.Threads) {
		pl.shares[w].interior = planned(&pl.shares[w], box)
	}
	for _, face := range shell {
		for w, box := range face.Share(b.Threads) {
			pl.shares[w].shell = append(pl.shares[w].shell, planned(&pl.shares[w], box)...)
		}
	}
	return pl
}

func (b *Backend) newBoxPlan(pl *plan, box decomp.Box) *boxPlan {
	bp := &boxPlan{Box: box, rings: pl.rings(box)}
	for i := range pl.Phases {
		phase := &pl.Phases[i]
		pp := phasePlan{region: pl.region(box, phase)}
		counts := slices.ContainsFunc(phase.Code, func(in program.Instruction) bool { return in.Op == program.Accumulate })
		type variant struct {
			key patchKey
			rim bool
		}
		visits := map[variant]*visit{}
		add := func(list []*visit, key patchKey, rim bool) []*visit {
			v := visits[variant{key, rim}]
			if v == nil {
				v = &visit{patch: b.patch(key), rim: rim}
				for _, p := range pl.places[i] {
					v.tables = append(v.tables, v.table(pl.sweep, bp, p))
				}
				visits[variant{key, rim}] = v
			}
			if len(v.sites) == 0 {
				return list
			}
			return append(list, v)
		}
		for t := pp.region.Lo[pl.t]; t < pp.region.Hi[pl.t]; t++ {
			for z := pp.region.Lo[pl.z]; z < pp.region.Hi[pl.z]; z++ {
				whole, own := pl.patchKey(pp.region, z, t), pl.patchKey(box, z, t)
				inside := z >= box.Lo[pl.z] && z < box.Hi[pl.z] && (pl.closed(box, pl.t) || t >= box.Lo[pl.t] && t < box.Hi[pl.t])
				if inside && counts {
					whole.hole = own.box
					pp.sheets = append(pp.sheets, add(add(nil, own, false), whole, true))
				} else {
					pp.sheets = append(pp.sheets, add(nil, whole, true))
				}
			}
		}
		bp.phases = append(bp.phases, pp)
	}
	return bp
}
