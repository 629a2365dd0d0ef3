package files

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"latflow/action"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/measure/archive"
	"latflow/params"
)

// A Measurement holds the observables of one file.
type Measurement struct {
	Facts
	// Names and Values are those of a row of a history.
	Names  []string
	Values []float64
	// LinkTrace is nil for a scalar field. It depends on the gauge, and so is no observable of an ensemble.
	LinkTrace *float64
	// Tables holds the rows of the other observables, without an index.
	Tables runfolder.Rows
}

// Listed returns the names and values that are shown: the link trace follows the plaquette.
func (m Measurement) Listed() ([]string, []float64) {
	if m.LinkTrace == nil {
		return m.Names, m.Values
	}
	return slices.Insert(slices.Clip(m.Names), 1, "link_trace"), slices.Insert(slices.Clip(m.Values), 1, *m.LinkTrace)
}

// WilsonFlow returns the points of the file's curve, if it was asked for.
func (m Measurement) WilsonFlow() (points []measure.FlowPoint) {
	for _, row := range m.Tables[runfolder.WilsonFlowFile] {
		points = append(points, measure.FlowPoint{T: row[0], Energy: row[1], Q: row[2]})
	}
	return points
}

// MarshalJSON gives each observable a key, in order.
func (m Measurement) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(m.Facts)
	add := func(key string, value any) {
		var member []byte
		if err == nil {
			member, err = json.Marshal(value)
			text = fmt.Appendf(text[:len(text)-1], ",%q:%s}", key, member)
		}
	}
	names, values := m.Listed()
	for i, name := range names {
		add(name, values[i])
	}
	if points := m.WilsonFlow(); points != nil {
		add("flow", points)
	}
	return text, err
}

// A meter measures files one after another.
type meter struct {
	*archive.Reader
	// section asks for the Wilson flow by a FlowStep above 0.
	section params.Measure
	// ensemble says that all files are of one. They then get its checks too, and share the settings that the first has chosen.
	ensemble bool
	chosen   map[string]float64
	// seconds is the time that reading and measuring have taken.
	seconds runfolder.Seconds

	// These are for the shape of the last file.
	history     measure.Meter
	observables []measure.Observable
	probes      []measure.Probe
}

// checkShape refuses a file on which a section cannot be met.
func checkShape(path string, shape params.Shape, section params.Measure) error {
	switch {
	case section.FlowStep > 0 && (shape.N == 0 || len(shape.Size) != 4):
		return params.Usage("%s: the Wilson flow needs a 4D gauge field, and the file holds %v", path, shape)
	case len(shape.Size) == 0:
		return fmt.Errorf("%s: it holds %v, and latflow measures on 2 to 4 extents", path, shape)
	}
	return nil
}

func (f *meter) prepare(shape params.Shape, space *action.Space) {
	f.history, f.observables, f.probes = measure.NewMeter(space, params.DefaultLoops(shape.Size)), nil, nil
	for _, o := range measure.Observables(shape, nil, f.section) {
		if f.ensemble || o.Table != runfolder.ChecksFile {
			f.observables, f.probes = append(f.observables, o), append(f.probes, o.Bind(space))
		}
	}
}

// measure gives a result that is complete on rank 0. Collective.
func (f *meter) measure(path string, header config.Header) (Measurement, error) {
	result, shape, began := Measurement{Facts: describe(path, header), Tables: runfolder.Rows{}}, header.Shape, time.Now()
	if err := checkShape(path, shape, f.section); err != nil {
		return result, err
	}
	f.Prepare = func(space *action.Space) { f.prepare(shape, space) }
	err := f.Read(path, shape, func(file archive.Loaded) error {
		f.seconds.IO += time.Since(began).Seconds()
		began = time.Now()
		// Lanes that the extents leave free hold further samples, so each result is the first.
		if result.Names, result.Values = f.history.Names(), measure.Values(f.history, file.Space, file.U)[0]; shape.N > 0 {
			result.LinkTrace = &file.LinkTrace
		}
		never := func() bool { return false }
		for i, o := range f.observables {
			if f.ensemble && o.Choose != nil && f.chosen[o.Table] == 0 {
				f.chosen[o.Table] = o.Choose(f.probes[i](file.U, 0, never)[:1])
			}
			result.Tables[o.Table] = f.probes[i](file.U, f.chosen[o.Table], never)[0]
		}
		f.seconds.Measure += time.Since(began).Seconds()
		return nil
	})
	return result, err
}

// Measure reports, on rank 0, each file's observables or why it has none. It fails only if report does, or if
// arrays show together that they would be misread.
func (d Desk) Measure(paths []string, section params.Measure, report func(Measurement, error) error) error {
	if err := d.OnRoot(func() error { return config.CheckArrays(paths, d.Hints) }); err != nil {
		return err
	}
	f := &meter{Reader: d.NewReader(d.Hints), section: section}
	defer f.Close()
	for _, path := range f.WithoutSidecars(paths) {
		var result Measurement
		header, failure := f.Header(path)
		if failure == nil {
			result, failure = f.measure(path, header)
		}
		if err := d.OnRoot(func() error { return report(result, failure) }); err != nil {
			return err
		}
	}
	return nil
}
