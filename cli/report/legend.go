package report

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A legend stands in a box above the axes, where none of its marks can pass for a point.
type legend []legendEntry

type legendEntry struct {
	plot.Legend          // of this entry alone
	at          vg.Point // from the top left corner
}

const legendRow, legendMargin vg.Length = 13, 8

func (l *legend) add(label string, thumbnails ...plot.Thumbnailer) {
	if label != "" {
		entry := plot.NewLegend()
		entry.Top, entry.Left, entry.TextStyle.Font.Size = true, true, 9
		entry.Add(label, thumbnails...)
		*l = append(*l, legendEntry{Legend: entry})
	}
}

// arrange fills rows of the given width with the entries, and returns the height that they need.
func (l legend) arrange(width vg.Length) vg.Length {
	if len(l) == 0 {
		return 0
	}
	at := vg.Point{X: legendMargin, Y: legendMargin}
	for i := range l {
		own := l[i].Rectangle(draw.Canvas{}).Size().X + legendMargin
		if i > 0 && at.X+own > width {
			at = vg.Point{X: legendMargin, Y: at.Y + legendRow}
		}
		l[i].at = at
		at.X += own + legendMargin
	}
	return at.Y + legendRow + legendMargin/2
}

func (l legend) draw(c draw.Canvas) {
	if len(l) > 0 {
		c.SetColor(color.Gray{Y: 240})
		c.Fill(draw.Crop(c, 2, -2, 2, -2).Path())
	}
	for _, entry := range l {
		entry.Draw(draw.Crop(c, entry.at.X, 0, 0, -entry.at.Y))
	}
}
