package anneal

import (
	"slices"

	"latflow/action"
	"latflow/fields"
	"latflow/sampler"
)

// A pilotChain is heatbath chains on one member, whose coupling may change.
type pilotChain struct {
	theory *action.PathTheory
	update sampler.Update
	U, V   action.Field
	draw   fields.Draw
	halted func() bool
}

func (c *pilotChain) run(time float64, steps int) {
	rows := slices.Repeat([][]float64{{0}}, c.theory.On().Samples())
	for c.theory.MoveTo(time); steps > 0 && !c.halted(); steps-- {
		c.draw.Step++
		c.update.Step(c.U, sampler.Move{Draw: c.draw}, rows)
	}
}

// withChains lets bind set up each member, and then work use the thermalised chains.
func (t *pilot) withChains(bind func(*action.Space), work func(*action.Team, []*pilotChain) error) error {
	team, err := t.host.Team(action.Workload{Shape: t.small, Samples: pilotChains, Resident: true, Alone: true})
	if err != nil {
		return err
	}
	defer team.Close()
	var chains []*pilotChain
	for m, space := range team.Members {
		theory := action.PathOf(t.job).Bind(space)
		chains = append(chains, &pilotChain{theory, sampler.NewHeatbath(theory, pilotOverrelax), space.NewConfiguration(), space.NewConfiguration(),
			fields.Draw{Key: t.key().For("pilot"), FirstChain: team.First(m)}, t.host.Halted})
		bind(space)
	}
	team.Each(pilotChains, func(m int) {
		team.Members[m].Cold(chains[m].U)
		chains[m].run(0, pilotThermalize)
	})
	return work(team, chains)
}

// climb returns log w of the pilot's samples, and the part of it that is due to the flow.
func (t *pilot) climb(p protocol) (ofFlow, total []float64, err error) {
	var climbers []*climber
	bind := func(space *action.Space) { climbers = append(climbers, t.bindClimber(space, p)) }
	err = t.withChains(bind, func(team *action.Team, chains []*pilotChain) error {
		for round := range t.rounds {
			t.host.Advance(round)
			for _, row := range team.Collect(pilotChains, parts, func(m int, rows [][]float64) {
				c, draw := chains[m], fields.Draw{Key: t.key().For("pilot stages"), FirstChain: round*pilotChains + team.First(m)}
				c.run(0, t.job.Theory.Dims-1)
				team.Members[m].Copy(c.V, c.U)
				for k := 0; k < p.stages && !t.host.Halted(); k++ {
					climbers[m].Climb(c.V, k, draw, rows)
				}
			}) {
				ofFlow, total = append(ofFlow, row[byFlow]), append(total, row[byFlow]+row[byStep])
			}
			if err := t.host.MayGoOn(); err != nil {
				return err
			}
		}
		return nil
	})
	return ofFlow, total, err
}
