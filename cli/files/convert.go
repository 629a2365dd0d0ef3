package files

import (
	"latflow/io/config"
	"latflow/measure/archive"
)

// Convert checks a file, and writes its links, as they are, in another format.
func (d Desk) Convert(path string, target Target) (Facts, error) {
	r := d.NewReader(d.Hints)
	defer r.Close()
	header, err := r.Header(path)
	if err != nil {
		return Facts{}, err
	}
	options, err := target.apply(d, config.Options{Shape: header.Shape, Sequence: header.Sequence, Label: header.Label}, path)
	if err != nil {
		return Facts{}, err
	}
	return describe(target.Path, config.Header{Shape: options.Shape, Format: options.Format}), r.Read(path, header.Shape, func(file archive.Loaded) error {
		return file.Write(target.Path, options, file.U, 0)
	})
}
