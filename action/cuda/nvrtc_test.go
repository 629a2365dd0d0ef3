package cuda_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"latflow/action"
	"latflow/action/cuda"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/testkit/cudatest"
	"latflow/internal/testkit/need"
	"latflow/internal/testkit/rig"
)

// A listener is a device that only takes down what it is asked to compile.
type listener struct {
	cuda.Device
	source string
}

func (l *listener) Compile(library string, texts []string) ([]cuda.Kernel, error) {
	l.source = library
	for i, text := range texts {
		l.source += fmt.Sprintf("#define run run%d\n%s#undef run\n", i, text)
	}
	return nil, errors.ErrUnsupported
}

// sourceOf returns all kernels of a space as one source.
func sourceOf(dims int, g fields.Group, announce func(*action.Space)) string {
	l := &listener{}
	b := cuda.New(cuda.Config{GPU: cuda.NewGPU(l), Lattice: decomp.NewLattice(slices.Repeat([]int{8}, dims)...), Group: g, Samples: 1})
	announce(action.Links(b))
	_ = b.Compile()
	return l.source
}

func compileWithNVRTC(t *testing.T, dims int, g fields.Group, announce func(*action.Space)) {
	compile, err := cuda.OpenNVRTC()
	if err != nil {
		t.Log(err)
		need.Tool(t, "NVRTC", false)
	}
	source := sourceOf(dims, g, announce)
	if image, err := compile(source); err != nil || !bytes.HasPrefix(image, []byte("\x7fELF")) {
		t.Errorf("%v in %dD: no machine code: %v", g, dims, err)
	} else {
		t.Logf("%v in %dD: %d kernels, %d kB for sm_90", g, dims, strings.Count(source, "#undef run"), len(image)/1000)
	}
	_, err = compile("__global__ void run() { absent(); }")
	wantError(t, err, "NVRTC_ERROR_COMPILATION", "absent")
}

// training announces the programs of a flow and of least squares.
func training(order int) func(*action.Space) {
	return func(s *action.Space) {
		flow, theory := newFlow(s.Lattice().Dims, s.Group(), order), action.Gauge{}.Bind(s)
		s.Prepare(flow.Program, program.Features(s.Lattice().Dims, s.Group(), flow.Basis.Terms, len(flow.Basis.Terms)))
		theory.Heatbath()
		theory.Overrelax()
	}
}

func TestNVRTCCompiles(t *testing.T) {
	compileWithNVRTC(t, 2, rig.U(1), training(0))
	compileWithNVRTC(t, 2, rig.SU(2), training(0))
	compileWithNVRTC(t, 2, rig.SU(3), func(*action.Space) {})
}

// Compile compares these with the CPU. The second is long enough to call its operations.
func TestSecondOrderFlow(t *testing.T) {
	flow := newFlow(2, rig.SU(3), 2)
	programs := []*program.Program{flow.Program, program.Features(2, rig.SU(3), flow.Basis.Terms, len(flow.Basis.Terms))}
	if !strings.Contains(sourceOf(2, rig.SU(3), func(s *action.Space) { s.Prepare(programs...) }), "\ncall<") {
		t.Error("no phase is long enough for this test")
	}
	b := newBackend(t, &cudatest.Host{}, rig.SU(3), 1, 16, 16)
	b.Prepare(programs...)
	if err := b.Compile(); err != nil {
		t.Error(err)
	}
}
