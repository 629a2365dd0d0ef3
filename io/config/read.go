package config

import (
	"fmt"

	"latflow/decomp/comm"
	"latflow/internal/fileformat"
	"latflow/io/internal/payload"
)

// Deviations say how far the links of a file lie from their group. They are
// zero for a scalar field.
type Deviations struct {
	Unitarity   float64 // the largest modulus of an element of U U† - 1
	Determinant float64 // the largest |det U - 1|; zero unless the group is SU(N)
	// Antiperiodic says that the time links of the last slice carried the fermions' minus sign, which was taken off.
	Antiperiodic bool
}

// Read fills b, which must have the file's shape (see Header.Match), with the
// links as stored: it does not project them onto the group. It fails on a wrong
// checksum, a number that is not finite or open boundaries, and b then holds rubbish. The caller
// measures b and calls Header.Check. Errors name the file. Collective.
func (f *File) Read(b Block, threads int) (Deviations, error) {
	tally, err := f.read(b, threads)
	if err != nil {
		return Deviations{}, fmt.Errorf("%s: %w", f.path, err)
	}
	if tally.Negated > 0 {
		f.LinkTrace = Stated{} // it may have been measured with the sign
	}
	return Deviations{tally.Unitarity, tally.Determinant, tally.Negated > 0}, nil
}

func (f *File) read(b Block, threads int) (payload.Tally, error) {
	if err := checkBlocks(f.c, b, f.layout.Shape); err != nil {
		return payload.Tally{}, err
	}
	d := driverOf(f.Format)
	t := payload.Transfer{Layout: f.layout, Checksum: d.checksum, Block: b, Threads: threads}
	pass := func() (payload.Tally, error) {
		tally, err := d.read(&t, f.source)
		return tally.Total(f.c, d.checksum), comm.Agree(f.c, err)
	}
	tally, err := pass()
	if err == nil && t.EitherOrder && tally.Sum != t.Sum {
		t.Little = !t.Little
		tally, err = pass()
	}
	switch {
	case err != nil:
	case t.HasChecksum && tally.Sum != t.Sum:
		err = fmt.Errorf("checksum mismatch: the file states %s, but its data give %s", f.sumText(t.Sum), f.sumText(tally.Sum))
		if t.Doubt != "" {
			err = fmt.Errorf("%w; %s", err, t.Doubt)
		}
	case tally.NotFinite != 0:
		err = payload.NotFinite(tally.NotFinite-1, t.Size)
	default:
		err = tally.CheckBoundary(t.Shape)
	}
	return tally, err
}

func (f *File) sumText(s payload.Sum) string {
	if f.Format == fileformat.NERSC {
		return fmt.Sprintf("%08x", s[0])
	}
	return fmt.Sprintf("%08x %08x", s[0], s[1])
}
