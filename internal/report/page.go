// Package report draws the results of runs: one report.html that needs no
// network, and each of its plots as an SVG file in the folder plots.
package report

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"latflow/io/atomicfile"
)

// File is the name of a report within its folder.
const File = "report.html"

const plotsDir = "plots"

//go:embed page.html
var pageTemplate string

// A page is a report.
type page struct {
	title    string
	table    interface{ WriteText(io.Writer) error }
	links    []link
	sections []section
}

type link struct{ Text, Path string }

type section struct {
	heading string
	figures []*figure
}

func (p *page) add(heading string, figures ...*figure) {
	p.sections = append(p.sections, section{heading, figures})
}

// write puts the page and its plots in a folder. The template escapes all text, and the SVG canvas that in the plots.
func (p *page) write(dir string) error {
	type shownFigure struct {
		Caption, Path string
		SVG           template.HTML
	}
	type shownSection struct {
		Heading string
		Figures []shownFigure
	}
	var table strings.Builder
	if err := p.table.WriteText(&table); err != nil {
		return err
	}
	var sections []shownSection
	unsafe := regexp.MustCompile(`[^a-z0-9_]+`)
	for _, s := range p.sections {
		shown := shownSection{Heading: s.heading}
		for _, f := range s.figures {
			svg, err := f.svg()
			if err != nil {
				return err
			} else if svg == nil {
				continue
			}
			path := plotsDir + "/" + unsafe.ReplaceAllString(f.name, "-") + ".svg"
			if err := os.MkdirAll(filepath.Join(dir, plotsDir), 0o777); err != nil {
				return err
			}
			// Plots can be drawn again, so they are not worth a sync each.
			if err := os.WriteFile(filepath.Join(dir, path), svg, 0o666); err != nil {
				return err
			}
			_, inline, _ := bytes.Cut(svg, []byte("?>")) // the XML declaration
			shown.Figures = append(shown.Figures, shownFigure{f.caption, path, template.HTML(inline)})
		}
		if shown.Figures != nil {
			sections = append(sections, shown)
		}
	}
	var html bytes.Buffer
	err := template.Must(template.New(File).Parse(pageTemplate)).Execute(&html,
		map[string]any{"Title": p.title, "Table": table.String(), "Links": p.links, "Sections": sections})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dir, File), html.Bytes())
}
