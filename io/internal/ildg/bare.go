package ildg

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"latflow/internal/phrase"
	"latflow/io/internal/lime"
	"latflow/io/internal/payload"
)

// sampleReals bounds each of the stretches of links that judge the extents.
const sampleReals = 1 << 14

// parseBare describes a data record that stands alone. Its first links give the group and the precision.
func parseBare(l *payload.Layout, r io.ReaderAt, data lime.Record, size []int) error {
	l.Offset, l.Size, l.GroupInferred = data.Offset, size, true
	if size == nil {
		l.Size = []int{1, 1, 1, 1}
	}
	first := make([]byte, min(data.Length, 2*16*payload.MaxJudgedN*payload.MaxJudgedN))
	if err := payload.ReadFull(r, first, data.Offset); err != nil {
		return err
	}
	if !findGroup(l, first) {
		return errors.New("no record describes the data, and they do not begin with unitary matrices")
	}
	if err := l.Validate(); err != nil {
		return err
	}
	if size != nil && l.Bytes() == data.Length {
		return checkExtents(*l, r)
	}
	holds := fmt.Sprintf("%d sites of %s in %d dimensions", data.Length/int64(l.SiteBytes()), l.Group(), len(l.Size))
	if size == nil {
		return fmt.Errorf("the file holds %s, but does not state its extents: give --size X,Y,Z,T", holds)
	}
	return fmt.Errorf("wrong lattice size: the file holds %s, and %s has %d", holds, phrase.Extents(size, "x"), l.Volume())
}

// findGroup sets the N and the precision with which the bytes begin with two unitary matrices.
func findGroup(l *payload.Layout, first []byte) bool {
	for l.N = 1; l.N <= payload.MaxJudgedN; l.N++ {
		for _, l.Precision = range []int{64, 32} {
			if two := 2 * l.SiteBytes() / l.Links(); two <= len(first) && l.DecodeLinks(first[:two]).Unitary() {
				l.Special = l.N > 1
				return true
			}
		}
	}
	return false
}

// checkExtents refuses extents of the right volume with which the plaquettes do not close. A step along axis ν leads
// a stride of Lx·…·L(ν-1) sites further, so the plane of x and ν tries each divisor of the volume for that.
func checkExtents(l payload.Layout, r io.ReaderAt) error {
	volume, dims := l.Volume(), len(l.Size)
	sites := min(int64(sampleReals/l.SiteReals())+2, volume/2)
	var strides []int64
	for d := int64(2); d*d <= volume; d++ {
		if volume%d == 0 {
			strides = append(strides, d, volume/d)
		}
	}
	slices.Sort(strides)
	strides = slices.Compact(strides)
	if strides == nil || slices.Min(l.Size) < 2 {
		return nil
	}

	// The buffer holds the first sites, and then those a stride further.
	half := sites * int64(l.SiteBytes())
	stored, planes := make([]byte, 2*half), make([][]payload.Average, dims)
	if err := payload.ReadFull(r, stored[:half], l.Offset); err != nil {
		return err
	}
	for _, stride := range strides {
		if err := payload.ReadFull(r, stored[half:], l.Offset+stride*int64(l.SiteBytes())); err != nil {
			return err
		}
		links := l.DecodeLinks(stored)
		for nu := 1; nu < dims; nu++ {
			var plane payload.Average
			for n := range int(sites) - 1 {
				plane.Add(links.Loop(n*dims, (n+1)*dims+nu, (int(sites)+n)*dims, n*dims+nu, false))
			}
			planes[nu] = append(planes[nu], plane)
		}
	}

	var fitting []int
	given, found, wrong := int64(1), int64(1), false
	for nu := 1; nu < dims; nu++ {
		given *= int64(l.Size[nu-1])
		best := slices.Index(strides, given)
		ours := planes[nu][best]
		for i, plane := range planes[nu] {
			if plane.Outdoes(ours, l.N, dims*len(strides)) && plane.Size() > planes[nu][best].Size() {
				best, wrong = i, true
			}
		}
		fitting, found = append(fitting, int(strides[best]/found)), strides[best]
	}
	if !wrong {
		return nil
	}
	err := fmt.Errorf("wrong lattice size: the plaquettes do not close on %s", phrase.Extents(l.Size, "x"))
	if fitting = append(fitting, int(volume/found)); (payload.Shape{Size: fitting}).Volume() == volume {
		err = fmt.Errorf("%w, but with --size %s", err, phrase.Extents(fitting, ","))
	}
	return err
}
