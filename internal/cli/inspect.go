package cli

// modelCommands work on model files.
type modelCommands struct{}
