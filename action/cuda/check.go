package cuda

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/action/cpu"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
)

const (
	trialSamples = 2
	// tolerance is relative to the largest number of a result, or to 1.
	tolerance = 1e-10
)

// A trial is one small batch on the CPU and on the GPU.
type trial struct {
	cpu *cpu.Backend
	gpu *Backend
}

// checkOnce compares the GPU with the CPU, unless that text has passed already.
func (b *Backend) checkOnce(text string, compare func(*trial) error) error {
	if b.trusted || b.GPU.checked[b.source(text)] {
		return nil
	}
	// The extents differ, and each sample ends within its second warp or later.
	lattice := decomp.NewLattice(map[int][]int{2: {7, 5}, 3: {3, 4, 5}, 4: {3, 2, 4, 3}}[b.layout.Dims]...)
	kernels := kernel.Available()[0]
	t := &trial{cpu.New(cpu.Config{Lattice: lattice, Group: b.Group(), Kernels: kernels, Samples: kernels.Lanes}),
		New(Config{GPU: b.GPU, Lattice: lattice, Group: b.Group(), Samples: trialSamples})}
	t.gpu.trusted = true
	defer t.cpu.Close()
	defer t.gpu.Close()
	if err := compare(t); err != nil {
		return fmt.Errorf("%s disagrees with the CPU on a test field, so its results cannot be trusted: %w", b.GPU.Name(), err)
	}
	b.GPU.checked[b.source(text)] = true
	return nil
}

// rows visits the rows along x of a field on both sides.
func (t *trial) rows(shape fields.Shape, onCPU, onGPU action.Field, visit func(at []int, cpu, gpu action.Block, row []float64)) {
	lattice, g := t.cpu.Lattice(), t.cpu.Group()
	reals, starts := shape.Kind.FileReals(g), decomp.Box{Hi: lattice.Size}
	starts.Hi[0] = 1
	row := make([]float64, lattice.Size[0]*shape.Components*reals)
	for sample := range trialSamples {
		for site := range starts.Sites() {
			visit(site[:lattice.Dims], t.cpu.Host(onCPU, sample), t.gpu.Host(onGPU, sample), row)
		}
	}
}

// random returns the same field on both sides: Haar matrices, or else normal numbers.
func (t *trial) random(shape fields.Shape, step int) (onCPU, onGPU action.Field) {
	p, op := program.New(t.cpu.Lattice().Dims, t.cpu.Group()), program.Gaussian
	if shape.Kind == fields.Matrix {
		op = program.Haar
	}
	for c := range shape.Components {
		p.Store(0, c, p.Draw(op, shape.Kind, c, nil))
	}
	onCPU, onGPU = t.cpu.NewField(shape), t.gpu.NewField(shape)
	t.cpu.Run(p.Compile(), action.Call{Fields: [3]action.Field{onCPU}, Draw: fields.Draw{Step: step}})
	t.rows(shape, onCPU, onGPU, func(at []int, cpu, gpu action.Block, row []float64) {
		cpu.ReadRow(at, row)
		gpu.WriteRow(at, row)
	})
	return onCPU, onGPU
}

// program compares the outputs of a program, and all of its fields.
func (t *trial) program(p *program.Program, pl *plan) error {
	key := fields.NewKey(1)
	onCPU := action.Call{Draw: fields.Draw{Key: key, Step: 5, FirstChain: 3}, Flags: []bool{false, true}}
	for i := range pl.params {
		onCPU.Params = append(onCPU.Params, key.Uniform(i, 0))
	}
	onGPU := onCPU
	p = p.On(nil)
	for i, shape := range pl.shapes {
		if shape.Components > 0 {
			onCPU.Fields[i], onGPU.Fields[i] = t.random(shape, i)
		}
		if pl.writes[i] && pl.readsShifted[i] && len(p.Phases) == 1 { // a local update, which needs a colour
			p = p.On(sitesWhere(t.cpu.Lattice(), func(_, x int) bool { return x == 0 }))
		}
	}
	t.cpu.Prepare(p)
	sums := t.gpu.Run(p, onGPU)
	for i, want := range slices.Collect(slices.Chunk(t.cpu.Run(p, onCPU), t.cpu.Samples())) {
		if err := agree(fmt.Sprint("sum ", i), sums[i*trialSamples:][:trialSamples], want); err != nil {
			return err
		}
	}
	for i, shape := range pl.shapes {
		if shape.Components == 0 {
			continue
		}
		var got, want []float64
		t.rows(shape, onCPU.Fields[i], onGPU.Fields[i], func(at []int, cpu, gpu action.Block, row []float64) {
			cpu.ReadRow(at, row)
			want = append(want, row...)
			gpu.ReadRow(at, row)
			got = append(got, row...)
		})
		if err := agree(fmt.Sprint("field ", i), got, want); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) polyakov() error {
	onCPU, onGPU := t.random(fields.Shape{Kind: fields.Matrix, Components: t.cpu.Lattice().Dims}, 0)
	var got, want []float64
	expected := t.cpu.Polyakov(onCPU)
	for s, z := range t.gpu.Polyakov(onGPU) {
		got, want = append(got, real(z), imag(z)), append(want, real(expected[s]), imag(expected[s]))
	}
	return agree("the Polyakov loop", got, want)
}

func agree(what string, got, want []float64) error {
	scale := max(1, slices.Max(want), -slices.Min(want))
	for i, x := range got {
		if !(math.Abs(x-want[i]) <= tolerance*scale) {
			return fmt.Errorf("%s has %v in place of %v", what, x, want[i])
		}
	}
	return nil
}
