// Package runfolder keeps the folder of a run: its lock, its job, its tables and its checkpoint.
//
// Methods that are collective give every rank the same result and error. Only rank 0 touches
// the small files; all ranks share the work on the checkpoint.
package runfolder

import "latflow/io/table"

// The contents of a run folder.
const (
	JobFile        = "job.toml"
	ModelFile      = "model.lfm"
	TrainingFile   = "train.csv"
	HistoryFile    = "history.csv"
	WilsonFlowFile = "wilson_flow.csv"
	ChecksFile     = "checks.csv"
	SummaryFile    = "summary.json"
	CheckpointFile = "checkpoint.lfc"
	// RivalFile is the checkpoint of a chain that checks the run.
	RivalFile  = "rival.lfc"
	ReportFile = "report.html"
	ConfigsDir = "configs"
	// WeightsFile marks a folder of configurations that are an ensemble only with their weights.
	WeightsFile = "weights.csv"
	LockFile    = ".lock"
)

// The contents of the folder of a scan, beside its report and its runs.
const (
	ScanFile  = "scan.json"
	ScanTable = "scan.csv"
)

// tableFiles are the tables that grow as a run goes on.
func tableFiles() []string { return []string{HistoryFile, WilsonFlowFile, ChecksFile} }

// Tables are those of a folder, by the name of their file.
type Tables map[string]*table.Table
