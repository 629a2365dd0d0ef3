package files

import "latflow/measure/archive"

// A Verdict is what the checks of one file have found.
type Verdict struct {
	Facts
	OK    bool   `json:"ok"`
	Error string `json:"error,omitempty"`
	*Checks
}

// Checks are those that a sound file has passed.
type Checks struct {
	Precision  int  `json:"precision"`
	Compressed bool `json:"compressed"`
	// Checksum says whether the file has one. Stated names the values in its header.
	Checksum bool     `json:"checksum"`
	Stated   []string `json:"stated"`
	*LinkAverages
	// Unitarity is the largest element of U U† - 1, and Determinant the largest |det U - 1|.
	Unitarity   float64 `json:"unitarity"`
	Determinant float64 `json:"determinant"`
	// Antiperiodic says that the fermions' minus sign was taken off the time links of the last slice.
	Antiperiodic bool `json:"antiperiodic,omitempty"`
}

// LinkAverages are 1 for unit links. A scalar field has none.
type LinkAverages struct {
	Plaquette float64 `json:"plaquette"`
	LinkTrace float64 `json:"link_trace"`
}

// Verify reads each file, and reports its verdict. It fails only if report does.
func (d Desk) Verify(paths []string, report func(Verdict) error) error {
	r := d.NewReader(d.Hints)
	defer r.Close()
	for _, path := range r.WithoutSidecars(paths) {
		verdict := Verdict{Facts: Facts{File: path}}
		header, err := r.Header(path)
		if err == nil {
			verdict.Facts = describe(path, header)
			err = r.Read(path, header.Shape, func(found archive.Loaded) error {
				checks := &Checks{Precision: header.Precision, Compressed: header.Compressed, Checksum: header.HasChecksum,
					Stated: []string{}, Unitarity: found.Unitarity, Determinant: found.Determinant, Antiperiodic: found.Antiperiodic}
				if header.Shape.N > 0 {
					checks.LinkAverages = &LinkAverages{found.Plaquette, found.LinkTrace}
				}
				if header.Plaquette.Known {
					checks.Stated = append(checks.Stated, "plaquette")
				}
				if header.LinkTrace.Known {
					checks.Stated = append(checks.Stated, "link_trace")
				}
				verdict.Checks = checks
				return nil
			})
		}
		if verdict.OK = err == nil; err != nil {
			verdict.Error = err.Error()
		}
		if err := d.OnRoot(func() error { return report(verdict) }); err != nil {
			return err
		}
	}
	return nil
}
