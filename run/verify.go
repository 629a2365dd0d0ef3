package run

// A Verdict is what the checks of one file have found.
type Verdict struct {
	FileFacts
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

// Verify reads each file, and reports its verdict, which is complete on rank 0. It fails only if report does. Collective.
func (m *Machine) Verify(paths []string, report func(Verdict) error) error {
	r := &reader{Machine: m}
	defer r.close()
	for _, path := range m.withoutSidecars(paths) {
		verdict := Verdict{FileFacts: FileFacts{File: path}}
		header, err := m.readHeader(path)
		if err == nil {
			verdict.FileFacts = describeFile(path, header)
			err = r.read(path, header.Shape, func(_ *holder, found reading) error {
				checks := &Checks{Precision: header.Precision, Compressed: header.Compressed, Checksum: header.HasChecksum,
					Stated: []string{}, Unitarity: found.Unitarity, Determinant: found.Determinant, Antiperiodic: found.Antiperiodic}
				if header.Shape.N > 0 {
					checks.LinkAverages = &LinkAverages{found.plaquette, found.linkTrace}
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
		if err := m.OnRoot(func() error { return report(verdict) }); err != nil {
			return err
		}
	}
	return nil
}
