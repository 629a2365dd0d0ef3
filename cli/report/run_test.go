package report

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"latflow/flow"
	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure/analysis"
)

func write(t *testing.T, r *Record) {
	t.Helper()
	if err := Run(r); err != nil {
		t.Fatal(err)
	}
}

func chainsOf(t *testing.T, r *Record) *chains {
	t.Helper()
	c, err := newChains(r)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestReportOfALocalChain(t *testing.T) {
	r := gaugeRecord(t, gaugeFacts("hmc"))
	r.Dir = filepath.Join(r.Dir, markup)
	write(t, r)
	page := shownPage(t, r.Dir, "pulls", "error_against_count", "history_plaquette", "history_q", "autocorrelation", "histogram_q")
	plaquette := r.Summary.Observables.Find("plaquette")
	wantText(t, page, "<h1>"+markup+"</h1>", "U(1) "+markup+" on 4x8", plaquette.String(), "in 2 of the 2 chains", "exact mean")

	wantCurve(t, pulls(r.Summary).curves[0], []float64{0}, []float64{(*plaquette.Mean - 0.5) / *plaquette.Error})
	c := chainsOf(t, r)
	if second := c.histories()[0].curves[1]; len(second.y) != 500 || second.y[7] != c.history.Column("plaquette")[2*7+1] {
		t.Error("the second curve is not the second chain")
	}
	if errors := c.errors().curves; errors[0].x[0] != 1000 || errors[0].y[0] != *plaquette.Error || math.Abs(errors[1].y[2]/errors[1].y[0]-2) > 1e-12 {
		t.Errorf("the errors are %v, and the summary's is %g", errors, *plaquette.Error)
	}
	if rho := c.autocorrelation().curves[0].y; rho[0] != 1 || math.Abs(rho[1]) > 4/math.Sqrt(1000) {
		t.Errorf("independent steps have ρ = %v", rho)
	}
}

func TestEachChargeHasABarOfItsOwn(t *testing.T) {
	r := newRecord(t, 2, charge())
	copy(r.Tables[runfolder.HistoryFile].Column("q"), []float64{-1, 1, 1, 1})
	wantCurve(t, chainsOf(t, r).charges().curves[0], []float64{-2, -1, 0, 1, 2}, []float64{0, 0.25, 0, 0.75, 0})
}

func TestALongHistoryIsThinnedAndSaysSo(t *testing.T) {
	r := analyzed(t, newRecord(t, 2*resolution+1, around("plaquette", 0.5, 0.01)), gaugeFacts("hmc"))
	f := chainsOf(t, r).histories()[0]
	wantText(t, f.caption, "One step in 3 is drawn.")
	if x := f.curves[0].x; len(x) > resolution || x[1] != 3 {
		t.Errorf("%d points, the second at %g", len(x), x[1])
	}
}

func TestReportOfAScalarFlow(t *testing.T) {
	r := newRecord(t, 500, around("phi", 0, 0.1), around("phi2", 1, 0.1), around("log_weight", 3, 0.1),
		around("corr_0", 4, 0.1), around("corr_1", 2, 0.1), around("corr_2", 1.5, 0.1))
	analyzed(t, r, runfolder.Facts{Method: "flow", Size: []int{4, 4}, Exact: map[string]float64{"corr_0": 4, "corr_2": 1.5}})
	r.Training = trainingTable(5)
	r.Coefficients = []flow.Coefficient{{Term: markup, Values: []float64{3, 2, 0}}}
	r.Pictures = []Picture{{Name: markup, Values: [][]float64{{0.5, -2}, {1, 0}}}}
	r.Angles, r.AngleWeights = []float64{-1, 1}, []float64{0, 1}
	write(t, r)
	page := shownPage(t, r.Dir, "pulls", "error_against_count", "correlator", "history_phi", "history_phi2", "autocorrelation", "histogram_log_weight",
		"training_log_weight_variance", "training_ess", "training_loss", "coefficients", "phi_0", "eigenvalues")
	wantText(t, page, markup+". φ runs from -2 (blue) to 2 (red).", "error of phi2", "log w − log Z")

	mean := func(name string) float64 { return *r.Summary.Observables.Find(name).Mean }
	figures := families(r.Summary)
	correlator := figures[slices.IndexFunc(figures, func(f *figure) bool { return f.name == "correlator" })].curves
	wantCurve(t, correlator[0], []float64{0, 1, 2}, []float64{mean("corr_0"), mean("corr_1"), mean("corr_2")})
	wantCurve(t, correlator[1], []float64{0, 2}, []float64{4, 1.5})
	wantCurve(t, coefficients(r.Coefficients).curves[0], []float64{0, 0.5, 1}, []float64{3, 2, 0})
	wantCurve(t, training(r.Training)[2].curves[0], []float64{0, 1, 2, 3, 4}, []float64{0, -1, -2, -3, -4})
	if x := chainsOf(t, r).logWeights().curves[0].x; x[0] > -0.2 || x[len(x)-1] < 0.2 {
		t.Errorf("the log weights, less log Z, lie at %v", x)
	}
	angles := eigenvalues(r.Angles, r.AngleWeights).curves
	if own, target := slices.Max(angles[0].y[:mostBins/2]), slices.Max(angles[1].y[:mostBins/2]); own == 0 || target != 0 {
		t.Errorf("an angle without weight has the density %g, and reweighted %g", own, target)
	}
}

func TestReportOfWilsonFlowsWithAPrior(t *testing.T) {
	r := newRecord(t, 1, around("plaquette", 0.5, 0), around("prior_plaquette", 0.4, 0), around("log_weight", 0, 0))
	points := table.New("index", "t", "energy", "q")
	for _, row := range [][]float64{{0, 0, 9, 0.5}, {0, 2, 1, 1}, {1, 0, 9, 0}, {1, 2, 3, -1}, {1, 4, 2, 7}} {
		points.Append(row...)
	}
	r.Tables[runfolder.WilsonFlowFile] = points
	facts := gaugeFacts("heatbath")
	facts.Size, facts.Prior = []int{4, 4, 4, 4}, &runfolder.Prior{Beta: 1, Stages: 2}
	analyzed(t, r, facts).Summary.Stages = []analysis.Stage{
		{Beta: 1.5, LogZ: analysis.Result{Mean: new(3.0), Error: new(0.1)}},
		{Beta: 2, LogZ: analysis.Result{Mean: new(5.0), Unreliable: "too few", Exact: new(6.0)}}}
	write(t, r)
	page := shownPage(t, r.Dir, "log_z_by_stage", "wilson_flow", "history_plaquette", "history_q", "histogram_q")
	wantText(t, page, "averaged over all configurations. The weights are left out", "charge at the Wilson-flow time 2.")

	c := chainsOf(t, r)
	wantCurve(t, c.flowedEnergy().curves[0], []float64{0, 2}, []float64{0, 2 * 2 * (1 + 3) / 2})
	wantCurve(t, c.flowedCharges(), []float64{0, 1}, []float64{1, -1})
	wantCurve(t, stages(r.Summary).curves[0], []float64{1.5}, []float64{3})
	wantCurve(t, stages(r.Summary).curves[1], []float64{2}, []float64{6})
	if levels := c.histories()[0].levels; levels != nil {
		t.Errorf("a history without its weights is set against %v", levels)
	}
}

func TestAUsersFilesAreKept(t *testing.T) {
	r := analyzed(t, newRecord(t, 1, around("plaquette", 0.5, 0.01)), gaugeFacts("hmc"))
	write(t, r)
	write(t, r)
	shownPage(t, r.Dir, "history_plaquette")
	for _, name := range []string{"plots/history_plaquette.svg", runfolder.ReportFile} {
		const edited = "<svg>edited</svg>"
		if err := os.WriteFile(filepath.Join(r.Dir, name), []byte(edited), 0o666); err != nil {
			t.Fatal(err)
		}
		err := Run(r)
		if refused := name == runfolder.ReportFile; refused != (err != nil) || readText(t, r.Dir, name) != edited {
			t.Fatalf("%s was replaced, or the error is %v", name, err)
		}
		if err == nil {
			shownPage(t, r.Dir, "history_plaquette.2")
		}
	}
}

func TestReportOfAComparison(t *testing.T) {
	var summaries []*analysis.Summary
	for _, method := range []string{"hmc", "flow"} {
		r := analyzed(t, newRecord(t, 500, around("plaquette", 0.5, 0.01), around("corr_0", 1, 0.1)), gaugeFacts(method))
		r.Summary.Name = "runs/" + method + markup
		summaries = append(summaries, r.Summary)
	}
	comparison, err := analysis.Compare(summaries...)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := Comparison(dir, comparison, []*table.Table{nil, trainingTable(100)}); err != nil {
		t.Fatal(err)
	}
	wantText(t, shownPage(t, dir, "cost", "training", "mean_plaquette"), "the runs agree", "runs/hmc"+markup, ">2: flow"+markup+"<", ">1: hmc<", ">exact<")
}

// A run that is still going has rows beyond its summary, and may be in the middle of a line.
func TestARecordHasTheRowsOfItsSummary(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		runfolder.HistoryFile:    "index,chain,plaquette\n0,0,0.1\n1,0,0.2\n2,0,0.3\n3,0,0.4\n",
		runfolder.WilsonFlowFile: "index,t,energy,q\n0,0,",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	r, err := ReadRecord(&analysis.Summary{Name: dir, Samples: 2, Chains: 1, Discard: 1})
	if err != nil {
		t.Fatal(err)
	}
	write(t, r)
	shownPage(t, dir, "history_plaquette", "autocorrelation")
	wantCurve(t, chainsOf(t, r).histories()[0].curves[0], []float64{0, 1}, []float64{0.2, 0.3})
}
