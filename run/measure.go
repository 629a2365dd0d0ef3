package run

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"latflow/action"
	"latflow/fields"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/params"
)

// MeasureOptions say what to measure on files.
type MeasureOptions struct {
	// Flow asks for the Wilson flow up to FlowTime, or with FlowAuto, until past t0 and w0.
	Flow, FlowAuto     bool
	FlowTime, FlowStep float64
	Progress           Progress
}

// A Measurement holds the observables of one file.
type Measurement struct {
	FileFacts
	Names  []string            `json:"-"`
	Values []float64           `json:"-"`
	Flow   []measure.FlowPoint `json:"-"`
	flux   []float64
}

// MarshalJSON gives each observable a key, in order.
func (m Measurement) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(m.FileFacts)
	add := func(key string, value any) {
		var member []byte
		if err == nil {
			member, err = json.Marshal(value)
			text = fmt.Appendf(text[:len(text)-1], ",%q:%s}", key, member)
		}
	}
	for i, name := range m.Names {
		add(name, m.Values[i])
	}
	if m.Flow != nil {
		add("flow", m.Flow)
	}
	return text, err
}

// linkTraceName is that of the one observable that depends on the gauge.
const linkTraceName = "link_trace"

// A fileMeter measures files one after another.
type fileMeter struct {
	MeasureOptions
	reader
	meter measure.Meter
	flux  measure.Meter // of an ensemble that has any
	flow  *measure.WilsonFlow
	// ensemble says that all files are of one.
	ensemble bool
	// seconds is the time that reading and measuring have taken.
	seconds runfolder.Seconds
}

// check refuses a shape on which the options cannot be met.
func (o MeasureOptions) check(path string, shape config.Shape) error {
	if o.Flow && (shape.N == 0 || len(shape.Size) != 4) {
		return badRequest{fmt.Errorf("%s: the Wilson flow needs a 4D gauge field, and the file holds %v", path, shape)}
	}
	return nil
}

// measure gives a result that is complete on rank 0. Collective.
func (f *fileMeter) measure(path string, header config.Header) (Measurement, error) {
	result, shape, began := Measurement{FileFacts: describeFile(path, header)}, header.Shape, time.Now()
	schedule := measure.FlowSchedule{Step: f.FlowStep, Time: f.FlowTime}
	if err := f.check(path, shape); err != nil {
		return result, err
	}
	if f.FlowAuto {
		schedule.Reference = analysis.ScaleReference(fields.Group{N: shape.N, Special: shape.Special})
	}
	f.prepare = func(space *action.Space) {
		if shape.N == 0 {
			f.meter = measure.Scalar(space)
		} else {
			f.meter = measure.Gauge(space, params.DefaultLoops(shape.Size))
		}
		if f.flux = nil; f.ensemble && shape.N > 0 && measure.HasFlux(space) {
			f.flux = measure.Checks(space, nil, true)
		}
		if f.Flow {
			f.flow = measure.NewWilsonFlow(space, schedule)
		}
	}
	err := f.read(path, shape, func(h *holder, found reading) error {
		f.seconds.IO += time.Since(began).Seconds()
		began = time.Now()
		result.Names = slices.Clone(f.meter.Names())
		// Lanes that the extents leave free hold further samples.
		if result.Values = measure.Values(f.meter, h.space, h.U)[0]; shape.N > 0 {
			result.Names, result.Values = slices.Insert(result.Names, 1, linkTraceName), slices.Insert(result.Values, 1, found.linkTrace)
		}
		if f.flux != nil {
			result.flux = measure.Values(f.flux, h.space, h.U)[0]
		}
		if f.Flow {
			result.Flow = f.curve(h.U)
		}
		f.seconds.Measure += time.Since(began).Seconds()
		return nil
	})
	return result, err
}

// curve is the Wilson flow of a file. The first of an ensemble chooses the time of all, if that is still open.
func (f *fileMeter) curve(U action.Field) []measure.FlowPoint {
	curve := f.flow.Curves(U, func() bool { return false })[0]
	if !f.ensemble || f.flow.Reference == 0 {
		return curve
	}
	f.flow.FlowSchedule = measure.FlowSchedule{Step: f.FlowStep, Time: measure.CommonTime(f.holder.shape.Size, f.FlowStep, []float64{curve[len(curve)-1].T})}
	return f.curve(U)
}

// Measure reports, on rank 0, each file's observables or why it has none. It fails only if report does, or if
// arrays show together that they would be misread. Collective.
func (m *Machine) Measure(paths []string, options MeasureOptions, report func(Measurement, error) error) error {
	if err := m.OnRoot(func() error { return config.CheckArrays(paths, m.Hints) }); err != nil {
		return err
	}
	f := &fileMeter{MeasureOptions: options, reader: reader{Machine: m}}
	defer f.close()
	for _, path := range m.withoutSidecars(paths) {
		var result Measurement
		header, failure := m.readHeader(path)
		if failure == nil {
			result, failure = f.measure(path, header)
		}
		if err := m.OnRoot(func() error { return report(result, failure) }); err != nil {
			return err
		}
	}
	return nil
}
