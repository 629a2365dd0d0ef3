package cli

// fileCommands work on configuration files.
type fileCommands struct{}
