// Package report draws the results of runs: one report.html that needs no
// network, and each of its plots as an SVG file in the folder plots.
package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"latflow/io/atomicfile"
	"latflow/io/runfolder"
)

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
	Heading string
	figures []*figure
	Plots   []storedPlot // of the figures that have something to show
}

type storedPlot struct {
	Caption, Path string
	SVG           template.HTML
}

func (p *page) add(heading string, figures ...*figure) {
	p.sections = append(p.sections, section{Heading: heading, figures: figures})
}

// write puts the page and its plots in a folder. The template escapes all text, and the SVG canvas that in the plots.
func (p *page) write(dir string) error {
	if err := runfolder.CheckReport(dir); err != nil {
		return err
	}
	former, _ := os.ReadFile(filepath.Join(dir, runfolder.ReportFile)) // there may be none
	var table strings.Builder
	if err := p.table.WriteText(&table); err != nil {
		return err
	}
	unsafe := regexp.MustCompile(`[^a-z0-9_]+`)
	for i, s := range p.sections {
		for _, f := range s.figures {
			svg, err := f.svg()
			if err != nil {
				return err
			} else if svg == nil {
				continue
			}
			_, inline, _ := bytes.Cut(svg, []byte("?>")) // the XML declaration
			path, err := writePlot(dir, unsafe.ReplaceAllString(f.name, "-"), inline, former)
			if err != nil {
				return err
			}
			p.sections[i].Plots = append(p.sections[i].Plots, storedPlot{f.caption, path, template.HTML(inline)})
		}
	}
	var html bytes.Buffer
	err := template.Must(template.New(runfolder.ReportFile).Parse(pageTemplate)).Execute(&html,
		map[string]any{"Title": p.title, "Table": table.String(), "Links": p.links, "Sections": p.sections})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return atomicfile.WriteFile(filepath.Join(dir, runfolder.ReportFile), html.Bytes())
}

// plotStart begins every plot that we write. An editor that saves one changes it.
const plotStart = `<?xml version="1.0"?><!-- Drawn by latflow -->`

// writePlot stores a plot as NAME.svg, and returns its path within the folder. Where that is the user's file, it takes
// NAME.2.svg and so on. A plot is ours if it begins as ours do, or if the folder's former report shows the same.
func writePlot(dir, name string, inline, former []byte) (string, error) {
	taken := func(path string) bool {
		if _, err := os.Lstat(path); err != nil {
			return false
		}
		old, _ := os.ReadFile(path) // what cannot be read is not ours
		_, shown, _ := bytes.Cut(old, []byte("?>"))
		return !bytes.HasPrefix(old, []byte(plotStart)) && (!bytes.Contains(shown, []byte("</svg>")) || !bytes.Contains(former, shown))
	}
	path := plotsDir + "/" + name + ".svg"
	for n := 2; taken(filepath.Join(dir, path)); n++ {
		path = fmt.Sprintf("%s/%s.%d.svg", plotsDir, name, n)
	}
	if err := os.MkdirAll(filepath.Join(dir, plotsDir), 0o777); err != nil {
		return "", err
	}
	// Plots can be drawn again, so they are not worth a sync each.
	return path, os.WriteFile(filepath.Join(dir, path), append([]byte(plotStart), inline...), 0o666)
}
